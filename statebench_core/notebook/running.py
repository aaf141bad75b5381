"""Running models, and getting their results as a DataFrame."""

import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
from statebench_core.formats.prompt import Prompt
from statebench_core.models.base import Model, ModelOptions
from statebench_core.models.function import FunctionModel
from statebench_core.running.plan import Plan
from statebench_core.running.rounds import Study
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job, plan_run, start_run
from statebench_core.settings import changed, part_of, with_fields_of
from statebench_core.store.selection import find_runs, reading
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

Answerer = str | Callable[[str], str]


@dataclass(frozen=True)
class _Arguments(RunSettings):
    model: Answerer
    prompts: Prompt | Prompts
    _: KW_ONLY
    version: str | None = None
    store: str | Path | None = None


@with_fields_of(_Arguments)
def plan(given: _Arguments) -> Plan:
    """What a run would do and cost. `model` is a name, or a function from prompt to reply with a `version`.

    `prompts` is a Grid, a dataset, a list of prompts or one prompt. `store` is the path of a SQLite file.
    """
    settings = part_of(given, RunSettings)
    with Store(given.store, untouched=True) as opened:
        answerer = _answerer(given.model, given.version, settings)
        return plan_run(answerer, checked_prompts(given.prompts), opened, settings)


@with_fields_of(_Arguments)
def run(given: _Arguments) -> "pd.DataFrame":
    """Carry out `plan(model, prompts, ...)` and return its trials. A paid run needs a `budget`, in dollars.

    An interrupt returns what has arrived. The same call again does only what is missing.
    """
    from statebench_core.analysis.results import job_frame

    prompts, settings = checked_prompts(given.prompts), part_of(given, RunSettings)
    with carried_out(given.model, prompts, given.version, given.store, settings) as job:
        return _arranged(job_frame(job).assign(run_name=job.run.name if job.run else ""))


@contextmanager
def carried_out(
    model: Answerer, work: Prompts | Study, version: str | None, store: str | Path | None, settings: RunSettings
) -> Iterator[Job]:
    """Run to the end under a progress bar. The job's store is open for as long as the block lasts."""
    answerer = _answerer(model, version, settings)
    with Store(store) as opened:
        job = start_run(answerer, work, opened, settings, ask_first=True)
        try:
            _follow(job)
        finally:
            if job.is_waiting:
                job.stop()
        if job.failure and not job.over_budget:
            raise WorkbenchError(job.failure)
        for reason, count in job.common_reasons():
            warn(f"{count:,} not scored: {reason}")
        if job.failure or job.done < job.total:
            warn(job.failure or f"Stopped after {job.done:,} of {job.total:,} trials. Run again to go on.")
        yield job


def warn(message: str) -> None:
    """From the user's own line."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    ours = takewhile(lambda module: module.startswith(("statebench_core", "contextlib")), modules)
    warnings.warn(message, stacklevel=len(list(ours)) + 1)


def _follow(job: Job) -> None:
    from tqdm.auto import tqdm

    # With None, the bar shows in a notebook and on a terminal only.
    with tqdm(unit="trial", disable=None) as bar:
        try:
            while not job.finished:
                if job.is_waiting and job.plan:
                    _check(job.plan, job.store)
                    job.approve()
                text, done, bar.total = job.wait(0.05).standing()
                bar.set_postfix_str(text, refresh=False)
                bar.update(done - bar.n)
        except KeyboardInterrupt:
            try:
                job.stop()
                job.wait()
            except KeyboardInterrupt:
                warn(f"Abandoned {job.at_stake}. Running again will ask them again.")
                job.stop()
                job.wait()


def _check(plan: Plan, store: Store) -> None:
    if plan.needs_consent and plan.settings.budget is None:
        raise WorkbenchError(f"This run may cost money ({plan.cost}). Give the most to spend, as in budget=2.50.")
    if isinstance(function := plan.model, FunctionModel) and plan.cached:
        environments = (
            run.environment for run in store.runs() if orjson.dumps(function.cached_as).decode() in run.environment
        )
        if any(function.identity not in environment for environment in environments):
            warn(
                f"{plan.cached:,} replies are reused from {function.cached_as}, and were stored by another function "
                "or object of that name. Unless it answers alike, give this one a version of its own."
            )


def _answerer(model: Answerer, version: str | None, settings: RunSettings) -> str | Model:
    if isinstance(model, str) and version is None:
        return model
    if not callable(model):
        raise WorkbenchError("Give a model's name, or a function with its `version`. A named model takes no version.")
    for name in changed(part_of(settings, ModelOptions)).keys() - {"timeout"}:
        raise WorkbenchError(f"`{name}` does not apply to a function. Set it inside, and change the `version`.")
    if not getattr(model, "__name__", "").isidentifier():
        raise WorkbenchError(
            "Stored replies are found by the function's name, and a lambda, a partial or an object has none. "
            "Wrap it in a function made with `def`."
        )
    return FunctionModel(model, version, settings.timeout)


def checked_prompts(prompts: Prompt | Prompts) -> Prompts:
    prompts = [prompts] if isinstance(prompts, Prompt) else prompts
    if not hasattr(prompts, "__len__") or not all(isinstance(first, Prompt) for first in islice(prompts, 1)):
        raise WorkbenchError(
            "A run needs a Grid, a dataset or a list of prompts. `render` makes a prompt of a problem."
        )
    return prompts


def results(run: str | None = None, *, samples: bool = False, store: str | Path | None = None) -> "pd.DataFrame":
    """One row a trial: your own, or with `samples` the recorded ones. `run` is a run's name or id."""
    from statebench_core.analysis.results import read_frame, with_run_names

    with reading(samples, store) as source:
        runs = find_runs(source, run)
        return _arranged(with_run_names(read_frame(source, runs[0].run_id if run else None), source, runs))


def _arranged(frame: "pd.DataFrame") -> "pd.DataFrame":
    first = ["model", "mode", "tier", "format", "variables", "length", "outcome"]
    return frame[[*first, *frame.columns.difference(first, sort=False)]]


def trial(trial_id: str, *, store: str | Path | None = None) -> Trial:
    """The trial behind a row of results, with its prompt and reply."""
    from statebench_core.analysis.results import Results

    with Store.for_reading(store) as opened:
        return Results(opened).trial(trial_id)
