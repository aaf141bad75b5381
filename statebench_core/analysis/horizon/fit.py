"""The horizon of one curve: a posterior over logistic curves in log length, computed on a grid.

The model is a psychometric function with lapses, as in adaptive threshold testing. Each curve is placed by the length
at which it is halfway from 100% to chance, so that the horizon is one axis of the grid.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from statebench_core.analysis.statistics import Floats

FOUND, BELOW, BEYOND, TOO_FEW = "found", "below", "beyond", "too few"
FEWEST_PROBLEMS = 4

_POINTS = (0.025, 0.5, 0.975)
_STEPS_PER_OCTAVE = 8
# The prior is flat in log length, from this far under the shortest length tested to this far over the longest.
_MARGIN = 3 * _STEPS_PER_OCTAVE
_REACH = 21 * _STEPS_PER_OCTAVE + _MARGIN
# Each with its prior weight. A slope is in log-odds an octave; the others are shares of the way from chance to 100%.
_SLOPES = {0.35: 1, 0.6: 3, 1: 4, 1.6: 3, 2.5: 2.5, 4: 1.5, 8: 0.7, 30: 0.7}
_CEILINGS = {0.995: 6, 0.95: 4, 0.88: 2, 0.78: 0.7, 0.65: 0.3}
_FLOORS = {0.005: 10, 0.12: 2, 0.3: 0.5}
_SHAPES = np.array(list(product(_SLOPES, _CEILINGS, _FLOORS)))
_LOG_PRIOR = np.log(np.prod(list(product(_SLOPES.values(), _CEILINGS.values(), _FLOORS.values())), axis=1))


class Tally(NamedTuple):
    """The scored problems at one length. A problem that was asked several times counts once, by its mean."""

    length: int
    problems: float
    """Where problems are not independent, as many independent ones as would tell the same."""
    right: float
    chance: float


@dataclass(frozen=True)
class Estimate:
    """None stands for whatever lies outside the lengths that were tested."""

    status: str
    horizon: int | None = None
    low: int | None = None
    high: int | None = None


def _step(length: float) -> int:
    return round(math.log2(max(1, length)) * _STEPS_PER_OCTAVE)


@lru_cache(maxsize=16)
def _curves(chance: float, target: float | None) -> tuple[Floats, Floats, Floats]:
    """Accuracy, its log and its complement's log: a row for each distance to the horizon, a column for each shape."""
    slope, ceiling, floor = _SHAPES.T
    level = 0.5 if target is None else max(0.02, (target - chance) / (1 - chance))
    # Every shape must pass through the level, so its ceiling and floor close in as the level nears them.
    ceiling, floor = 1 - (1 - ceiling) * min(1, 2 * (1 - level)), floor * min(1, 2 * level)
    octaves_to_go = (np.arange(-_REACH, _REACH)[:, None] + 0.5) / _STEPS_PER_OCTAVE
    odds = (level - floor) / (ceiling - level) * np.exp(np.clip(slope * octaves_to_go, -50, 50))
    accuracy = chance + (1 - chance) * (floor + (ceiling - floor) * odds / (1 + odds))
    return accuracy, np.log(accuracy), np.log1p(-accuracy)


def _entropy(share: Floats) -> Floats:
    return -share * np.log(share) - (1 - share) * np.log1p(-share)


class Fit:
    """It depends on the tallies alone, so a search and the scorecard agree about the same trials."""

    def __init__(self, tallies: Iterable[Tally], target: float | None = None) -> None:
        """There must be at least one. `target` is the accuracy at the horizon, in place of halfway to chance."""
        self._target = target
        self.tallies = sorted(tallies)
        self.shortest, self.longest = self.tallies[0].length, self.tallies[-1].length
        self.problems = sum(tally.problems for tally in self.tallies)
        self.chance = sum(tally.chance * tally.problems for tally in self.tallies) / self.problems
        self._first, self._end = _step(self.shortest) - _MARGIN, _step(self.longest) + _MARGIN
        log_weights = np.tile(_LOG_PRIOR, (self._end - self._first, 1))
        for length, problems, right, chance in self.tallies:
            _, log_right, log_wrong = self._at(length, chance)
            log_weights += right * log_right + (problems - right) * log_wrong
        weights = np.exp(np.maximum(log_weights - log_weights.max(), -300))
        self._weights: Floats = weights / weights.sum()
        self._of_horizons: Floats = self._weights.sum(axis=1)

    def _at(self, length: float, chance: float) -> list[Floats]:
        offset = _REACH - _step(length)
        # With a single value to choose from, chance is 100%, and no curve could be told from another.
        return [
            table[offset + self._first : offset + self._end]
            for table in _curves(min(round(chance, 2), 0.99), self._target)
        ]

    @cached_property
    def quantiles(self) -> list[float]:
        """The horizon's 2.5%, 50% and 97.5% points, which may lie outside the lengths tested."""
        edges = np.arange(self._first, self._end + 1) / _STEPS_PER_OCTAVE
        points = np.interp(_POINTS, np.append(0, self._of_horizons.cumsum()), edges)
        return [float(2**point) for point in points]

    @cached_property
    def estimate(self) -> Estimate:
        lowest, middle, highest = self.quantiles
        low = min(math.floor(lowest), self.longest) if lowest >= self.shortest else None
        high = max(math.ceil(highest), self.shortest) if highest <= self.longest else None
        if self.problems < FEWEST_PROBLEMS or (low is None and high is None):
            return Estimate(TOO_FEW)
        if middle > self.longest:
            return Estimate(BEYOND, low=low)
        if middle < self.shortest:
            return Estimate(BELOW, high=high)
        return Estimate(FOUND, round(middle), low, high)

    def information(self, length: int) -> float:
        """What one more problem of this length is expected to tell about the horizon: their mutual information."""
        jointly = (self._weights * self._at(length, self.chance)[0]).sum(axis=1)
        given_horizon = self._of_horizons @ _entropy(jointly / self._of_horizons)
        return float(_entropy(np.asarray(jointly.sum())) - given_horizon)

    def accuracy(self, length: float) -> list[float]:
        """The fitted accuracy's 2.5% point, mean and 97.5% point."""
        plausible = self._weights > 1e-7
        accuracies, weights = self._at(length, self.chance)[0][plausible], self._weights[plausible]
        low, _, high = np.quantile(accuracies, _POINTS, weights=weights, method="inverted_cdf")
        return [float(low), float(np.average(accuracies, weights=weights)), float(high)]

    def lengths(self, most: int) -> list[float]:
        """Some lengths across those tested, at which the curve can be drawn."""
        steps = np.unique(np.linspace(_step(self.shortest), _step(self.longest), most).round())
        return [float(2 ** (step / _STEPS_PER_OCTAVE)) for step in steps]
