"""The search for one model's horizons as one question among others, which may ask it where to look."""

from statebench_core.analysis.horizon.fit import BELOW, FOUND
from statebench_core.formats.grid import Grid
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence
from statebench_core.studies.horizon.curve import Curve
from statebench_core.studies.horizon.finding import HorizonFinding, horizon_finding
from statebench_core.studies.horizon.study import Horizon
from statebench_core.studies.inquiry import CALL_OVERHEAD, Answers, Ask, Inquiry, Way

# How many problems a curve usually takes, and the fewest that one which is unfinished is taken to need.
_USUAL_SEARCH, _LEAST_LEFT = 100, 8
# A fit says little about lengths much longer than any that were tried.
_REACH = 8


class Horizons(Inquiry):
    def __init__(self, answers: Answers, way: Way, study: Horizon) -> None:
        self._answers, self._way, self._curves = answers, way, study.curves(way.setup)

    @property
    def curves(self) -> list[Curve]:
        for curve in self._curves:
            while trials := [trial for spec in curve.waiting if (trial := self._answers.to(Ask(self._way, spec)))]:
                curve.catch_up(trials)
        return self._curves

    def waiting(self) -> list[list[Ask]]:
        """The curve that has had least goes first, so that easy tiers cannot use up the budget on long problems."""

        def turn(curve: Curve) -> tuple[float, int]:
            return curve.effort + len(curve.waiting) * curve.expected_effort, -TIERS.index(curve.tier)

        unfinished = sorted((curve for curve in self.curves if curve.waiting), key=turn)
        return [[Ask(self._way, spec)] for curve in unfinished for spec in curve.waiting]

    def trials(self) -> list[Trial]:
        return [trial for curve in self.curves for trial in curve.trials]

    def read(self, evidence: Evidence) -> HorizonFinding:
        return horizon_finding(self.curves, evidence, None)

    def work_left(self) -> float:
        return sum(
            max(_LEAST_LEFT, _USUAL_SEARCH - len(curve.measured)) * (curve.waiting[0].length + CALL_OVERHEAD)
            for curve in self.curves
            if curve.waiting
        )

    def _curve(self, tier: str) -> Curve:
        return next(curve for curve in self.curves if curve.tier == tier)

    def grid(self, tier: str) -> Grid:
        """The kind of problem that the search of this tier has come to."""
        return self._curve(tier).grid

    def is_simple(self, tier: str) -> bool:
        return self._curve(tier).grid.family.simple

    def longest_tried(self, tier: str) -> int:
        return fit.longest if (fit := self._curve(tier).fit) else 0

    def accuracy(self, level: Spec) -> float:
        """A rough guess, for choosing where to look. It is never reported."""
        curve = self._curve(level.tier)
        if curve.grid.family.simple != level.family.simple:
            # A model that stepped down has failed the sealed problems, and one that did not will pass the simple ones.
            return float(level.family.simple)
        return curve.fit.accuracy(min(level.length, _REACH * curve.fit.longest))[1] if curve.fit else 0.5

    def weakest_tier(self, tiers: list[str]) -> str:
        """Where it breaks first. Of equals, the hardest."""

        def reach(tier: str) -> tuple[bool, float]:
            curve = self._curve(tier)
            return not curve.grid.family.simple, (
                curve.fit.estimate.horizon or curve.fit.quantiles[1]
            ) if curve.fit else 0

        return min(reversed(tiers), key=reach)

    def tier_with_mixed_results(self, tiers: list[str]) -> str:
        """One on which the model is sometimes right and sometimes wrong, so that a change of wording can show."""
        fits = {tier: fit for tier in tiers if (fit := self._curve(tier).fit)}
        found = [tier for tier in fits if fits[tier].estimate.status == FOUND]
        if sealed := [tier for tier in found if not self.is_simple(tier)]:
            return sealed[-1]
        if found:
            return max(found, key=lambda tier: fits[tier].quantiles[1])
        is_failing = all(map(self.is_simple, tiers)) or (
            fits and all(fit.estimate.status == BELOW for fit in fits.values())
        )
        return tiers[0] if is_failing else tiers[-1]
