"""A cache for loops so tight that `functools.lru_cache`'s bookkeeping shows."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_LIMIT = 50_000


class Memo(dict[Key, Value]):
    """Computes what it lacks, and starts afresh when full."""

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Value:
        if len(self) >= _LIMIT:
            self.clear()
        value = self[key] = self._compute(key)
        return value
