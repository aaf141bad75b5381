"""What `server/` and `ollama/` share: an address of the user's, and a window that may be enforced silently."""

import ipaddress
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import httpx2

from statebench_core.errors import WorkbenchError
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import ModelOptions, Request, Size, TooLong
from statebench_core.models.remote.base import LOOKUP_TIMEOUT, RemoteModel
from statebench_core.models.remote.faults import Fault, retry_after

# On the built-in formats, the GPT-2 and SmolLM2 tokenizers give 0.85 to 1.7 times the estimate. A prompt that may
# not fit is held to the lower figure; any other gets more slack, for tokenizers with larger vocabularies.
LEAST_SHARE, MOST_SHARE = 0.85, 1.7
_LENIENT_SHARE = 0.7
# A shorter prompt is taken to fit, unless the window is known to be that small.
_SHORT_PROMPT = 256
# What asking a server for something that it does not have can raise.
NOT_THERE = (Fault, httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError, StopIteration)


class SelfHostedModel(RemoteModel):
    default_address: str
    concurrency = 4

    def __init__(self, model_id: str, options: ModelOptions) -> None:
        super().__init__(model_id, options)
        self._address = checked_address(options.base_url or self.default_address)
        self.asks_first = self.asks_first and not _is_loopback(self._address)

    @property
    def address(self) -> str:
        return self._address

    @cached_property
    def http(self) -> httpx2.Client:
        """It follows no redirect, so that the key goes nowhere else."""
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        return httpx2.Client(headers=headers, timeout=self.idle_timeout, limits=httpx2.Limits(max_connections=None))

    def fetch(self, url: str, body: object = None, timeout: float = LOOKUP_TIMEOUT) -> Any:
        response = self.http.request("POST" if body else "GET", url, json=body, timeout=timeout)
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
        # Other scripts are left out, because the estimate takes each of their letters for a token.
        expected = estimate_tokens(request.text.encode("ascii", "ignore").decode())
        if self.window and MOST_SHARE * expected > self.window:
            return received < LEAST_SHARE * expected
        return expected > _SHORT_PROMPT and received < _LENIENT_SHARE * expected


def raise_for_fault(response: httpx2.Response) -> None:
    if response.status_code < 300:
        return
    response.read()
    try:
        body = response.json()
    except ValueError:
        body = response.text
    fault = Fault.from_body(body, response.status_code)
    fault.retry_after = retry_after(response.headers)
    raise fault


def checked_address(address: str) -> str:
    address = address.strip().rstrip("/")
    try:
        parts = urlsplit(address if "://" in address else f"http://{address}")
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in address:
        raise WorkbenchError("The server's address is not a URL. Write it as in http://127.0.0.1:8000/v1.")
    # The address is stored with every result.
    if parts.username or parts.password or parts.query or parts.fragment:
        raise WorkbenchError("Leave passwords and `?…` out of the address. A key goes in STATEBENCH_SERVER_KEY.")
    return parts.geturl()


def _is_loopback(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
