"""Messages and progress on stderr."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import TYPE_CHECKING

import typer

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Channel

if TYPE_CHECKING:
    from statebench_core.runs.runner import Job

INTERRUPTED = 130
_LOG_EVERY_SECONDS = 10


def printable(text: str) -> str:
    """A server's or a file's text must not be able to steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(read: Callable[[], tuple[str, int, int | None]]) -> Iterator[None]:
    """Shows what `read` returns: a label, a count and a total. Off a terminal, a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console, ended = Console(stderr=True), Event()
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = progress.add_task("", total=None)

    def refresh() -> None:
        logged = time.monotonic()
        while not ended.wait(0.1):
            label, done, total = read()
            progress.update(task, description=printable(label)[:70], completed=done, total=total)
            if not console.is_terminal and time.monotonic() - logged > _LOG_EVERY_SECONDS:
                logged = time.monotonic()
                say(label + (f": {done:,} of {total:,}" if total else ""))

    Thread(target=refresh, daemon=True).start()
    try:
        with progress:
            yield
    finally:
        ended.set()


@contextmanager
def showing_status(label: str) -> Iterator[Channel]:
    channel = Channel(status=label)
    with progress_bar(lambda: (channel.status, 0, None)):
        yield channel


def run_in_terminal(job: "Job") -> None:
    """Returns only if every trial was attempted and none ended in an error."""
    interrupted = False
    with progress_bar(lambda: (job.channel.status or "Running", job.done, job.total)):
        try:
            job.start().wait()
        except KeyboardInterrupt:
            interrupted = True
            job.stop()
            job.wait()
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in job.outcomes.most_common())
    spent = f" {job.budget.spending}." if job.budget.spent else ""
    say(f"{job.done:,} of {job.total:,} trials{counts and ': '}{counts}.{spent}")
    for reason, count in job.common_reasons():
        say(f"{count:,} not scored: {reason}")
    if interrupted:
        if job.failure:
            say(job.failure)
        say("Stopped. What had arrived is saved, and the same command goes on from there.")
        if not job.settled:
            # A worker still inside torch or a socket read can crash or stall an orderly exit.
            os._exit(INTERRUPTED)
        raise typer.Exit(INTERRUPTED)
    if job.failure and not job.over_budget:
        raise WorkbenchError(job.failure)
    if job.failure:
        say(job.failure)
    if job.failure or job.outcomes["error"]:
        raise typer.Exit(1)
