"""Running models, and getting their results as a DataFrame."""

import warnings
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
from statebench_core.formats.prompt import Prompt
from statebench_core.models.base import Model, ModelOptions
from statebench_core.models.function import FunctionModel
from statebench_core.runs.lookup import find_model
from statebench_core.runs.plan import Plan, make_plan
from statebench_core.runs.runner import Job
from statebench_core.store.recorded import Recorded, bundled_runs
from statebench_core.store.selection import find_runs
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial

if TYPE_CHECKING:
    import pandas as pd


def plan(
    model: str | Callable[[str], str],
    prompts: Prompt | Prompts,
    *,
    mode: str | None = None,
    repeats: int = 1,
    version: str | None = None,
    base_url: str | None = None,
    effort: str | None = None,
    max_output_tokens: int | None = None,
    context_window: int | None = None,
    timeout: float | None = None,
    chat: bool = True,
    price: tuple[float, float] | None = None,
    store: str | Path | None = None,
) -> Plan:
    """What a run would do and cost. `model` is a name, or a function from prompt to reply with a `version`.

    `prompts` is a Grid, a dataset, a list of prompts or one prompt. `store` is the path of a SQLite file.
    """
    options = ModelOptions(
        base_url=base_url,
        effort=effort,
        max_output_tokens=max_output_tokens,
        context_window=context_window,
        timeout=timeout,
        chat=chat,
    )
    answerer: Model
    if isinstance(model, str) and version is None:
        answerer = find_model(model, options)
    elif callable(model) and options == ModelOptions():
        if not getattr(model, "__name__", "").isidentifier():
            raise WorkbenchError(
                "Stored replies are found by the function's name, and a lambda, a partial or an object has none. "
                "Wrap it in a function made with `def`."
            )
        answerer = FunctionModel(model, version)
    else:
        raise WorkbenchError("Give a model's name with its settings, or a function with its `version`, but not a mix.")
    prompts = [prompts] if isinstance(prompts, Prompt) else prompts
    if not hasattr(prompts, "__len__") or not all(isinstance(first, Prompt) for first in islice(prompts, 1)):
        raise WorkbenchError(
            "A run needs a Grid, a dataset or a list of prompts. `render` makes a prompt of a problem."
        )
    return make_plan(answerer, prompts, Store(store), mode=mode, repeats=repeats, price=price)


def run(
    model: str | Callable[[str], str],
    prompts: Prompt | Prompts,
    *,
    budget: float | None = None,
    concurrency: int | None = None,
    name: str | None = None,
    store: str | Path | None = None,
    **settings: Any,
) -> "pd.DataFrame":
    """Carry out `plan(model, prompts, **settings)` and return its trials. A paid run needs a `budget`, in dollars.

    An interrupt returns what has arrived. The same call again does only what is missing.
    """
    from tqdm.auto import tqdm

    planned = plan(model, prompts, store=store, **settings)
    if planned.needs_consent and budget is None:
        raise WorkbenchError(f"This run may cost money ({planned.cost}). Give the most to spend, as in budget=2.50.")
    job = Job(planned, Store(store), budget=budget, concurrency=concurrency, name=name)
    with tqdm(total=job.total, unit="trial") as bar:
        try:
            job.start()
            while not job.finished:
                bar.set_postfix_str(job.channel.status, refresh=False)
                bar.update(job.wait(0.2).done - bar.n)
        except KeyboardInterrupt:
            job.stop()
            job.wait()
        bar.update(job.done - bar.n)
    if job.failure and not job.over_budget:
        raise WorkbenchError(job.failure)
    for reason, count in job.common_reasons():
        warnings.warn(f"{count:,} not scored: {reason}", stacklevel=2)
    if job.done < job.total:
        warnings.warn(
            job.failure or f"Stopped after {job.done:,} of {job.total:,} trials. Run again to go on.",
            stacklevel=2,
        )
    return _frame(job.store, planned.run_id)


def results(run: str | None = None, *, samples: bool = False, store: str | Path | None = None) -> "pd.DataFrame":
    """One row a trial: your own, or with `samples` the recorded ones. `run` is a run's name or id."""
    source = bundled_runs() if samples else Store(store)
    return _frame(source, find_runs(source, run)[0].run_id if run else None)


def _frame(source: Store | Recorded, run_id: str | None) -> "pd.DataFrame":
    from statebench_core.analysis.results import read_frame

    frame = read_frame(source, run_id)
    first = ["model", "mode", "tier", "format", "variables", "length", "outcome"]
    return frame[[*first, *frame.columns.difference(first, sort=False)]]


def trial(trial_id: str, *, store: str | Path | None = None) -> Trial:
    """The trial behind a row of results, with its prompt and reply."""
    from statebench_core.analysis.results import Results

    return Results(Store(store)).trial(trial_id)
