"""Long work on a thread of its own. It belongs to no page or cell, so closing one loses nothing."""

import time
from abc import ABC, abstractmethod
from threading import Event, Thread
from typing import NamedTuple, Self

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Channel, Stopped
from statebench_core.models.keys import redact

# How long abandoned work is waited for. A thread stuck on a silent socket is left behind.
STOP_GRACE_SECONDS = 1.0


class Standing(NamedTuple):
    text: str
    done: int = 0
    total: int | None = None


class Background(ABC):
    def __init__(self, title: str) -> None:
        self.title = title
        self.channel = Channel()
        self._failure = ""
        self._ended = Event()
        self._abandoned_at = 0.0

    @abstractmethod
    def work(self) -> None:
        """Raises `Stopped` when the channel says so."""

    @abstractmethod
    def standing(self) -> Standing: ...

    def start(self) -> Self:
        Thread(target=self._work_to_the_end, daemon=True).start()
        return self

    def _work_to_the_end(self) -> None:
        try:
            self.work()
        except Exception as error:
            self._fail(error)
        finally:
            self._ended.set()

    def _fail(self, error: Exception, *keys: str | None) -> None:
        if not (self._failure or isinstance(error, Stopped)):
            cause = "" if isinstance(error, WorkbenchError) else f"Stopped by an unexpected {type(error).__name__}: "
            self._failure = redact(f"{cause}{error}", *keys)

    @property
    def failure(self) -> str:
        """Why the work ended early, unless the user stopped it."""
        return self._failure

    def stop(self) -> None:
        self._abandoned_at = self._abandoned_at or time.monotonic()
        self.channel.stop.set()

    def wait(self, timeout: float | None = None) -> Self:
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self.finished and (deadline is None or time.monotonic() < deadline):
            self._ended.wait(0.05)
        return self

    @property
    def finished(self) -> bool:
        return self._ended.is_set() or self._is_abandoned_for(2 * STOP_GRACE_SECONDS)

    def _is_abandoned_for(self, seconds: float) -> bool:
        return bool(self._abandoned_at) and time.monotonic() - self._abandoned_at > seconds

    @property
    def active(self) -> bool:
        return not self.finished
