"""What the recorded runs and the user's own have to say."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.comparison import FormatComparison
from statebench_core.analysis.results import Results, read_frame
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import FINGERPRINT_DIGITS
from statebench_core.problems.tiers import TIERS
from statebench_core.store.columns import TABLE_COLUMNS
from statebench_core.store.recorded import Recorded, bundled_runs
from statebench_core.store.store import Store
from statebench_core.store.trial import RECORDED, YOURS, Run

HEADLINE_RUN = "headline"
LENGTH_RUN = "length-135m"
RECENT_RUNS = 12
_FORMAT_COLUMNS = [column for column in TABLE_COLUMNS if column.name in ("trial_id", "format_id")]


@dataclass(frozen=True)
class Finding:
    """`comparison` is the format gap if it held up; if None, the finding is the fall across tiers."""

    title: str
    sentence: str
    trials: pd.DataFrame
    comparison: FormatComparison | None = None


def _with_several_formats(source: Store | Recorded, runs: Iterable[Run]) -> dict[Run, pd.DataFrame]:
    several = (
        run
        for run in runs
        if source.table(_FORMAT_COLUMNS, run.run_id)["format_id"].str[:FINGERPRINT_DIGITS].nunique() > 1
    )
    return {run: read_frame(source, run.run_id) for run in several}


@cache
def recorded_runs() -> dict[str, pd.DataFrame]:
    """The recorded runs of more than one format, by name, the headline first."""
    runs = sorted(bundled_runs().runs(), key=lambda run: (run.name != HEADLINE_RUN, run.name))
    return {run.name: frame for run, frame in _with_several_formats(bundled_runs(), runs).items()}


def headline(runs: dict[str, pd.DataFrame]) -> Finding | None:
    if HEADLINE_RUN in runs and (comparison := FormatComparison(runs[HEADLINE_RUN])).has_gap:
        return Finding(
            "the wording changes the score",
            comparison.sentence,
            runs[HEADLINE_RUN],
            comparison,
        )
    if LENGTH_RUN in runs:
        return Finding(
            "the kind of update decides what a model can follow",
            tier_sentence(runs[LENGTH_RUN]),
            runs[LENGTH_RUN],
        )
    return None


def tier_sentence(frame: pd.DataFrame) -> str:
    cells = accuracy_by(frame, ["tier"]).dropna(subset="accuracy").set_index("tier")
    scores = [
        f"{cell['accuracy']:.0%} on {tier} ({cell['right']:,}/{cell['scored']:,})"
        for tier in TIERS
        if (cell := cells.to_dict("index").get(tier))
    ]
    return (
        f"Over all its trials here, it scores {', '.join(scores)}." if scores else "None of its trials could be scored."
    )


def describe_problems(frame: pd.DataFrame) -> str:
    def span(column: str) -> str:
        low, high = frame[column].min(), frame[column].max()
        return f"{low:,}" if low == high else f"{low:,} to {high:,}"

    tiers = ", ".join(tier for tier in TIERS if (frame["tier"] == tier).any())
    return (
        f"{frame['problem_id'].nunique():,} problems; {tiers}; {span('variables')} variables; "
        f"length {span('length')}; {', '.join(frame['mode'].unique())} mode"
    )


def format_studies(results: Results) -> dict[str, pd.DataFrame]:
    """Sets of trials in which one model met several formats: single runs, and each of the user's models overall."""
    studies = {}
    if RECORDED in results.sources:
        studies = {f"Recorded: {name} ({frame['setup'].iloc[0]})": frame for name, frame in recorded_runs().items()}
    if not (store := results.sources.get(YOURS)):
        return studies
    recent = [run for run, size in store.runs().items() if size > 1][:RECENT_RUNS]
    by_run = _with_several_formats(store, recent)
    studies |= {f"{run.origin.capitalize()}: {run.name} ({run.run_id[:6]})": frame for run, frame in by_run.items()}
    frame = results.frame()
    for setup, trials in frame[(frame["origin"] == YOURS) & ~frame["ad_hoc"]].groupby("setup"):
        # Only problems that every format met are compared, so a format that was barely tried would empty the table.
        sizes = trials.groupby("format")["format"].transform("size")
        trials = trials[sizes >= sizes.max() / 2]
        is_one_run = any(trials["trial_id"].isin(run["trial_id"]).all() for run in by_run.values())
        if trials["format"].nunique() > 1 and not is_one_run:
            studies[f"Yours: all runs of {setup}"] = trials
    return studies


def comparable(studies: dict[str, pd.DataFrame]) -> dict[str, FormatComparison]:
    """One comparison for each family, since those are never pooled."""
    comparisons = {}
    for label, trials in studies.items():
        conditions = trials["family"]
        for condition, part in trials.groupby(conditions):
            with suppress(WorkbenchError):
                comparisons[label if conditions.nunique() == 1 else f"{label}, {condition}"] = FormatComparison(part)
    return comparisons
