"""The one kind of error that users are meant to read."""

import sys
import traceback
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import takewhile
from numbers import Integral


class WorkbenchError(Exception):
    """Something the user can put right. The message names the cause and the next step."""


def check_range(name: str, value: object, low: int, high: int) -> int:
    """The value as a plain int, since NumPy's integers cannot be hashed into an id or written as JSON."""
    if isinstance(value, bool) or not isinstance(value, int | Integral) or not low <= int(value) <= high:
        raise WorkbenchError(f"{name} must be a whole number from {low:,} to {high:,}; got {value!r:.40}.")
    return int(value)


def unknown(kind: str, given: object, known: Iterable[str], remedy: str = "") -> WorkbenchError:
    """The error for a name that is not one of `known`, with the nearest one suggested."""
    names = list(known)
    nearest = get_close_matches(str(given)[:60].lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ("; " if any("," in name for name in names) else ", ").join(names)
    return WorkbenchError(f"Unknown {kind} {given!r:.60}.{hint} Choose from {listed}{remedy}.")


def warn(message: str) -> None:
    """A Python warning that points at the user's own line."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    ours = takewhile(lambda module: module.startswith(("statebench_core", "contextlib")), modules)
    warnings.warn(message, stacklevel=len(list(ours)) + 1)
