"""Picking runs, and their trials, out of a store or the recorded samples."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from statebench_core.errors import WorkbenchError, unknown
from statebench_core.store.recorded import Recorded, bundled_runs
from statebench_core.store.run import IMPORTED, Run
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial

_SHORTEST_ID = 6


def reading(samples: bool, store: str | Path | None = None) -> AbstractContextManager[Store | Recorded]:
    """The user's store, or with `samples` the recorded runs."""
    return nullcontext(bundled_runs()) if samples else Store.for_reading(store)


def find_runs(source: Store | Recorded, name: str | None) -> list[Run]:
    """The one run with this name or start of an id. With no name, every run, oldest first."""
    runs = list(source.runs())[::-1]
    if name is None:
        return runs
    found = [run for run in runs if run.name == name or (len(name) >= _SHORTEST_ID and run.run_id.startswith(name))]
    # A colleague's run never takes a name away from one of the user's own.
    found = [run for run in found if run.origin != IMPORTED] or found
    if len(found) > 1:
        raise WorkbenchError(
            f"Several runs are called {name!r}. Give an id: {', '.join(run.run_id[:8] for run in found)}."
        )
    if not found:
        raise unknown("run", name, [run.name for run in runs[-20:]] or ["none yet; make one first"])
    return found


def entries(source: Store | Recorded, runs: Iterable[Run], once: bool = False) -> Iterator[tuple[Run, Trial]]:
    """With `once`, a trial that is in several runs comes only with the first."""
    seen: set[str] = set()
    for run in runs:
        for trial in source.trials(run.run_id):
            if trial.trial_id not in seen:
                yield run, trial
            if once:
                seen.add(trial.trial_id)
