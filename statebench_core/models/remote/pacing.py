"""What ends a streamed reply from our side: its deadline, the user's stop signal, or passing its output cap."""

import time
from collections.abc import Iterator
from typing import Any

import httpx2

from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import Channel
from statebench_core.models.judging import MOST_SHARE, fewest_tokens
from statebench_core.models.remote.faults import Fault

_DROPPED = (httpx2.RemoteProtocolError, httpx2.ReadError)
# Some gateways pass a reply on letter by letter. Pieces this short, on average, are not tokens.
_LETTERS_IN_A_TOKEN = 1.2


class Pacer(httpx2.SyncByteStream):
    """Watches bytes, not events: the SDKs drop keep-alive frames, and each restarts the socket's own timeout."""

    def __init__(self, timeout: float, channel: Channel, most_tokens: float) -> None:
        self._timeout, self._channel, self._most_tokens = timeout, channel, most_tokens
        self._started = time.monotonic()
        self.headers: dict[str, str] = {}
        """The response's, with their names in lower case."""
        self.overrun_tokens = 0
        """If the stream was ended for passing `most_tokens`, how many had come by then."""
        self._next_count = most_tokens

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def watch(self, response: Any) -> None:
        self._body, response.stream = response.stream, self
        self.headers = dict(response.headers.items())

    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._body:
                yield chunk
                self._channel.check()
                if self.seconds > self._timeout:
                    raise Fault(f"The reply took longer than the timeout of {self._timeout:g} s.")
                if self._has_overrun():
                    return
        except Exception as error:
            # However a stream ends, its terminal event alone decides whether the reply is whole.
            if not (isinstance(error, _DROPPED) or isinstance(error.__cause__, _DROPPED)):
                raise

    def _has_overrun(self) -> bool:
        if self._channel.characters <= self._next_count:
            return False
        tokens = _tokens_in([*self._channel.reasoning, *self._channel.text])
        if tokens > self._most_tokens:
            self.overrun_tokens = tokens
            return True
        # Counting reads the whole reply. A token takes at least a character, so the cap cannot be passed before this.
        self._next_count = self._channel.characters + self._most_tokens - tokens
        return False

    def close(self) -> None:
        self._body.close()


def _tokens_in(pieces: list[str]) -> int:
    """A low count, so that a reply within its cap is not ended. Most servers send one piece for each token."""
    text = "".join(pieces)
    if len(text) < _LETTERS_IN_A_TOKEN * len(pieces):
        return fewest_tokens(text)
    return max(fewest_tokens(text), min(len(pieces), int(MOST_SHARE * estimate_tokens(text))))
