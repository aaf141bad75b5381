"""What `server/` and `ollama/` share: an address of the user's, and a window that may be enforced silently."""

from collections.abc import Iterator
from typing import Any

import httpx2

from statebench_core.formats.asking.modes import Mode
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import ModelOptions, Request, Size, TooLong
from statebench_core.models.remote.addresses import ENDPOINT, checked_address, http_client, is_loopback
from statebench_core.models.remote.base import LOOKUP_TIMEOUT, RemoteModel
from statebench_core.models.remote.faults import Fault

# On the built-in formats, the GPT-2 and SmolLM2 tokenizers give 0.85 to 1.7 times the estimate. A prompt that may
# not fit is held to the lower figure; any other gets more slack, for tokenizers with larger vocabularies.
LEAST_SHARE, MOST_SHARE = 0.85, 1.7
_LENIENT_SHARE = 0.7
# A shorter prompt is taken to fit, unless the window is known to be that small.
_SHORT_PROMPT = 256
# What asking a server for something that it does not have can raise.
NOT_THERE = (Fault, httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError, StopIteration)


class SelfHostedModel(RemoteModel):
    concurrency = 4

    def __init__(self, model_id: str, options: ModelOptions, address: str) -> None:
        super().__init__(model_id, options)
        self._address = ENDPOINT.sub("", checked_address(address))
        self.asks_first = self.asks_first and not is_loopback(self._address)

    @property
    def address(self) -> str:
        return self._address

    def _open_client(self, key: str) -> httpx2.Client:
        client = http_client(self.address, self.idle_timeout)
        if self._key:
            client.headers["Authorization"] = f"Bearer {self._key}"
        return client

    def check(self, protocol: Protocol, mode: Mode) -> None:
        """A server takes every protocol."""

    def fetch(self, url: str, body: object = None, timeout: float = LOOKUP_TIMEOUT) -> Any:
        response = self.client.request("POST" if body else "GET", url, json=body, timeout=timeout)
        raise_for_fault(response)
        return response.json()

    def checked_count(self, request: Request, received: int | None) -> int | None:
        """The server's count of prompt tokens, if it shows that the whole prompt was read. Zero means unknown."""
        if not received:
            return None
        # The estimate may have been low, and then the reply had less room than its cap.
        if overflow := Size.within(self.window, received, self.max_output_tokens, exact=True).overflow:
            raise TooLong(overflow, maybe_billed=True)
        if self.falls_short(request, received):
            raise TooLong(
                f"The server read {received:,} of about {estimate_tokens(request.text):,} prompt tokens, so it cut "
                "the prompt. Load the model with a larger window.",
                maybe_billed=True,
            )
        return received

    def falls_short(self, request: Request, received: int) -> bool:
        # A chat template may drop the reasoning from earlier replies, so those are not counted on.
        asked = (message for message in request.messages if message.role != "assistant" or not request.in_conversation)
        # Other scripts are left out, because the estimate takes each of their letters for a token.
        expected = sum(estimate_tokens(message.content.encode("ascii", "ignore").decode()) for message in asked)
        if self.window and MOST_SHARE * expected > self.window:
            return received < LEAST_SHARE * expected
        return expected > _SHORT_PROMPT and received < _LENIENT_SHARE * expected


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
