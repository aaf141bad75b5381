"""A test of a paired gap that stays valid wherever it is stopped (after Waudby-Smith and Ramdas 2024).

To test a gap, bet that each next pair's difference will be above it. If the gap is true the bet is fair, so the chance
that the winnings ever reach 1/level is at most the level. The interval holds the gaps that no bet has refuted.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# The money is split evenly among these stakes. Small ones win slowly on noisy pairs; large ones, quickly on clean ones.
_STAKES = np.array([0.16, 0.24, 0.45, 0.8])


class Flips(NamedTuple):
    """How many pairs got worse, stayed the same, and got better."""

    worse: float
    same: float
    better: float

    @classmethod
    def of(cls, differences: Sequence[int]) -> "Flips":
        return cls(*map(differences.count, (-1, 0, 1)))

    @property
    def gap(self) -> float:
        return (self.better - self.worse) / sum(self) if sum(self) else math.nan

    @property
    def mirrored(self) -> "Flips":
        return Flips(self.better, self.same, self.worse)

    def is_above(self, gap: float, level: float) -> bool:
        growth = np.log1p(np.outer(_STAKES, (np.array([-1, 0, 1]) - gap) / (1 + gap))) @ self
        return bool(np.logaddexp.reduce(growth) >= math.log(len(_STAKES) / level))

    def is_below(self, gap: float, level: float) -> bool:
        return self.mirrored.is_above(-gap, level)

    def interval(self, level: float) -> tuple[float, float]:
        """`level` is that of each end."""
        return self._lowest(level), -self.mirrored._lowest(level)

    def _lowest(self, level: float) -> float:
        low, high = -1.0, 1.0
        for _ in range(40):
            middle = (low + high) / 2
            low, high = (middle, high) if self.is_above(middle, level) else (low, middle)
        return low
