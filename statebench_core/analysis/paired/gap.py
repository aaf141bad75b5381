"""The gap between two ways of answering the same questions: its counts, its interval, its verdict and its sentence.

Every comparison in the workbench is a `Gap`, so no page, command or table works one out for itself.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from statebench_core.analysis.accuracy import MANY_SPOILED
from statebench_core.analysis.paired.betting import Flips
from statebench_core.analysis.statistics import (
    SIGNIFICANCE,
    gap_interval,
    holm_factors,
    p_text,
    points,
    problems_needed,
    sign_flip_p,
    with_unit,
)
from statebench_core.scoring.score import SCORED_OUTCOMES, UNSCORED_OUTCOMES

BETTER, WORSE, UNCLEAR = "better", "worse", "could be luck"
ALL_RIGHT, ALL_WRONG = "always right", "always wrong"
EXPLAINED, PENDING = "has another cause", "not finished"


class _Trouble(NamedTuple):
    wording: str
    """What follows a count, as in `3 of 24 replies were cut off`."""
    cause: str


# The outcomes that say nothing about whether the model kept track.
TROUBLES = {
    "cut-off": _Trouble("replies were cut off", "replies that were cut off, at the output cap or in a loop"),
    "refused": _Trouble("replies were refusals", "refusals"),
    "unparsed": _Trouble("replies had no readable answer", "replies with no readable answer"),
    "too-long": _Trouble("prompts were too long for the model", "prompts that were too long"),
    "error": _Trouble("calls failed", "calls that failed"),
}
# With no gap in sight, troubles are the verdict once this share of one side's replies is missing, or many are spoiled.
_MANY_MISSING = 0.1


class Pair(NamedTuple):
    """The outcomes of one question on the two sides."""

    problem_id: str
    outcome: str
    reference_outcome: str


@dataclass(frozen=True)
class Side:
    name: str
    right: int
    """Of the questions that were scored on both sides."""
    outcomes: Mapping[str, int]
    """Of all the questions that both sides were asked."""

    @property
    def troubles(self) -> list[str]:
        asked = sum(self.outcomes.values())
        return [
            f"{self.outcomes[outcome]:,} of {asked:,} {trouble.wording}"
            for outcome, trouble in TROUBLES.items()
            if self.outcomes.get(outcome)
        ]


@dataclass(frozen=True, eq=False)
class Gap:
    """`estimate` is the accuracy of `side` minus that of `reference`."""

    side: Side
    reference: Side
    flips: Flips
    by_problem: pd.DataFrame
    """Each problem's summed difference, and its number of pairs."""
    troubles_net: Mapping[str, int]
    """For each scored trouble, how much of `flips.better - flips.worse` comes from replies that ended in it."""
    is_sequential: bool = False
    """Its test stays valid wherever it is stopped. That takes one pair for each problem."""
    level: float = SIGNIFICANCE
    factor: float = 1.0
    """The correction for being one of several comparisons."""
    is_pending: bool = False
    """More replies are to come. A test of fixed size that is read half-way finds gaps that are not there."""
    unit: str = "problems"

    @classmethod
    def of(cls, side: str, reference: str, pairs: "Sequence[Pair] | pd.DataFrame") -> "Gap":
        """A table of pairs has the fields of `Pair` as its columns."""
        asked = pd.DataFrame(pairs, columns=Pair._fields)
        own, other = asked["outcome"], asked["reference_outcome"]
        is_scored = (own.isin(SCORED_OUTCOMES) & other.isin(SCORED_OUTCOMES)).to_numpy()
        own_right, other_right = ((each == "correct").to_numpy() & is_scored for each in (own, other))
        difference = own_right.astype(int) - other_right
        by_problem = pd.Series(difference[is_scored]).groupby(asked["problem_id"].to_numpy()[is_scored])
        net = Counter(other[difference > 0])
        net.subtract(own[difference < 0])
        return cls(
            Side(side, int(own_right.sum()), Counter(own)),
            Side(reference, int(other_right.sum()), Counter(other)),
            Flips(*np.bincount(difference[is_scored] + 1, minlength=3).tolist()),
            by_problem.agg(["sum", "size"]),
            {outcome: count for outcome, count in net.items() if outcome in TROUBLES},
        )

    @property
    def mirrored(self) -> "Gap":
        """The same comparison, seen from the other side."""
        return replace(
            self,
            side=self.reference,
            reference=self.side,
            flips=self.flips.mirrored,
            by_problem=self.by_problem.assign(sum=-self.by_problem["sum"]),
            troubles_net={outcome: -count for outcome, count in self.troubles_net.items()},
        )

    @property
    def pairs(self) -> int:
        return int(sum(self.flips))

    @property
    def estimate(self) -> float:
        return self.flips.gap

    def accuracy(self, side: Side) -> float:
        return side.right / self.pairs if self.pairs else math.nan

    @cached_property
    def uncorrected_p(self) -> float:
        return sign_flip_p(self.by_problem["sum"])

    @property
    def p(self) -> float:
        """A sequential test has none."""
        return math.nan if self.is_sequential else min(1.0, self.uncorrected_p * self.factor)

    @cached_property
    def interval(self) -> tuple[float, float]:
        if not self.pairs:
            return -1.0, 1.0
        if self.is_sequential:
            return self.flips.interval(self.level / self.factor / 2)
        return gap_interval(self.by_problem["sum"], self.by_problem["size"], self.level / self.factor)

    @property
    def is_clear(self) -> bool:
        """Whether luck is ruled out, which is when the interval leaves out zero."""
        if self.is_sequential:
            each_end = self.level / self.factor / 2
            return self.flips.is_above(0, each_end) or self.flips.is_below(0, each_end)
        return not self.is_pending and self.p < self.level

    @cached_property
    def cause(self) -> str:
        """The trouble that could explain the gap, or hide one. Empty if there is none."""
        sides, lead = (self.side, self.reference), self.side.right - self.reference.right
        asked = sum(self.side.outcomes.values())
        missing = Counter({each: sum(side.outcomes.get(each, 0) for side in sides) for each in UNSCORED_OUTCOMES})
        if self.is_clear:
            suspects = missing + Counter({each: net * int(np.sign(lead)) for each, net in self.troubles_net.items()})
            return suspects.most_common(1)[0][0] if suspects.total() >= abs(lead) / 2 else ""
        worst = Counter({each: max(side.outcomes.get(each, 0) for side in sides) for each in TROUBLES})
        is_spoiled = (worst - missing).total() >= MANY_SPOILED * asked or missing.total() >= _MANY_MISSING * asked
        return worst.most_common(1)[0][0] if asked and is_spoiled else ""

    @property
    def verdict(self) -> str:
        if self.cause:
            return EXPLAINED
        if self.is_clear:
            return BETTER if self.estimate > 0 else WORSE
        if self.is_pending or not self.pairs:
            return PENDING
        if self.side.right == self.reference.right and self.side.right in (0, self.pairs):
            return ALL_RIGHT if self.side.right else ALL_WRONG
        return UNCLEAR

    @property
    def is_shown(self) -> bool:
        """Whether one side is shown to keep track better than the other."""
        return self.verdict in (BETTER, WORSE)

    @property
    def ranked(self) -> tuple[Side, Side]:
        """The side with more right answers first."""
        return (self.reference, self.side) if self.reference.right >= self.side.right else (self.side, self.reference)

    @property
    def counts(self) -> str:
        if not self.pairs:
            return f"Nothing has been answered for both {self.side.name} and {self.reference.name}."
        first, second = self.ranked
        return (
            f"On the same {self.unit}, {first.right:,} of {self.pairs:,} {'was' if first.right == 1 else 'were'} right "
            f"for {first.name}, and {second.right:,} of {self.pairs:,} for {second.name}."
        )

    @property
    def conclusion(self) -> str:
        """Whether the difference could be luck, for a reader who knows no statistics."""
        if self.cause and self.is_clear:
            return f"That difference can be put down to {TROUBLES[self.cause].cause}, and not to losing track."
        if self.cause:
            return f"That says little, because of {TROUBLES[self.cause].cause}."
        is_tie = self.side.right == self.reference.right
        return {
            BETTER: "That difference is too large to be luck.",
            WORSE: "That difference is too large to be luck.",
            UNCLEAR: "That is a tie, which does not rule out a difference."
            if is_tie
            else "That difference could be luck.",
            ALL_RIGHT: f"Both were always right, so these {self.unit} are too easy to tell them apart.",
            ALL_WRONG: f"Both were always wrong, so these {self.unit} are too hard to tell them apart.",
            PENDING: "It is too early to say whether that could be luck.",
        }[self.verdict]

    @property
    def troubles(self) -> str:
        """Empty if every reply on both sides was simply right or wrong."""
        troubled = (side for side in (self.side, self.reference) if side.troubles)
        return " ".join(f"For {side.name}, {' and '.join(side.troubles)}." for side in troubled)

    @property
    def headline(self) -> str:
        return " ".join(filter(None, [self.counts, self.conclusion, self.troubles]))

    @property
    def test(self) -> str:
        if self.is_sequential:
            test = "a test that holds wherever it stops"
            return f"{test}, corrected for {self.factor:g} comparisons" if self.factor > 1 else test
        test = "exact McNemar test" if self.pairs == len(self.by_problem) else "exact sign-flip test by problem"
        return f"{test} with Holm's correction, {p_text(self.p)}" if self.factor > 1 else f"{test}, {p_text(self.p)}"

    @property
    def detail(self) -> str:
        """What goes under the headline. It is empty where a test would mislead."""
        if self.verdict in (PENDING, EXPLAINED):
            return ""
        low, high = map(points, self.interval)
        text = (
            f"{self.side.name} minus {self.reference.name} is {with_unit(points(self.estimate))} "
            f"({1 - self.level:.0%} interval {low} to {high}; {self.test})."
        )
        if self.is_sequential and self.is_clear:
            text += " Stopping early, once a gap is clear, tends to overstate it. The interval allows for that."
        return f"In accuracy, {text}"

    @property
    def shortfall(self) -> str:
        """For set gaps, since the observed one is noisy. Empty unless more problems could settle the question."""
        if self.verdict != UNCLEAR:
            return ""
        disagreement = (self.flips.better + self.flips.worse) / self.pairs
        wide, narrow = (problems_needed(gap, disagreement) for gap in (0.2, 0.1))
        return (
            f"An 80% chance of detecting a true gap in one pair takes about {wide:,} problems for 20 points, "
            f"and {narrow:,} for 10."
        )

    @property
    def sentence(self) -> str:
        return f"{self.headline} {self.detail}".strip()


def corrected(gaps: Sequence[Gap]) -> list[Gap]:
    """With Holm's correction for their number."""
    factors = holm_factors([gap.uncorrected_p for gap in gaps]) if gaps else []
    return [replace(gap, factor=factor) for gap, factor in zip(gaps, factors, strict=True)]


def widest(gaps: Sequence[Gap]) -> Gap:
    """Of the clear gaps, if there are any."""
    return max(gaps, key=lambda gap: (gap.is_shown, gap.is_clear, abs(gap.side.right - gap.reference.right)))


_COUNTED = {
    "cut_off": "cut-off",
    "refused": "refused",
    "unparsed": "unparsed",
    "too_long": "too-long",
    "errors": "error",
}


def gap_table(gaps: Sequence[Gap], heading: str) -> pd.DataFrame:
    """A row for the reference that the gaps share, and then one for each side. `heading` is the first column's."""

    def row(gap: Gap, side: Side, figures: tuple[float, ...], verdict: str, cause: str) -> list[object]:
        troubles = (side.outcomes.get(outcome, 0) for outcome in _COUNTED.values())
        return [side.name, gap.accuracy(side), *figures, side.right, gap.pairs, *troubles, verdict, cause]

    fullest = max(gaps, key=lambda gap: gap.pairs)
    rows = [row(fullest, fullest.reference, (0.0, math.nan, math.nan, math.nan), "", "")]
    rows += [row(gap, gap.side, (gap.estimate, *gap.interval, gap.p), gap.verdict, gap.cause) for gap in gaps]
    columns = [heading, "accuracy", "gap", "low", "high", "p", "right", "scored", *_COUNTED, "verdict", "cause"]
    return pd.DataFrame(rows, columns=columns)


def worded_gaps(table: pd.DataFrame) -> pd.DataFrame:
    """A `gap_table` for people to read. A kind of trouble that never came up is left out."""
    is_compared = table["verdict"] != ""
    shown = table.iloc[:, :1].assign(
        right=table["right"].map("{:,} of ".format) + table["scored"].map("{:,}".format),
        gap=table["gap"].map(points).where(is_compared & table["gap"].notna(), "–"),
        interval=(table["low"].map(points) + " to " + table["high"].map(points)).where(is_compared, "–"),
        verdict=table["verdict"].where(is_compared, "the reference"),
    )
    troubles = [name for name in _COUNTED if table[name].any()]
    return shown.join(table[troubles].rename(columns=lambda name: name.replace("_", " ")))
