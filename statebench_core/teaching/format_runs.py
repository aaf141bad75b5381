"""The sets of trials in which a model met several formats."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import pandas as pd

from statebench_core.analysis.paired.comparison import FormatComparison, NothingToCompare
from statebench_core.analysis.results import Results
from statebench_core.store.run import RECORDED, YOURS
from statebench_core.store.store import Store
from statebench_core.teaching.recorded import recorded_runs

REPORTED_RUNS = 12


class FormatRun(NamedTuple):
    label: str
    read: Callable[[], pd.DataFrame]
    """A store may hold many, and few are looked at."""
    is_run: bool = False
    """Whether it is one run in the user's store."""


def format_runs(results: Results) -> dict[str, FormatRun]:
    """By an id that no rename changes: single runs, newest first, and then each of the user's models overall."""
    studies = {}
    for name, frame in recorded_runs().items() if RECORDED in results.sources else ():
        label = f"Recorded: {name} ({frame['setup'].iloc[0]})"
        studies[label] = FormatRun(label, frame.copy)
    if not isinstance(store := results.sources.get(YOURS), Store):
        return studies
    several = store.runs_with_several_formats()
    for run in store.runs():
        if run.run_id in several:
            label = f"{run.origin.capitalize()}: {run.name} ({run.run_id[:6]})"
            studies[run.run_id] = FormatRun(label, partial(results.run_frame, run), is_run=True)
    frame = results.frame()
    for (is_typed, setup), trials in frame[frame["origin"] == YOURS].groupby(["ad_hoc", "setup"]):
        if is_typed:
            trials = trials[trials.groupby("problem_id")["format"].transform("nunique") > 1]
        # Only problems that every format met are compared, so a format that was barely tried would empty the table.
        sizes = trials.groupby("format")["format"].transform("size")
        trials = trials[sizes >= sizes.max() / 2]
        if trials["format"].nunique() > 1:
            label = f"Yours: typed programs put to {setup}" if is_typed else f"Yours: all runs of {setup}"
            studies[label] = FormatRun(label, trials.copy)
    return studies


def by_condition(trials: pd.DataFrame) -> dict[str, FormatComparison]:
    """One comparison for each model and family, since those are never pooled."""
    comparisons = {}
    for (setup, family), part in trials.groupby(["setup", "family"]):
        with suppress(NothingToCompare):
            comparisons[f"{setup}, {family}" if trials["setup"].nunique() > 1 else str(family)] = FormatComparison(part)
    return comparisons


def reported_comparisons(results: Results) -> dict[str, FormatComparison]:
    """By label, for a report of everything. Older runs count only in their model's overall comparison."""
    comparisons, runs = {}, list[pd.DataFrame]()
    for study in format_runs(results).values():
        if study.is_run and len(runs) == REPORTED_RUNS:
            continue
        trials = study.read()
        if study.is_run:
            runs.append(trials)
        elif any(trials["trial_id"].isin(run["trial_id"]).all() for run in runs):
            continue
        parts = by_condition(trials)
        for condition, comparison in parts.items():
            comparisons[study.label if len(parts) == 1 else f"{study.label}, {condition}"] = comparison
    return comparisons
