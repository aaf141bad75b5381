"""A deadline and a stop signal for a streamed reply."""

import time
from collections.abc import Iterator
from typing import Any

import httpx2

from statebench_core.models.base import Channel
from statebench_core.models.remote.faults import Fault

_DROPPED = (httpx2.RemoteProtocolError, httpx2.ReadError)


class Pacer(httpx2.SyncByteStream):
    """Watches bytes, not events: the SDKs drop keep-alive frames, and each restarts the socket's own timeout."""

    def __init__(self, timeout: float, channel: Channel) -> None:
        self._timeout, self._channel = timeout, channel
        self._deadline = time.monotonic() + timeout

    def watch(self, response: Any) -> None:
        self._body, response.stream = response.stream, self

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._body:
                yield chunk
                self._channel.check()
                if time.monotonic() > self._deadline:
                    raise Fault(f"The reply took longer than the timeout of {self._timeout:g} s.")
        except Exception as error:
            # However a stream ends, its terminal event alone decides whether the reply is whole.
            if not (isinstance(error, _DROPPED) or isinstance(error.__cause__, _DROPPED)):
                raise

    def close(self) -> None:
        self._body.close()
