"""The trusted length: the longest at which fresh problems show a model to be right 19 times in 20."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd

from statebench_core.analysis.curves import Layout
from statebench_core.analysis.statistics import SIGNIFICANCE
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIER_WORDS
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import CurveFinding, Evidence
from statebench_core.studies.inquiry import (
    TRUST_START,
    Answers,
    Ask,
    Inquiry,
    Way,
    changes,
    level_of,
    right_of,
)
from statebench_core.studies.search import Search

TRUSTED_ACCURACY = 0.95
SHOWN, MISSED, OPEN = "shown", "missed", "open"
# Wald's test of 95% against this accuracy holds wherever it stops. It takes 65 right answers, or 115 with one wrong.
_NEARLY_ALWAYS = 0.995
_MOST_AT_A_LENGTH = 200
# A length is given up after this many wrong answers, since it would then take too long to show.
_MOST_WRONG = 2
# The first length to be tried is at most this, so that a small budget shows something before it tries a dear one.
_FIRST_TRY = 64
# Lengths at which the model is expected to be right less often than this are not worth trying.
_PROMISING = 0.9


def problems_needed(wrong: int) -> int:
    """How many problems show 19 in 20, if this many of them are wrong."""
    for_right = math.log(_NEARLY_ALWAYS / TRUSTED_ACCURACY)
    for_wrong = math.log((1 - _NEARLY_ALWAYS) / (1 - TRUSTED_ACCURACY))
    return wrong + math.ceil((math.log(1 / SIGNIFICANCE) - wrong * for_wrong) / for_right)


def _standing(trials: list[Trial]) -> str:
    right, scored = right_of(trials)
    # A prompt that does not fit is no wrong answer, but nobody can trust the model with it.
    unscored = len(trials) - scored
    if scored - right >= _MOST_WRONG or unscored > max(3, scored) or len(trials) >= _MOST_AT_A_LENGTH:
        return MISSED
    return SHOWN if scored >= problems_needed(scored - right) else OPEN


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TrustFinding(CurveFinding):
    length: int
    """0 where no length qualifies."""
    is_simple: bool
    is_unreliable: bool
    """It missed at every length tried, down to the shortest."""


class Trust(Inquiry):
    def __init__(
        self,
        answers: Answers,
        way: Way,
        study: Search,
        name: str,
        choose_tier: Callable[[], str],
        expected_accuracy: Callable[[Spec], float],
    ) -> None:
        """The last two only say where to look. What is shown rests on this inquiry's own problems."""
        self._answers, self._way, self._study, self._name = answers, way, study, name
        self._choose_tier, self._expected_accuracy = choose_tier, expected_accuracy

    def trials(self) -> list[Trial]:
        most_levels = len(self._study.ladder(self._study.changing_tiers[0], self._way.setup))
        return self._answers.at(self._way, range(TRUST_START, TRUST_START + most_levels * _MOST_AT_A_LENGTH))

    def _levels(self) -> dict[Spec, list[Trial]]:
        """From the easiest, each with its trials. The tier stays as it was when the first problem was asked."""
        trials, by_level = self.trials(), defaultdict(list)
        for trial in trials:
            assert trial.spec
            by_level[level_of(trial.spec)].append(trial)
        ladder = self._study.ladder(trials[0].tier if trials else self._choose_tier(), self._way.setup)
        return {level: by_level[level] for level in map(level_of, ladder)}

    def _next_step(self, levels: dict[Spec, list[Trial]]) -> int | None:
        standings = list(map(_standing, levels.values()))
        shown = max((step for step, each in enumerate(standings) if each == SHOWN), default=-1)
        missed = next((step for step, each in enumerate(standings) if each == MISSED and step > shown), len(levels))
        ladder, between = list(levels), range(shown + 1, missed)
        if begun := [step for step in between if levels[ladder[step]]]:
            return begun[0]
        promising = [step for step in between if not step or self._expected_accuracy(ladder[step]) >= _PROMISING]
        if shown < 0:
            affordable = [step for step in promising if ladder[step].length <= _FIRST_TRY] or promising[:1]
            return affordable[-1] if affordable else None
        if not promising:
            # The guess may be too low, and a length that is too long soon shows it.
            return between[0] if between else None
        return promising[-1] if missed == len(levels) else promising[len(promising) // 2]

    def waiting(self) -> list[list[Ask]]:
        levels = self._levels()
        if (step := self._next_step(levels)) is None:
            return []
        level, trials = list(levels.items())[step]
        right, scored = right_of(trials)
        # It asks no more than it has seen right so far, since two wrong answers end the attempt.
        count = min(problems_needed(scored - right) - scored, max(4, right))
        first = TRUST_START + step * _MOST_AT_A_LENGTH
        specs = (replace(level, index=index) for index in range(first, first + _MOST_AT_A_LENGTH))
        return self._answers.missing([self._way], specs)[:count]

    @property
    def never_failed(self) -> bool:
        """Whether it is trusted at the longest length that the study allows."""
        return _standing(list(self._levels().values())[-1]) == SHOWN

    def work_left(self) -> float:
        waiting = self.waiting()
        return super().work_left() / len(waiting) * problems_needed(0) if waiting else 0.0

    def read(self, evidence: Evidence) -> TrustFinding:
        levels = self._levels()
        rows = [
            (level.length, level.family.simple, *right_of(trials), _standing(trials))
            for level, trials in levels.items()
            if trials
        ]
        table = pd.DataFrame(rows, columns=["length", "simple", "right", "scored", "standing"])
        shown, ladder = table[table["standing"] == SHOWN], list(levels)
        where = f"where {TIER_WORDS[ladder[0].tier].lower()}"
        is_unreliable = shown.empty and _standing(levels[ladder[0]]) == MISSED
        best = shown.iloc[-1] if len(shown) else table.sort_values(["right", "length"]).iloc[-1]
        counts = f"{best['right']:,} of {best['scored']:,} new problems with {changes(best['length'])}"
        if len(shown):
            answer = (
                f"{self._name} is right 19 times in 20 with up to {changes(best['length'])}, {where}: "
                f"it got {counts} right."
            )
        elif is_unreliable:
            total = f"{table['right'].sum():,} of {table['scored'].sum():,}"
            answer = f"{self._name} is unreliable at every length tried, {where}: it got {total} new problems right."
        else:
            answer = (
                f"{self._name} is not yet shown to be right 19 times in 20 at any length, which takes "
                f"{problems_needed(0)} right answers in a row. It got {counts} right, {where}."
            )
        tried = "; ".join(f"{row.right:,} of {row.scored:,} at {row.length:,}" for row in table.itertuples())
        return TrustFinding(
            evidence,
            table,
            answer,
            details=f"Right answers, by the number of changes: {tried}.",
            shown=table,
            layout=Layout(),
            length=int(best["length"]) if len(shown) else 0,
            is_simple=bool(best["simple"]),
            is_unreliable=is_unreliable,
        )
