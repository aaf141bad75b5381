"""A memory during one conversation: what it is given, what it may ask, and what becomes of its faults."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from threading import Lock

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.memory import Chat, OwnMemory, Rewrite, fault_in, rewriter, sendable
from statebench_core.models.keys import storable

Pairs = tuple[tuple[str, str], ...]
"""Messages, each as its role and its text."""


class RunningMemory:
    def __init__(self, name: str, function: Rewrite, ask_model: Callable[[Pairs], str]) -> None:
        self._name, self._function, self._ask_model = name.partition("#")[0], function, ask_model
        self._turns_taken, self._is_rewriting = 0, False
        self._interruption: Exception | None = None
        # The calls of a conversation share one stream and one journal, so a memory's threads take turns.
        self._asking = Lock()

    @classmethod
    @contextmanager
    def of(cls, memory: str, ask_model: Callable[[Pairs], str]) -> Iterator["RunningMemory"]:
        ready = memory.for_one_conversation() if isinstance(memory, OwnMemory) else nullcontext(rewriter(memory))
        with ready as function:
            running = cls(memory, function, ask_model)
            yield running
            running._raise_interruption()

    def rewrite(self, history: Pairs, turns_taken: int) -> Pairs:
        self._raise_interruption()
        self._turns_taken, self._is_rewriting = turns_taken, True
        rewritten: Chat = []
        try:
            rewritten = self._function([{"role": role, "content": content} for role, content in history], self._ask)
        except (Exception, SystemExit) as error:
            self._interruption = self._interruption or self._fault(f"raised {type(error).__name__}: {error}")
        with self._asking:
            self._is_rewriting = False
        self._raise_interruption()
        if why := fault_in(rewritten):
            raise self._fault(f"returned {why}")
        return _pairs(rewritten)

    def _raise_interruption(self) -> None:
        """A stop or a spent budget must end the conversation, even if the function caught it."""
        if self._interruption:
            raise self._interruption

    def _ask(self, chat: Chat) -> str:
        with self._asking:
            try:
                self._raise_interruption()
                return self._ask_model(self._checked(chat))
            except Exception as error:
                self._interruption = error
                raise

    def _checked(self, chat: Chat) -> Pairs:
        if not self._is_rewriting:
            raise WorkbenchError(
                f"The memory {self._name} called `ask` after it had returned. Make it wait for its threads, and use "
                "the `ask` that it is given each time. The replies so far are saved."
            )
        if why := fault_in(chat):
            raise self._fault(f"asked with {why}")
        sent = tuple(sendable(_pairs(chat)))
        if not sent or sent[-1][0] != "user":
            raise self._fault("asked with messages that do not end in the user's")
        return sent

    def _fault(self, what: str) -> WorkbenchError:
        return WorkbenchError(
            f"Before turn {self._turns_taken + 1}, the memory {self._name} {what}. It should return a list of dicts "
            "with a role and text content, and give such a list to `ask`. The replies so far are saved."
        )


def _pairs(chat: Chat) -> Pairs:
    return tuple((message["role"], storable(message["content"])) for message in chat)
