"""For what must not be in the address, such as a key."""

from typing import Any


def kept(key: str) -> dict[str, Any]:
    """Widget arguments that keep a value across pages, in this tab, until a reload."""
    return {"key": key, "persist_state": "session"}
