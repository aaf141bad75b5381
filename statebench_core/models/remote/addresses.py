"""Where a server is, from whatever its user pasted."""

import ipaddress
import re
from urllib.parse import urlsplit

import httpx2

from statebench_core.errors import WorkbenchError

ENDPOINT = re.compile(r"/((chat/)?completions|responses|models|api/(chat|generate|tags))$")


def checked_address(address: str) -> str:
    address = address.strip().rstrip("/")
    try:
        parts = urlsplit(address if "://" in address else f"http://{address}")
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in address or not address.isprintable():
        raise WorkbenchError("The server's address is not a URL. Write it as in http://127.0.0.1:8000/v1.")
    # The address is stored with every result.
    if parts.username or parts.password or parts.query or parts.fragment:
        raise WorkbenchError("Leave passwords and `?…` out of the address. A key goes in STATEBENCH_SERVER_KEY.")
    return parts.geturl()


def is_loopback(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    # Servers print 0.0.0.0 as their address, and a connection to it reaches this machine.
    return number.is_loopback or number.is_unspecified


def http_client(address: str, timeout: float) -> httpx2.Client:
    """It follows no redirect, so that the key goes nowhere else. No proxy could reach this machine's own servers."""
    return httpx2.Client(
        timeout=timeout,
        limits=httpx2.Limits(max_connections=None),
        trust_env=not is_loopback(address),
        verify=httpx2.create_ssl_context(),
    )
