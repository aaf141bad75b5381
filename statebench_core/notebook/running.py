"""Running models, and getting their results as a DataFrame."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from statebench_core.errors import WorkbenchError, warn
from statebench_core.formats.asking.memory import has_own, loaded, with_memory_loaded
from statebench_core.formats.grid import Prompts
from statebench_core.formats.prompt import Prompt
from statebench_core.models.base import Model, ModelOptions
from statebench_core.models.function import FunctionModel
from statebench_core.running.following import see_through
from statebench_core.running.plan import Plan
from statebench_core.running.run_settings import Order, RunSettings
from statebench_core.running.runner import Job
from statebench_core.running.second_model import SecondModel
from statebench_core.settings import changed, part_of, with_fields_of, with_keywords
from statebench_core.store.run import OUT_OF_BUDGET, STOPPED
from statebench_core.store.selection import find_runs, reading
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial
from statebench_core.studies.study import Study, study_class
from statebench_core.studies.sweep.study import Sweep

if TYPE_CHECKING:
    import pandas as pd

    from statebench_core.studies.finding import Finding

Answerer = str | Callable[..., str]


@dataclass(frozen=True)
class _Arguments(RunSettings):
    model: Answerer
    prompts: Prompt | Prompts
    _: KW_ONLY
    version: str | None = None
    store: str | Path | None = None

    @property
    def settings(self) -> RunSettings:
        return replace(part_of(self, RunSettings), memory=loaded(self.memory, self.version))


@with_fields_of(_Arguments)
def plan(given: _Arguments) -> Plan:
    """What a run would do and cost. `model` is a name, or a function from prompt to reply with a `version`.

    `prompts` is a Grid, a dataset, a list of prompts or one prompt. `store` is the path of a SQLite file.
    """
    settings = given.settings
    with Store(given.store, untouched=True) as opened:
        answerer = answerer_for(given.model, given.version, settings)
        return Job(answerer, Sweep(given.prompts), opened, settings, whole_run=False).first_plan()  # type: ignore[arg-type]


@with_fields_of(_Arguments)
def run(given: _Arguments) -> "pd.DataFrame":
    """Carry out `plan(model, prompts, ...)` and return its trials. A paid run needs a `budget`, in dollars.

    An interrupt returns what has arrived. The same call again does only what is missing.
    """
    from statebench_core.studies.finding import Evidence

    sweep, settings = Sweep(given.prompts), given.settings  # type: ignore[arg-type]
    with Store(given.store) as opened:
        job = _carried_out(answerer_for(given.model, given.version, settings), sweep, opened, settings, whole_run=False)
        evidence = Evidence.of_job(job)
        return _arranged(evidence.frame.assign(run_name=evidence.run.name))


class StudyFunction:
    """Stands for the function of a study in the registry, and loads the study only when it is used or looked at."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *arguments: Any, **keywords: Any) -> "Finding":
        return self.__wrapped__(*arguments, **keywords)

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        return f"{inspect.getdoc(study_class(self.__name__))}\n\nIt takes the settings of `run`."

    @cached_property
    def __wrapped__(self) -> Callable[..., "Finding"]:
        from statebench_core.notebook.displays import show_findings
        from statebench_core.studies.finding import Evidence
        from statebench_core.views.finding_files import write_files

        kind = study_class(self.__name__)
        of_settings = {field.name for field in fields(RunSettings)} - {field.name for field in fields(kind)}
        show_findings()

        @with_keywords(*[SecondModel] * (kind.most_models > 1), kind, RunSettings)
        def function(
            model: Answerer, *given: Any, version: str | None = None, store: str | Path | None = None, **keywords: Any
        ) -> "Finding":
            keywords = with_memory_loaded(keywords, version)
            has_functions = has_own(keywords.get("memory"))
            chosen = {name: keywords.pop(name) for name in of_settings & keywords.keys()}
            settings, second = RunSettings(**kind.default_settings | chosen), SecondModel()
            if kind.most_models > 1:
                own = {field.name: keywords.pop(field.name) for field in fields(second) if field.name in keywords}
                second, given = SecondModel(*given, **own), ()
            if callable(second.other):
                second, has_functions = replace(second, other=answerer_for(second.other, version, RunSettings())), True
            study, first = (
                kind(*given, **keywords),
                Order(answerer_for(model, version, settings, has_functions), settings),
            )
            study.prepare_files()
            with Store(store) as opened:
                job = _carried_out(first.model, study, opened, settings, second.orders_beside(first))
                write_files(finding := Evidence.of_job(job).finding)
                return finding

        return function


def _carried_out(
    model: str | Model,
    study: Study,
    store: Store,
    settings: RunSettings,
    others: Sequence[Order] = (),
    whole_run: bool = True,
) -> Job:
    """Run to the end under a progress bar."""
    from tqdm.auto import tqdm

    job = Job(model, study, store, settings, others=others, ask_first=True, whole_run=whole_run).start()
    # With None, the bar shows in a notebook and on a terminal only.
    with tqdm(unit="trial", disable=None) as bar:

        def show() -> None:
            text, done, bar.total = job.standing()
            bar.set_postfix_str(text, refresh=False)
            bar.update(done - bar.n)

        see_through(job, nullcontext, lambda: _consent(job), bar.set_postfix_str, warn, show)
    if job.failure and job.status != OUT_OF_BUDGET:
        raise WorkbenchError(job.failure)
    for reason, count in job.common_reasons():
        warn(f"{count:,} not scored: {reason}")
    for warning in job.warnings(about_age=bool(job.plan and job.plan.model.can_change_unseen)):
        warn(warning)
    if job.status == STOPPED or (job.failure and not study.is_open_ended):
        warn(job.failure or f"Stopped after {job.done:,} of {job.total:,} trials. Run again to go on.")
    return job


def _consent(job: Job) -> None:
    """In Python, giving a budget is the consent."""
    plan, store = job.plan, job.store
    assert plan
    if job.needs_consent and plan.settings.budget is None:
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


def answerer_for(
    model: Answerer, version: str | None, settings: RunSettings, has_functions: bool = False
) -> str | Model:
    """`version` is for every function given, so a named model may come with one if anything else is a function."""
    if isinstance(model, str) and (version is None or has_functions or has_own(settings.memory)):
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
