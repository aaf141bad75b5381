"""The background work of a workspace: starting it, finding it by its inputs, and forgetting it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from statebench_core.errors import WorkbenchError
from statebench_core.running.background import Background
from statebench_core.running.runner import Job
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.workspace import DEMO_JOBS, Started, is_demo, tab_id, workspace

REMEMBERED = 24


def has_begun(job: Background) -> bool:
    return not isinstance(job, Job) or job.run is not None


def _is_in_sight(started: Started) -> bool:
    """A run that has not begun may hold a typed key, so only its own tab can see and approve it."""
    return started.tab == tab_id() or any(map(has_begun, started.jobs))


def in_sight() -> list[Started]:
    return list(filter(_is_in_sight, workspace().started))


def find(place: str, inputs: object) -> Started | None:
    """The work that these very inputs started: what is going on, or else the latest."""
    found = [each for each in in_sight() if each.place == place and each.inputs == inputs and not _is_deleted(each)]
    return max(reversed(found), key=lambda each: each.active, default=None)


def _is_deleted(started: Started) -> bool:
    saved = {job.run.run_id for job in started.jobs if isinstance(job, Job) and job.run and job.done}
    return bool(saved) and not started.active and not saved <= {run.run_id for run in workspace().store.runs()}


def begin(place: str, inputs: object, start: Callable[[], Sequence[Background]]) -> Started:
    everything = workspace().started
    if is_demo() and sum(each.active for each in everything) >= DEMO_JOBS:
        raise WorkbenchError(f"This demo runs {DEMO_JOBS} things at once. Stop one, or wait for it to end.")
    # Their results are in the store. The jobs themselves hold prompts and models, and would pile up.
    for old in everything[:-REMEMBERED]:
        if not old.active:
            forget(old)
    started = Started(place, inputs, start(), tab_id(), address().page, address().choices)
    everything.append(started)
    return started


def forget(started: Started) -> None:
    for job in started.jobs:
        job.stop()
    # Another tab may have forgotten it meanwhile.
    with suppress(ValueError):
        workspace().started.remove(started)
