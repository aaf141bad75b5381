"""Does a model follow changing values at all? The shortest problems, against guessing and the best shortcut."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.curves import Layout
from statebench_core.analysis.paired.gap import TROUBLES
from statebench_core.formats.grid import Grid
from statebench_core.problems.spec import Spec
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import CurveFinding, Evidence
from statebench_core.studies.inquiry import TRACKING_START, Answers, Ask, Inquiry, Way, changes, right_of
from statebench_core.studies.search import Search

# After this many sealed problems, and again after twice as many, a model with few right steps down to simple ones.
FIRST_LOOK = 6
_STEPS_DOWN_AT, _FAILS_AT = 1 / 4, 1 / 10
_PROBLEMS, _SIMPLE_PROBLEMS = 36, 24
# Where a guess is almost never right, one lucky answer would otherwise count as following.
_CLEARLY = 0.05


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TrackingFinding(CurveFinding):
    follows: bool


class Tracking(Inquiry):
    def __init__(self, answers: Answers, way: Way, study: Search, name: str) -> None:
        self._answers, self._way, self._study, self._name = answers, way, study, name

    def _specs(self, grid: Grid) -> list[Spec]:
        tiers, length = self._study.changing_tiers, self._study.shortest(grid, self._way.setup)
        indexes = range(TRACKING_START, TRACKING_START + (_SIMPLE_PROBLEMS if grid.family.simple else _PROBLEMS))
        return [grid.spec(tiers[index % len(tiers)], grid.variables[0], length, index) for index in indexes]

    def _trials(self, specs: list[Spec]) -> list[Trial]:
        return [trial for spec in specs if (trial := self._answers.to(Ask(self._way, spec)))]

    def first_look(self) -> list[Trial]:
        """Empty until all of its first few problems have been asked."""
        trials = self._trials(self._specs(self._study.grid)[:FIRST_LOOK])
        return trials if len(trials) == FIRST_LOOK else []

    def _planned(self) -> list[Spec]:
        own = self._specs(self._study.grid)
        for count in (FIRST_LOOK, 2 * FIRST_LOOK):
            trials = self._trials(own[:count])
            if len(trials) < count:
                return own[:count]
            right, scored = right_of(trials)
            if self._study.simple_grid and scored and right <= _STEPS_DOWN_AT * scored:
                return self._specs(self._study.simple_grid)
        return own

    @property
    def has_stepped_down(self) -> bool:
        return self._planned()[0].family.simple and not self._study.simple

    @property
    def is_on_simple_problems(self) -> bool:
        return not self._study.simple and any(trial.condition.family.simple for trial in self.trials())

    def waiting(self) -> list[list[Ask]]:
        return self._answers.missing([self._way], self._planned())

    def trials(self) -> list[Trial]:
        """Of one family: the simple ones, once any has been asked."""
        simple = self._trials(self._specs(self._study.simple_grid)) if self._study.simple_grid else []
        return simple or self._trials(self._specs(self._study.grid))

    @property
    def trouble(self) -> str:
        """The outcome that has spoiled most of its replies, such as `unparsed`. Empty if there is none."""
        outcomes = [trial.outcome for trial in self.trials() if trial.call]
        spoiled = Counter(outcome for outcome in outcomes if outcome in TROUBLES)
        is_telling = len(outcomes) >= FIRST_LOOK and spoiled.total() > len(outcomes) / 2
        return spoiled.most_common(1)[0][0] if is_telling else ""

    @property
    def fails_at_once(self) -> bool:
        right, scored = right_of(self._trials(self._planned()))
        return scored >= 2 * FIRST_LOOK and right <= _FAILS_AT * scored

    def read(self, evidence: Evidence) -> TrackingFinding:
        frame = evidence.frame
        table = accuracy_by(frame, ["setup"])
        cell = table.iloc[0]
        guess = max(cell["chance"], 0 if pd.isna(cell["shortcut"]) else cell["shortcut"])
        has_changes = bool((frame["tier"] != "r-trivial").any())
        follows = bool(has_changes and cell["low"] > guess + _CLEARLY)
        if not has_changes:
            verdict = "was given only values that never change"
        elif follows:
            verdict = "follows changing values"
        else:
            verdict = "fails even the shortest problems" if self.fails_at_once else "is not shown to follow changes"
        answer = (
            f"{self._name} {verdict}: it got {cell['right']:,} of {cell['scored']:,} problems with "
            f"{changes(frame['length'].iloc[0])} right, where a guess or a shortcut gets {guess:.0%}."
        )
        for outcome, count in Counter(frame["outcome"]).items():
            if outcome in TROUBLES:
                answer += f" {count:,} of its {len(frame):,} {TROUBLES[outcome].wording}."
        details = f"That is {cell['accuracy']:.0%} (95% interval {cell['low']:.0%} to {cell['high']:.0%})."
        if frame["simple"].any() and not self._study.simple:
            right, scored = right_of(self._trials(self._specs(self._study.grid)))
            longer = changes(self._study.shortest(self._study.grid, self._way.setup))
            details += f" These are simple problems, since it got only {right} of {scored} with {longer} right."
        return TrackingFinding(evidence, table, answer, details=details, layout=Layout(), follows=follows)
