"""Two ways of answering the same questions, and whether they differ."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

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


@dataclass(frozen=True, eq=False)
class Pair:
    first: str
    second: str
    pairs: int
    first_right: int
    second_right: int
    only_first: int
    only_second: int
    by_problem: pd.DataFrame
    """Each problem's summed difference, and its number of pairs."""
    factor: float = 1.0
    """Holm's, where this is one pair of several."""

    @classmethod
    def of(cls, correct: pd.DataFrame, first: str, second: str) -> "Pair":
        """`correct` has a column for each side, and a row for each question."""
        both = correct[[first, second]].dropna()
        difference = (both[first] - both[second]).astype(int)
        rights = int(both[first].sum()), int(both[second].sum())
        flips = int((difference > 0).sum()), int((difference < 0).sum())
        return cls(first, second, len(both), *rights, *flips, difference.groupby("problem_id").agg(["sum", "size"]))

    @property
    def gap(self) -> float:
        return (self.first_right - self.second_right) / self.pairs

    @cached_property
    def uncorrected_p(self) -> float:
        return sign_flip_p(self.by_problem["sum"])

    @property
    def p(self) -> float:
        return min(1.0, self.uncorrected_p * self.factor)

    @cached_property
    def interval(self) -> tuple[float, float]:
        return gap_interval(self.by_problem["sum"], self.by_problem["size"], SIGNIFICANCE / self.factor)

    @property
    def test(self) -> str:
        test = "exact McNemar" if self.pairs == len(self.by_problem) else "exact sign-flip test by problem"
        return f"{test} with Holm's correction" if self.factor > 1 else test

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
    def verdict(self) -> str:
        low, high = map(points, self.interval)
        gap = f"{with_unit(points(self.gap))} (95% interval {low} to {high}; {self.test}, {p_text(self.p)})"
        if self.p < SIGNIFICANCE:
            return f"On the same problems, accuracy is {self.scores}: a gap of {gap}."
        return f"There is no evidence of a gap: {self.scores}, a difference of {gap}."

    @property
    def sentence(self) -> str:
        return self.verdict if self.p < SIGNIFICANCE else f"{self.verdict} {self.shortfall}"


def corrected(pairs: list[Pair]) -> list[Pair]:
    factors = holm_factors([pair.uncorrected_p for pair in pairs])
    return [replace(pair, factor=factor) for pair, factor in zip(pairs, factors, strict=True)]
