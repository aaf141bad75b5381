"""Find the length at which the wordings differ most for a model, and then test them there on fresh problems."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from statebench_core.analysis.paired.gap import gap_table, widest, worded_gaps
from statebench_core.formats.format import Format
from statebench_core.problems.spec import Spec
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence
from statebench_core.studies.inquiry import (
    CALL_OVERHEAD,
    WORDING_SEARCH_START,
    WORDING_TEST_START,
    Answers,
    Ask,
    Inquiry,
    Way,
    level_of,
    right_of,
)
from statebench_core.studies.paired_test import FEWEST_PAIRS, PairedTest
from statebench_core.studies.search import Search
from statebench_core.studies.wordings.finding import WordingFinding, telling_example, wording_verdict

# A wording that gets no more than this share right has nothing left to lose.
_FLOOR = 1 / 6


class Effort(NamedTuple):
    per_length: int
    """Problems at each length of the search."""
    most_pairs: int
    enough: float
    """The search ends at the first length with a gap this wide."""


THOROUGH = Effort(per_length=12, most_pairs=200, enough=math.inf)
BRIEF = Effort(per_length=6, most_pairs=100, enough=0.5)


def rewording_of(format: Format, earlier: Sequence[Format]) -> Format | None:
    """The last of the `earlier` formats that differs from this one in nothing but its statements."""

    def frame(each: Format) -> tuple[object, ...]:
        return each.instruction, each.variables, each.values, each.cue, each.assertion

    return next((each for each in reversed(earlier) if frame(each) == frame(format)), None)


class WordingTest(Inquiry):
    def __init__(
        self,
        answers: Answers,
        way: Way,
        study: Search,
        name: str,
        choose_tiers: Callable[[], list[str]],
        effort: Effort,
    ) -> None:
        self._answers, self._setup, self._study, self._name = answers, way.setup, study, name
        self._choose_tiers, self._effort = choose_tiers, effort
        formats = study.grid.formats
        self._ways = {format.name: way._replace(format=format) for format in formats}
        self._searched = range(WORDING_SEARCH_START, WORDING_SEARCH_START + effort.per_length)
        # Gaps are from the first format. A rewording of another one is also compared with what it rewords.
        last = formats[-1]
        self._reworded = rewording_of(last, formats[1:-1])
        indexes = range(WORDING_TEST_START, WORDING_TEST_START + effort.most_pairs)
        comparisons = len(formats) - 1 + bool(self._reworded)
        self._test = PairedTest(answers, self._ways, indexes, self._best_level, comparisons)

    def _search_trials(self) -> list[Trial]:
        return [trial for way in self._ways.values() for trial in self._answers.at(way, self._searched)]

    def trials(self) -> list[Trial]:
        return self._search_trials() + self._test.trials()

    def _specs(self, level: Spec) -> list[Spec]:
        return [replace(level, index=index) for index in self._searched]

    def _accuracies(self, level: Spec) -> list[float]:
        """Of each wording, in order. One with no scored reply counts as always wrong."""
        accuracies = []
        for way in self._ways.values():
            right, scored = right_of(filter(None, (self._answers.to(Ask(way, spec)) for spec in self._specs(level))))
            accuracies.append(right / scored if scored else 0.0)
        return accuracies

    def _climb(self, tier: str) -> tuple[list[Spec], list[list[Ask]]]:
        """The levels that have been asked in full, and what the next one still needs."""
        done, lengths_near_the_floor = list[Spec](), 0
        for level in map(level_of, self._study.ladder(tier, self._setup)):
            if waiting := self._answers.missing(self._ways.values(), self._specs(level)):
                return done, waiting
            done.append(level)
            accuracies = self._accuracies(level)
            above_the_floor = sum(accuracy > _FLOOR for accuracy in accuracies)
            # With one wording left, the gap can only shrink from here.
            lengths_near_the_floor = lengths_near_the_floor + 1 if above_the_floor <= 1 else 0
            is_wide = max(accuracies) - min(accuracies) >= self._effort.enough
            if not above_the_floor or lengths_near_the_floor == 2 or is_wide:
                break
        return done, []

    @property
    def _tiers(self) -> list[str]:
        """A tier that was chosen from other results stays as it was when the search began."""
        chosen, begun = self._choose_tiers(), self._search_trials()
        return [begun[0].tier] if begun and len(chosen) == 1 else chosen

    def _best_level(self) -> Spec:
        def promise(level: Spec) -> float:
            first, *others = accuracies = self._accuracies(level)
            gap = sum(abs(first - other) for other in others) / len(others)
            # Where the wordings look alike, a gap is likeliest to show where the model is right half the time.
            mean = sum(accuracies) / len(accuracies)
            # Of two lengths that are as good, the shorter is cheaper, and easier to show.
            return gap + 0.4 * min(mean, 1 - mean) - 0.01 * math.log2(level.length) * (min(accuracies) < 1)

        levels = [level for tier in self._tiers for level in self._climb(tier)[0]]
        if not levels:
            return self._study.ladder(self._tiers[0], self._setup)[0]
        # If it is always right, the test is at the longest length.
        return max(reversed(levels), key=promise) if any(map(any, map(self._accuracies, levels))) else levels[0]

    def _search_waiting(self) -> list[list[Ask]]:
        return [asks for tier in self._tiers for asks in self._climb(tier)[1]]

    def waiting(self) -> list[list[Ask]]:
        return ([] if self._test.trials() else self._search_waiting()) or self._test.waiting()

    def work_left(self) -> float:
        if self._test.trials() or not (waiting := self._search_waiting()):
            return self._test.work_left()
        return super().work_left() + FEWEST_PAIRS * len(self._ways) * (waiting[0][0].spec.length + CALL_OVERHEAD)

    def read(self, evidence: Evidence) -> WordingFinding:
        gaps = self._test.gaps
        gap, table = widest(gaps), gap_table(gaps, "format")
        table.loc[0, ["low", "high"]] = 0.0
        if is_tested := bool(self._test.trials()):
            answer = f"{wording_verdict(self._name, gap)} {gap.headline}"
        else:
            answer = f"The search for the length at which the wordings differ most for {self._name} is not finished."
        better, worse = gap.ranked
        pairs = self._test.pairs(better.name, worse.name)
        searched = PairedTest(self._answers, self._ways, self._searched, self._best_level)
        last = self._study.grid.formats[-1].name
        return WordingFinding(
            evidence,
            table,
            answer,
            details=f"{self._test.scope} {gap.detail}".strip() if is_tested else "",
            missing="" if not self.waiting() else "More problems are needed to finish the test.",
            shown=worded_gaps(table) if is_tested else None,
            gaps=gaps,
            name=self._name,
            setup=self._setup,
            scope=self._test.scope if is_tested else "",
            example=telling_example(pairs, searched.pairs(better.name, worse.name)),
            rewording=self._test.gap(last, self._reworded.name) if self._reworded else None,
            formats=self._study.grid.formats,
        )
