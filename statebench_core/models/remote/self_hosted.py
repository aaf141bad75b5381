"""What `server/` and `ollama/` share: an address of the user's, and a window that may be enforced silently."""

from collections.abc import Iterator
from typing import Any

import httpx2

from statebench_core.formats.asking.modes import Mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.models.base import ModelOptions, Reply, Request, Size, TooLong
from statebench_core.models.judging import fewest_tokens
from statebench_core.models.remote.addresses import ENDPOINT, checked_address, http_client, is_loopback
from statebench_core.models.remote.base import LOOKUP_TIMEOUT, RemoteModel
from statebench_core.models.remote.faults import Fault

# What asking a server for something that it does not have can raise.
NOT_THERE = (Fault, httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError, StopIteration)


class SelfHostedModel(RemoteModel):
    concurrency = 4

    def __init__(self, model_id: str, options: ModelOptions, address: str) -> None:
        super().__init__(model_id, options)
        self._address = ENDPOINT.sub("", checked_address(address))
        self.asks_first = self.asks_first and not is_loopback(self._address)

    def _open_client(self, key: str) -> httpx2.Client:
        client = http_client(self.address, self.idle_timeout)
        if self._key:
            client.headers["Authorization"] = f"Bearer {self._key}"
        return client

    def check(self, protocol: Protocol, mode: Mode) -> None:
        """A server takes every protocol."""

    def size(self, request: Request) -> Size:
        """A prompt that may fit is sent, since our estimate can be a third too high. The server's count decides."""
        size = super().size(request)
        if size.overflow and not Size.within(self.window, fewest_tokens(request.text), self.max_output_tokens).overflow:
            return Size(size.tokens)
        return size

    def judged(self, request: Request, reply: Reply) -> Reply:
        # With no count from the server, there is only the estimate to go by.
        if not reply.input_tokens and (overflow := super().size(request).overflow):
            raise TooLong(overflow, maybe_billed=True)
        return super().judged(request, reply)

    def fetch(self, url: str, body: object = None, timeout: float = LOOKUP_TIMEOUT) -> Any:
        limits = httpx2.Timeout(timeout, connect=LOOKUP_TIMEOUT)
        response = self.client.request("POST" if body else "GET", url, json=body, timeout=limits)
        raise_for_fault(response)
        return response.json()


def raise_for_fault(response: httpx2.Response) -> None:
    if response.status_code >= 300:
        response.read()
        raise Fault.from_body(response.text, response.status_code, response.headers)


def lines(response: httpx2.Response) -> Iterator[bytes]:
    """`iter_lines` would also split at Unicode line breaks, which JSON may hold unescaped."""
    pending = b""
    for chunk in response.iter_bytes():
        *whole, pending = (pending + chunk).split(b"\n")
        yield from whole
    yield pending
