"""Memories: functions that rewrite a conversation's history before each turn."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from statebench_core.errors import WorkbenchError, unknown
from statebench_core.formats.asking.memory_code import Dependencies, note_what_memories_wrote, own_code
from statebench_core.formats.asking.memory_file import MemoryFile
from statebench_core.hashing import digest
from statebench_core.textfiles import user_path

Chat = list[dict[str, str]]
Ask = Callable[[Chat], str]
Rewrite = Callable[[Chat, Ask], Chat]

SUMMARISE = "Summarise our conversation so far, so that you can carry on from the summary alone."
TAKE_NOTES = "Write a short note of the current value of everything that you are tracking, and nothing else."
BUILT_IN = ("last:2", "summary", "notes")
_LAST = re.compile(r"last:([0-9]{1,4})")
_IN_A_FILE = re.compile(r"(.+\.py):(\w+)", re.IGNORECASE)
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
    file: MemoryFile | None = None
    _texts: Sequence[bytes] = ()

    @classmethod
    def of(cls, function: Rewrite, version: str | None = None) -> "OwnMemory":
        return cls._named(function, *Dependencies(function).parts, *([version] if version else []))

    @classmethod
    def of_file(cls, file: MemoryFile, version: str | None = None) -> "OwnMemory":
        with file.loaded() as code:
            memory = cls._named(code.function, code.texts[0], version, *code.texts[1:], *code.dependencies)
        memory.file, memory._texts = file, code.texts
        return memory

    @classmethod
    def _named(cls, function: Rewrite, *identity: object) -> "OwnMemory":
        """Its name changes with its code, so that an edited function never gets the old one's results."""
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__).strip("<>")
        memory = cls(f"{name}#{digest(*own_code(function, set()), *identity)[:8]}")
        memory.function = function
        return memory

    @contextmanager
    def for_one_conversation(self) -> Iterator[Rewrite]:
        """A file is loaded afresh, so that nothing which it keeps is carried from one conversation into the next."""
        if not self.file:
            try:
                yield self.function
            finally:
                note_what_memories_wrote()
            return
        with self.file.loaded() as code:
            if code.texts != self._texts:
                raise WorkbenchError(
                    f"{self.file.path}, or a module that it imports, was edited during the run. Run again to test it "
                    "as it is now."
                )
            yield code.function

    def __deepcopy__(self, seen: object) -> "OwnMemory":
        return self


def loaded(memory: Any, version: str | None = None) -> Any:
    """What the user gave, or a list of such, with each function ready. For the command line and Python alone."""
    if isinstance(memory, list | tuple):
        return [loaded(each, version) for each in memory]
    if isinstance(memory, OwnMemory):
        if not version:
            return memory
        return OwnMemory.of_file(memory.file, version) if memory.file else OwnMemory.of(memory.function, version)
    if callable(memory):
        return OwnMemory.of(memory, version)
    if isinstance(memory, str) and (named := _IN_A_FILE.fullmatch(memory.strip())):
        return OwnMemory.of_file(MemoryFile(user_path(named[1]).absolute(), named[2]), version)
    return memory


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
