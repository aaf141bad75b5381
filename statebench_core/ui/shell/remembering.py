"""Widget arguments that say how long a value is remembered."""

from typing import Any


def in_url(key: str) -> dict[str, Any]:
    """In this page's address."""
    return {"key": key, "bind": "query-params"}


def kept(key: str) -> dict[str, Any]:
    """Across pages, in this tab, and never in the address."""
    return {"key": key, "persist_state": "session"}


def shared(key: str) -> dict[str, Any]:
    """Across pages, and in the address."""
    return in_url(key) | kept(key)
