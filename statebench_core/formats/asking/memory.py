"""Memories: functions that rewrite a conversation's history before each turn."""

import re
import runpy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import CodeType, FunctionType
from typing import Any

from statebench_core.errors import WorkbenchError, unknown
from statebench_core.hashing import digest
from statebench_core.textfiles import read_limited, user_path

Chat = list[dict[str, str]]
Ask = Callable[[Chat], str]
Rewrite = Callable[[Chat, Ask], Chat]

SUMMARISE = "Summarise our conversation so far, so that you can carry on from the summary alone."
TAKE_NOTES = "Write a short note of the current value of everything that you are tracking, and nothing else."
BUILT_IN = ("last:2", "summary", "notes")
_LAST = re.compile(r"last:([0-9]{1,4})")
_IN_A_FILE = re.compile(r"(.+\.py):(\w+)", re.IGNORECASE)
_MAX_FILE_BYTES = 1_000_000
_ROLES = ("system", "user", "assistant")


def _system(messages: Chat) -> Chat:
    return [message for message in messages if message["role"] == "system"]


def last(turns: int, messages: Chat, ask: Ask) -> Chat:
    dialogue = [message for message in messages if message["role"] != "system"]
    return _system(messages) + dialogue[max(0, len(dialogue) - 2 * turns) :]


def condensed(instruction: str, heading: str, messages: Chat, ask: Ask) -> Chat:
    written = ask([*messages, {"role": "user", "content": instruction}])
    return [*_system(messages), {"role": "user", "content": f"{heading}\n\n{written}"}]


_CONDENSING = {
    "summary": partial(condensed, SUMMARISE, "A summary of our conversation so far:"),
    "notes": partial(condensed, TAKE_NOTES, "Your notes so far:"),
}


class OwnMemory(str):
    """The name under which a user's function is stored, with the function. Only the name comes back from a store, an
    address or a file, so none of those can make code run.
    """

    function: Rewrite

    @classmethod
    def of(cls, function: Rewrite, *identity: object) -> "OwnMemory":
        """Its name changes with its code, so that an edited function never gets the old one's results."""
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__).strip("<>")
        memory = cls(f"{name}#{digest(*_code_of(function, set()), *identity)[:8]}")
        memory.function = function
        return memory

    def __deepcopy__(self, seen: object) -> "OwnMemory":
        return self


def _code_of(thing: Any, seen: set[int], module: str | None = None) -> Iterator[object]:
    """With the constants and helpers that it names. Lists and dicts may change as it runs, so they are left out."""
    if isinstance(thing, str | bytes | int | float | None):
        yield repr(thing)
    elif isinstance(thing, frozenset):
        yield sorted(map(repr, thing))
    elif isinstance(thing, tuple):
        for each in thing:
            yield from _code_of(each, seen, module)
    elif isinstance(thing, CodeType):
        yield from _code_of((thing.co_code, thing.co_names, thing.co_consts), seen, module)
    elif isinstance(thing, partial):
        yield from _code_of((thing.func, thing.args, tuple(thing.keywords.items())), seen, module)
    elif isinstance(thing, FunctionType):
        if id(thing) not in seen and module in (None, thing.__module__):
            seen.add(id(thing))
            named = tuple(map(thing.__globals__.get, _names_in(thing.__code__)))
            closed_over = tuple(cell.cell_contents for cell in thing.__closure__ or ())
            defaults = thing.__defaults__, tuple((thing.__kwdefaults__ or {}).items())
            yield from _code_of((thing.__code__, defaults, closed_over, named), seen, thing.__module__)
    elif callable(thing) and module is None:
        owner = getattr(thing, "__self__", thing)
        attributes = tuple(getattr(owner, "__dict__", {}).items())
        yield from _code_of(getattr(thing, "__func__", type(thing).__call__), seen, type(owner).__module__)
        yield from _code_of(attributes, seen, type(owner).__module__)


def _names_in(code: CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names_in(each))
    return [*code.co_names, *inner]


def loaded(memory: Any, version: str | None = None) -> Any:
    """What the user gave, or a list of such, with each function ready. For the command line and Python alone."""
    if isinstance(memory, list | tuple):
        return [loaded(each, version) for each in memory]
    if isinstance(memory, OwnMemory):
        return OwnMemory.of(memory.function, version) if version else memory
    if callable(memory):
        return loaded(OwnMemory.of(memory), version)
    if not (isinstance(memory, str) and (named := _IN_A_FILE.fullmatch(memory.strip()))):
        return memory
    path = user_path(named[1])
    source = read_limited(path, _MAX_FILE_BYTES)
    try:
        function = runpy.run_path(str(path)).get(named[2])
    except (Exception, SystemExit) as error:
        raise WorkbenchError(f"Loading {path} raised {type(error).__name__}: {error}. Correct the file.") from None
    if not callable(function):
        raise WorkbenchError(f"{path} has no function named {named[2]}. Check the name after the colon.")
    return OwnMemory.of(function, source, version)


def with_memory_loaded(keywords: dict[str, Any], version: str | None = None) -> dict[str, Any]:
    return keywords | {"memory": loaded(keywords["memory"], version)} if "memory" in keywords else keywords


def has_own(memory: Any) -> bool:
    return any(isinstance(each, OwnMemory) for each in (memory if isinstance(memory, list) else [memory]))


def turns_kept(memory: str) -> int | None:
    return int(kept[1]) if (kept := _LAST.fullmatch(memory)) else None


def rewriter(memory: str) -> Rewrite:
    if isinstance(memory, OwnMemory):
        return memory.function
    if (turns := turns_kept(memory)) is not None:
        return partial(last, turns)
    if memory in _CONDENSING:
        return _CONDENSING[memory]
    raise unknown("memory", memory, BUILT_IN, ". FILE.py:FUNCTION works at the command line and in Python only")


def fault_in(history: object) -> str:
    """Why this is no list of messages; empty if it is one."""
    if not isinstance(history, list | tuple):
        return f"{history!r:.40}, which is no list"
    for message in history:
        if not (
            isinstance(message, dict) and message.get("role") in _ROLES and isinstance(message.get("content"), str)
        ):
            return f"the message {message!r:.80}"
    return ""


def sendable(history: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """As every provider takes it: one system message first, no empty one, and the user and the model in turn."""
    merged: list[tuple[str, str]] = []
    for role, content in sorted(history, key=lambda message: message[0] != "system"):
        if not content.strip():
            continue
        if merged and merged[-1][0] == role:
            merged[-1] = role, f"{merged[-1][1]}\n\n{content}"
            continue
        if role == "assistant" and not (merged and merged[-1][0] == "user"):
            merged.append(("user", "(Earlier messages are left out.)"))
        merged.append((role, content))
    return merged
