"""Paired comparisons: of two models, or of one model across formats."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.statistics import (
    SIGNIFICANCE,
    Spread,
    gap_interval,
    holm,
    p_text,
    problems_needed,
    sign_flip_p,
    spread_test,
)
from statebench_core.errors import WorkbenchError
from statebench_core.problems.tiers import TIERS

_PAIRING = ("problem_id", "tier", "family", "repeat")


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    pairs: int
    problems: int
    first_right: int
    second_right: int
    only_first: int
    only_second: int
    low: float
    high: float
    p: float

    @property
    def gap(self) -> float:
        return (self.first_right - self.second_right) / self.pairs

    @property
    def test(self) -> str:
        return "exact McNemar" if self.pairs == self.problems else "exact sign-flip test by problem"

    @property
    def scores(self) -> str:
        def score(right: int) -> str:
            return f"{right / self.pairs:.0%} ({right:,}/{self.pairs:,})"

        return f"{score(self.first_right)} for {self.first} against {score(self.second_right)} for {self.second}"

    @property
    def shortfall(self) -> str:
        """For set gaps. The observed one is noisy, and too large if the pair was picked as the widest."""
        disagreement = (self.only_first + self.only_second) / self.pairs
        wide, narrow = (problems_needed(gap, disagreement) for gap in (0.2, 0.1))
        return (
            f"An 80% chance of detecting a true gap in one pair takes about {wide:,} problems for 20 points, "
            f"and {narrow:,} for 10."
        )

    @property
    def sentence(self) -> str:
        gap = (
            f"{self.gap * 100:.0f} points (95% interval {self.low * 100:.0f} to {self.high * 100:.0f}; {self.test},"
            f" {p_text(self.p)})"
        )
        if self.p < SIGNIFICANCE:
            return f"On the same problems, accuracy is {self.scores}: a gap of {gap}."
        return f"There is no evidence of a gap: {self.scores}, a difference of {gap}. {self.shortfall}"


def _side_by_side(frame: pd.DataFrame, by: str, value: str = "correct") -> pd.DataFrame:
    """A column for each label of `by`, on only the questions that all of them completed."""
    keys = [*_PAIRING, *(["format"] if by == "setup" else [])]
    scored = frame[frame["scored"]].drop_duplicates([*keys, by])
    table = scored.pivot(index=keys, columns=by, values=value).reindex(columns=frame[by].unique()).dropna()
    if table.empty or table.shape[1] < 2:
        what = "models" if by == "setup" else "formats"
        raise WorkbenchError(
            f"Nothing to compare yet. Run two or more {what} on the same problems, with the same seed."
        )
    return table


def _pair(table: pd.DataFrame, first: str, second: str) -> Pair:
    difference = (table[first] - table[second]).astype(int)
    clusters = difference.groupby("problem_id").agg(["sum", "size"])
    rights = int(table[first].sum()), int(table[second].sum())
    flips = int((difference > 0).sum()), int((difference < 0).sum())
    interval = gap_interval(clusters["sum"], clusters["size"])
    return Pair(first, second, len(table), len(clusters), *rights, *flips, *interval, sign_flip_p(clusters["sum"]))


def compare_models(frame: pd.DataFrame, first: str, second: str) -> Pair:
    """`first` and `second` are labels from the `setup` column. The pair has the better one first."""
    table = _side_by_side(frame[frame["setup"].isin([first, second])], "setup")
    return _pair(table, *sorted([first, second], key=lambda name: -table[name].sum()))


class FormatComparison:
    """One model, in one mode and with one set of settings, across formats."""

    def __init__(self, frame: pd.DataFrame) -> None:
        if frame["setup"].nunique() > 1:
            raise WorkbenchError(f"These trials mix {', '.join(frame['setup'].unique())}. Compare formats for one.")
        self.attempted = frame
        self._correct = _side_by_side(frame, "format")
        self._trial_ids = _side_by_side(frame, "format", "trial_id")
        self.setup = str(frame["setup"].iloc[0])
        self.formats: list[str] = (
            self._correct.sum().sort_index().sort_values(ascending=False, kind="stable").index.tolist()
        )

    def __len__(self) -> int:
        return len(self._correct)

    @property
    def tiers(self) -> list[str]:
        """Those with a problem that every format completed."""
        return [tier for tier in TIERS if tier in self._correct.index.get_level_values("tier")]

    def in_tier(self, tier: str) -> "FormatComparison":
        return FormatComparison(self.attempted[self.attempted["tier"] == tier])

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        paired = self.attempted[self.attempted["trial_id"].isin(self._trial_ids.to_numpy().ravel())]
        cells = accuracy_by(paired, ["format"]).set_index("format")
        failures = accuracy_by(self.attempted, ["format"]).set_index("format")[["attempted", "too_long", "errors"]]
        return cells.assign(**failures).loc[self.formats].reset_index()

    @cached_property
    def pairs(self) -> list[tuple[Pair, float]]:
        """Every pair, the better format first, with its Holm-adjusted p."""
        pairs = [_pair(self._correct, *names) for names in combinations(self.formats, 2)]
        return list(zip(pairs, holm([pair.p for pair in pairs]), strict=True))

    @cached_property
    def spread(self) -> Spread:
        return spread_test(self._correct.groupby("problem_id").sum(), len(self))

    @property
    def widest(self) -> tuple[Pair, float]:
        return self.pairs[len(self.formats) - 2]

    @property
    def has_gap(self) -> bool:
        return (self.widest[0].p if len(self.formats) == 2 else self.spread.p) < SIGNIFICANCE

    @property
    def sentence(self) -> str:
        pair, _ = self.widest
        if len(self.formats) == 2:
            return pair.sentence
        # The best and worst were picked after the fact, so it is the spread that is tested, not their pair.
        spread = (
            f"{self.spread.observed * 100:.0f} points, where chance alone gives about "
            f"{self.spread.by_chance * 100:.0f} (permutation test, {p_text(self.spread.p)})"
        )
        if self.has_gap:
            return f"Format matters: on the same problems, accuracy is {pair.scores}, a spread of {spread}."
        return f"There is no evidence of a gap: accuracy is {pair.scores}, a spread of {spread}. {pair.shortfall}"

    def flips(self, formats: list[str]) -> list[dict[str, str]]:
        """Trial ids by format, for each problem that is right in one of `formats` and wrong in another."""
        flipped = self._correct[formats].nunique(axis=1) > 1
        return self._ids(self._trial_ids.loc[flipped, formats])

    def flip_sentence(self, formats: list[str]) -> str:
        if len(formats) > 2:
            return "right in one format, wrong in another"
        pair = _pair(self._correct, *formats)
        return f"{pair.only_first:,} right only as {pair.first}, {pair.only_second:,} only as {pair.second}"

    def problems(self, formats: list[str]) -> list[dict[str, str]]:
        return self._ids(self._trial_ids[formats])

    @staticmethod
    def _ids(table: pd.DataFrame) -> list[dict[str, str]]:
        return [dict(zip(table.columns, row, strict=True)) for row in table.itertuples(index=False, name=None)]

    def pair_table(self) -> pd.DataFrame:
        rows = [
            (
                pair.first,
                pair.second,
                f"{pair.only_first}–{pair.only_second}",
                pair.gap,
                pair.low,
                pair.high,
                pair.p,
                adjusted,
            )
            for pair, adjusted in self.pairs
        ]
        return pd.DataFrame(rows, columns=["better", "worse", "flips", "gap", "low", "high", "p", "p (Holm)"])

    def __repr__(self) -> str:
        return f"{self.setup}: {self.sentence}"
