"""Several ways of asking meet the same fresh problems, until a gap between them is clear."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from statebench_core.analysis.paired.gap import (
    ALL_RIGHT,
    ALL_WRONG,
    EXPLAINED,
    Gap,
    Pair,
    gap_table,
    widest,
    worded_gaps,
)
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIER_WORDS
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence, GapFinding
from statebench_core.studies.inquiry import CALL_OVERHEAD, Answers, Ask, Inquiry, Way, changes, level_of

# A gap that is shown on a handful of problems has too wide an interval to be of use.
FEWEST_PAIRS = 24


class PairedTest(Inquiry):
    def __init__(
        self,
        answers: Answers,
        ways: Mapping[str, Way],
        indexes: range,
        choose_level: Callable[[], Spec],
        comparisons: int | None = None,
    ) -> None:
        """`ways` are by name, and the first is the reference. `choose_level` says which kind of problem comes next.

        `comparisons` is the number of gaps that will be read, if that is more than one for each other way.
        """
        self._answers, self.ways, self._indexes, self._choose_level = answers, ways, indexes, choose_level
        self._comparisons = comparisons or len(ways) - 1

    def _by_problem(self, name: str) -> dict[Spec | None, Trial]:
        return {trial.spec: trial for trial in self._answers.at(self.ways[name], self._indexes)}

    def pairs(self, side: str, reference: str) -> list[tuple[Trial, Trial]]:
        own, others = self._by_problem(side), self._by_problem(reference)
        return [(own[spec], others[spec]) for spec in own if spec in others]

    def gap(self, side: str, reference: str) -> Gap:
        pairs = [Pair(own.problem_id, own.outcome, other.outcome) for own, other in self.pairs(side, reference)]
        return replace(Gap.of(side, reference, pairs), is_sequential=True, factor=self._comparisons)

    @property
    def gaps(self) -> list[Gap]:
        reference, *others = self.ways
        return [self.gap(side, reference) for side in others]

    def trials(self) -> list[Trial]:
        return [trial for name in self.ways for trial in self._by_problem(name).values()]

    def _next_level(self, begun: list[Trial]) -> Spec:
        """The tier and length may follow what has been learnt since the test began. Families are never pooled."""
        level = level_of(self._choose_level())
        if begun and begun[-1].spec and begun[-1].spec.family.simple != level.family.simple:
            return level_of(begun[-1].spec)
        return level

    def waiting(self) -> list[list[Ask]]:
        begun = sorted(self.trials(), key=lambda trial: trial.index)
        # A problem that one side has met is put to the others as it was.
        specs = {trial.index: trial.spec for trial in begun if trial.spec}
        if len(specs) < len(self._indexes) and not self._is_settled(begun):
            level = self._next_level(begun)
            specs = {index: specs.get(index) or replace(level, index=index) for index in self._indexes}
        return self._answers.missing(self.ways.values(), specs.values())

    def _is_settled(self, begun: list[Trial]) -> bool:
        gaps = self.gaps
        asked = min(sum(gap.side.outcomes.values()) for gap in gaps)
        if asked < FEWEST_PAIRS:
            return False
        # Among many ways, some will not differ. The others get twice the usual time to show it.
        if any(gap.is_clear for gap in gaps):
            return all(gap.is_clear for gap in gaps) or asked >= 2 * FEWEST_PAIRS
        if all(gap.verdict == EXPLAINED for gap in gaps):
            return True
        is_one_sided = all(gap.verdict in (ALL_RIGHT, ALL_WRONG) for gap in gaps)
        return is_one_sided and begun[-1].length == self._next_level(begun).length

    def work_left(self) -> float:
        """A gap that is clear already needs only to reach the fewest pairs allowed."""
        gap = widest(self.gaps)
        waiting = self.waiting()[: max(1, FEWEST_PAIRS - gap.pairs) if gap.is_clear else None]
        return sum(ask.spec.length + CALL_OVERHEAD for asks in waiting for ask in asks)

    @property
    def scope(self) -> str:
        trials = self.trials()
        shortest, longest = min(trial.length for trial in trials), max(trial.length for trial in trials)
        span = changes(longest) if shortest == longest else f"{shortest:,} to {changes(longest)}"
        kinds = " or ".join(dict.fromkeys(TIER_WORDS[trial.tier].lower() for trial in trials))
        return f"The problems were new, and had {span}, where {kinds}."

    def read(self, evidence: Evidence) -> GapFinding:
        gaps = self.gaps
        table, gap = gap_table(gaps, "side"), widest(gaps)
        details = f"{self.scope} {gap.detail}".strip()
        return GapFinding(evidence, table, gap.headline, details=details, shown=worded_gaps(table), gaps=gaps)
