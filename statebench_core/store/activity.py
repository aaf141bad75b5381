"""What is going on in a store, in this program or in another: a run, or a long write."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from statebench_core.errors import WorkbenchError


class Activity:
    """Each mark is a locked file beside the store. The lock goes with its process, so a crash marks nothing."""

    def __init__(self, store: Path | None) -> None:
        self._store = store
        self._own: list[str] = []

    @contextmanager
    def marking(self, what: str, alone: bool = False) -> Iterator[None]:
        with ExitStack() as undo:
            # Looking and marking are one step, or two programs that start together would both go ahead.
            with (
                FileLock(self._store.with_name(f".{self._store.name}.lock")) if alone and self._store else nullcontext()
            ):
                if alone and self.is_going_on(what):
                    raise WorkbenchError(
                        "This run is going on in another terminal or tab, and one budget covers both. "
                        "Wait for it to end, or stop it there."
                    )
                self._mark(what, undo)
            yield

    def _mark(self, what: str, undo: ExitStack) -> None:
        self._own.append(what)
        undo.callback(self._own.remove, what)
        # Where no file can be made, the store cannot be written either, and says so itself.
        with suppress(OSError):
            if self._store:
                path = self._store.with_name(f".{self._store.name}-{what}-{uuid4().hex}")
                lock = FileLock(path, thread_local=False)
                lock.acquire()
                undo.callback(path.unlink, missing_ok=True)
                undo.callback(lock.release)

    def is_going_on(self, what: str) -> bool:
        if what in self._own or not self._store:
            return what in self._own
        for path in self._store.parent.iterdir():
            if path.name.startswith(f".{self._store.name}-{what}-"):
                try:
                    FileLock(path).acquire(blocking=False).lock.release()
                except Timeout:
                    return True
                path.unlink(missing_ok=True)
        return False
