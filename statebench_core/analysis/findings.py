"""What the recorded runs and the user's own have to say."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.comparison import FormatComparison
from statebench_core.analysis.curves import condition_labels
from statebench_core.analysis.frame import OWN, RECORDED, Results
from statebench_core.errors import WorkbenchError
from statebench_core.problems.tiers import TIERS

HEADLINE_RUN = "headline"
LENGTH_RUN = "length-135m"


@dataclass(frozen=True)
class Finding:
    """`comparison` is the format gap if it held up; if None, the finding is the fall across tiers."""

    title: str
    sentence: str
    trials: pd.DataFrame
    comparison: FormatComparison | None = None


@cache
def recorded_runs() -> dict[str, pd.DataFrame]:
    """The recorded runs of more than one format, by name, the headline first."""
    results = Results(None)
    several = results.frame().groupby("model")["format"].nunique().loc[lambda counts: counts > 1].index
    runs = sorted(
        (run for run in results.runs() if any(model in run.command for model in several)),
        key=lambda run: (run.name != HEADLINE_RUN, run.name),
    )
    frames = {run.name: results.run_frame(run.run_id, RECORDED) for run in runs}
    return {name: frame for name, frame in frames.items() if frame["format"].nunique() > 1}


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
    """Sets of trials in which one model met several formats: each recorded run, and each model of the user's."""
    studies = {}
    if RECORDED in results.sources:
        studies = {f"Recorded: {name} ({frame['setup'].iloc[0]})": frame for name, frame in recorded_runs().items()}
    frame = results.frame()
    for setup, trials in frame[(frame["origin"] == OWN) & ~frame["ad_hoc"]].groupby("setup"):
        if trials["format"].nunique() > 1:
            studies[f"Yours: {setup}"] = trials
    return studies


def comparable(studies: dict[str, pd.DataFrame]) -> dict[str, FormatComparison]:
    """One comparison for each filler setting and strictness, since those are never pooled."""
    comparisons = {}
    for label, trials in studies.items():
        conditions = condition_labels(trials)
        for condition, part in trials.groupby(conditions):
            with suppress(WorkbenchError):
                comparisons[label if conditions.nunique() == 1 else f"{label}, {condition}"] = FormatComparison(part)
    return comparisons
