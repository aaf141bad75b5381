"""Messages and progress on stderr."""

import io
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Event, Thread
from typing import Any

INTERRUPTED = 130
_LOG_EVERY_SECONDS = 10
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A server's or a file's text must not be able to steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


class _Inert(io.RawIOBase):
    """Writes control characters as JSON spells them. Each write must hold whole characters."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        text = _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", bytes(data).decode(errors="replace"))
        sys.stdout.buffer.write(text.encode())
        return len(data)


def data_output() -> Any:
    """Where rows and prompts are written: exactly to a file or a pipe, and with escapes made harmless to a terminal."""
    return _Inert() if sys.stdout.isatty() else sys.stdout.buffer


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(read: Callable[[], tuple[str, int, int | None]]) -> Iterator[None]:
    """Shows what `read` returns: a label, a count and a total. Off a terminal, a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    console, ended = Console(stderr=True), Event()
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
    )
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = progress.add_task("", total=None)

    def refresh() -> None:
        logged = time.monotonic()
        while not ended.wait(0.1):
            label, done, total = read()
            progress.update(task, description=printable(label or "Running")[:70], completed=done, total=total)
            if not console.is_terminal and time.monotonic() - logged > _LOG_EVERY_SECONDS:
                logged = time.monotonic()
                say((label or "Running") + (f": {done:,} of {total:,}" if total else ""))

    Thread(target=refresh, daemon=True).start()
    try:
        with progress:
            yield
    finally:
        ended.set()


def showing_status(label: str) -> AbstractContextManager[None]:
    return progress_bar(lambda: (label, 0, None))
