"""What `server/` and `ollama/` share: an address of the user's, and a window that may be enforced silently."""

import ipaddress
from typing import Any
from urllib.parse import urlsplit

import httpx2

from statebench_core.errors import WorkbenchError
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import ModelOptions, Request, TooLong
from statebench_core.models.remote.base import LOOKUP_TIMEOUT, RemoteModel
from statebench_core.models.remote.faults import Fault, retry_after

# Real tokenizers give at least 0.85 of the estimate on every built-in format; a cut prompt loses half or more.
_SHORTFALL = 0.7
# Servers report the tokens they kept, and no window is smaller than this.
_SMALLEST_WINDOW = 256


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

    def fit_cap_to_window(self) -> None:
        if self.window and not self.options.max_output_tokens:
            self.max_output_tokens = min(self.max_output_tokens, self.window // 2)

    def fetch(self, url: str, body: object = None) -> Any:
        """JSON from the server itself. A redirect is not followed, so that the key goes nowhere else."""
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        response = httpx2.request("POST" if body else "GET", url, json=body, headers=headers, timeout=LOOKUP_TIMEOUT)
        raise_for_fault(response)
        return response.json()

    def check_whole(self, request: Request, received: int | None) -> None:
        """Zero or no count means that the server does not say."""
        expected = estimate_tokens(request.text)
        if received and expected > _SMALLEST_WINDOW and received < _SHORTFALL * expected:
            raise TooLong(
                f"The server read {received:,} of about {expected:,} prompt tokens, so it cut the prompt. "
                "Load the model with a larger window.",
                maybe_billed=True,
            )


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
