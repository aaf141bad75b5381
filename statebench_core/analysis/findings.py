"""What the recorded runs and the user's own have to say."""

from dataclasses import dataclass
from functools import cache

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.results import read_frame
from statebench_core.formats.format import FINGERPRINT_DIGITS
from statebench_core.problems.tiers import TIERS
from statebench_core.store.columns import TABLE_COLUMNS
from statebench_core.store.recorded import bundled_runs
from statebench_core.store.trial import Run

HEADLINE_RUN = "headline"
LENGTH_RUN = "length-135m"
_FORMAT_COLUMNS = [column for column in TABLE_COLUMNS if column.name in ("trial_id", "format_id")]


@dataclass(frozen=True)
class Finding:
    """`comparison` is the format gap if it held up; if None, the finding is the fall across tiers."""

    title: str
    sentence: str
    trials: pd.DataFrame
    comparison: FormatComparison | None = None


def _has_several_formats(run: Run) -> bool:
    return bundled_runs().table(_FORMAT_COLUMNS, run.run_id)["format_id"].str[:FINGERPRINT_DIGITS].nunique() > 1


@cache
def recorded_runs() -> dict[str, pd.DataFrame]:
    """The recorded runs of more than one format, by name, the headline first."""
    runs = sorted(bundled_runs().runs(), key=lambda run: (run.name != HEADLINE_RUN, run.name))
    return {run.name: read_frame(bundled_runs(), run.run_id) for run in runs if _has_several_formats(run)}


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
