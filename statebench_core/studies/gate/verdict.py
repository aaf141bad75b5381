"""When a gate has seen enough."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from statebench_core.analysis.paired.betting import Flips
from statebench_core.analysis.statistics import SIGNIFICANCE

RECORDED, PASS, FAIL, INCONCLUSIVE = "recorded", "pass", "fail", "inconclusive"
EXIT_STATUS = {RECORDED: 0, PASS: 0, FAIL: 3, INCONCLUSIVE: 4}


def problems_for(margin: float) -> int:
    """Enough for a model that samples, and is right two times in three, to pass against itself five times in six."""
    return max(100, math.ceil(6 / margin**2 - 1e-9))


def verdict_on(flips: Flips, margin: float) -> str:
    if flips.is_below(0, SIGNIFICANCE):
        return FAIL
    return PASS if flips.is_above(-margin, SIGNIFICANCE) else INCONCLUSIVE


class Decision(NamedTuple):
    verdict: str
    flips: Flips

    @property
    def pairs(self) -> int:
        return int(sum(self.flips))

    def pairs_needed(self, margin: float) -> int | None:
        """Roughly, if later pairs fall as these did."""
        factors = (1.25**step for step in range(1, 40) if self.pairs)
        decisive = (
            each for each in factors if verdict_on(Flips(*(n * each for n in self.flips)), margin) != INCONCLUSIVE
        )
        return math.ceil(factor * self.pairs) if (factor := next(decisive, None)) else None


def decide(differences: Iterable[int], margin: float) -> Decision:
    """At the first pair that settles it."""
    counts = [0, 0, 0]
    for difference in differences:
        counts[difference + 1] += 1
        if (verdict := verdict_on(Flips(*counts), margin)) != INCONCLUSIVE:
            return Decision(verdict, Flips(*counts))
    return Decision(INCONCLUSIVE, Flips(*counts))
