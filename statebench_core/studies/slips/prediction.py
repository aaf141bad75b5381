"""From slip rates to accuracy at any length, by following which statements the answer depends on.

A slip on a value that is overwritten unread does no harm, so the estimate counts only the statements that reach the
final state. It takes slips to be independent, and to come at the same rate all along a log.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from statebench_core.analysis.statistics import Floats
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.trace import Trace

_LENGTHS = (0, 16, 32, 64, 256, 1024)
_FAR = 1e12
_SAMPLES = 12


def _exposure(trace: Trace) -> list[float]:
    """How many constants, copies and sums reach the answer; and on how many lines a stray change would."""
    reads = trace.reads().tolist()
    needed_until = dict.fromkeys(trace.last_writes(np.arange(len(trace))).tolist(), len(trace))
    for line in reversed(range(len(trace))):
        if line in needed_until and reads[line] >= 0:
            needed_until.setdefault(reads[line], line)
    lifetimes = sum(until - line for line, until in needed_until.items())
    return [*np.bincount(trace.kinds[list(needed_until)], minlength=3), lifetimes / trace.registers]


@lru_cache(maxsize=64)
def _exposures(kind: Spec) -> Floats:
    """A row for each of `_LENGTHS`, and a last one for `_FAR`, in a straight line from the two before it."""
    rows = [np.array([kind.variables + (0.0 if kind.family.simple else 1.0), 0, 0, 0])]
    for length in _LENGTHS[1:]:
        length = max(length, 4 * kind.family.newcomers)
        specs = (replace(kind, length=length, index=index) for index in range(_SAMPLES))
        rows.append(np.mean([_exposure(make_problem(spec).trace) for spec in specs], axis=0))
    slope = (rows[-1] - rows[-2]) / (_LENGTHS[-1] - _LENGTHS[-2])
    # Where a tier's values are soon overwritten, what looks like a slope is the noise of the samples.
    return np.array([*rows, rows[-1] + np.where(slope > 0.02, slope, 0) * _FAR])


@dataclass(frozen=True)
class Prediction:
    kind: Spec
    """Its length and index do not matter."""
    rates: tuple[float, ...]
    """Of wrong constants, copies and sums; and for each line, of changing another variable or losing the place."""
    read_out: float = 0.0
    """How often a right log ends in a wrong answer, whatever its length."""

    @property
    def _hazards(self) -> Floats:
        along_the_log = _exposures(self.kind) @ -np.log1p(-np.minimum(self.rates, 0.999))
        return np.maximum.accumulate(along_the_log) - math.log1p(-min(self.read_out, 0.999))

    def accuracy(self, lengths: ArrayLike) -> Floats:
        return np.asarray(np.exp(-np.interp(np.asarray(lengths, dtype=float), [*_LENGTHS, _FAR], self._hazards)))

    def length_at(self, accuracy: float) -> float:
        """Infinite where accuracy never falls that far."""
        return float(np.floor(np.interp(-math.log(accuracy), self._hazards, [*_LENGTHS, _FAR], right=math.inf)))
