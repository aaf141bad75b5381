"""Waiting for a job at a terminal or in a notebook: consent, progress and Ctrl-C."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from statebench_core.running.runner import Job


def see_through(
    job: Job,
    showing_progress: Callable[[], AbstractContextManager[object]],
    consent: Callable[[], None],
    tell: Callable[[str], None],
    warn: Callable[[str], None],
    on_tick: Callable[[], None] = lambda: None,
) -> bool:
    """Returns whether the user interrupted the job. `consent` raises to turn down the plan that is waiting."""
    try:
        while not job.finished:
            with showing_progress():
                while job.active:
                    job.wait(0.05)
                    on_tick()
            if job.is_waiting:
                consent()
                job.approve()
        return False
    except KeyboardInterrupt:
        _stop(job, tell, warn)
        return True
    finally:
        if job.is_waiting:
            job.stop()


def _stop(job: Job, tell: Callable[[str], None], warn: Callable[[str], None]) -> None:
    try:
        job.stop()
        if not job.channel.stop.is_set():
            tell(f"Starting nothing new, and waiting for {job.at_stake}. Interrupt again to abandon them.")
        job.wait()
    except KeyboardInterrupt:
        warn(f"Abandoning {job.at_stake}. Running again will ask them again.")
        job.stop()
        job.wait()
