"""What a result was computed from, for results that are saved and read elsewhere."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from statebench_core.analysis.accuracy import counts_text
from statebench_core.analysis.curves import POINT, pooling_note
from statebench_core.models.judging import is_another
from statebench_core.problems.tiers import TIERS
from statebench_core.store.run import Run

# By the heading that each gets in a saved table.
_SOURCES = {
    "model": "setup",
    "mode": "mode",
    "tier": "tier",
    "format": "format",
    "variables": "variables",
    "length": "length",
    "condition": "family",
}
_MOST_NAMED = 12


def _listed(values: Iterable[object]) -> str:
    return "; ".join(map(str, sorted(set(values))))  # type: ignore[type-var]


def _named(noun: str, values: "pd.Series[str]") -> str:
    names = sorted(values.unique())
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return f"{noun}{'s' if len(names) > 1 else ''}: {'; '.join(names[:_MOST_NAMED])}{more}."


def describe_problems(frame: pd.DataFrame) -> str:
    def span(column: str) -> str:
        low, high = frame[column].min(), frame[column].max()
        return f"{low:,}" if low == high else f"{low:,} to {high:,}"

    tiers = ", ".join(tier for tier in TIERS if (frame["tier"] == tier).any())
    return (
        f"{frame['problem_id'].nunique():,} problems; {tiers}; {span('variables')} variables; "
        f"length {span('length')}; {', '.join(frame['mode'].unique())} mode"
    )


def describe_trials(trials: pd.DataFrame) -> str:
    named = [_named(noun.capitalize(), trials[_SOURCES[noun]]) for noun in ("model", "format", "condition")]
    answered = trials.reindex(columns=["model", "answered_by"]).dropna().drop_duplicates().to_numpy()
    if others := [name for model, name in answered if is_another(model, name)]:
        named.append(f"The server says that these answered: {'; '.join(others[:_MOST_NAMED])}.")
    pooling = pooling_note(trials) if set(POINT) <= set(trials) else ""
    return f"{' '.join(named)} {describe_problems(trials)}. {counts_text(trials)}. {pooling}".strip()


class Sources(NamedTuple):
    """The trials behind a result, and their run if they are of one. Whatever is saved prints them."""

    trials: pd.DataFrame
    run: Run | None = None
    caveat: str = ""

    @property
    def models(self) -> list[str]:
        return list(self.trials["setup"].unique())

    @property
    def caption(self) -> str:
        run = f"Run: {self.run.name} ({self.run.run_id[:8]})." if self.run else ""
        return " ".join(filter(None, [describe_trials(self.trials) if len(self.trials) else "", run, self.caveat]))

    def beside(self, numbers: pd.DataFrame) -> pd.DataFrame:
        named = with_provenance(numbers, self.trials)
        return named.assign(run=self.run.name, caveat=self.caveat) if self.run else named


def with_provenance(numbers: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Each row first names all that it pools. A row's trials are those that agree with it on the columns they share."""
    labels = trials[list(_SOURCES.values())].set_axis(list(_SOURCES), axis=1)
    added = [heading for heading in _SOURCES if heading not in numbers]
    if not added:
        return numbers
    labels = labels.assign(**{column: trials[column] for column in POINT if column in trials})
    if keys := [column for column in labels.columns if column in numbers]:
        pooled = labels.drop_duplicates().groupby(keys)[added].agg(_listed)
        named = numbers.join(pooled, on=keys)
    else:
        named = numbers.assign(**{heading: _listed(labels[heading]) for heading in added})
    return named[[*added, *numbers.columns]]
