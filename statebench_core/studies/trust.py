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
    CALL_OVERHEAD,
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
_FEWEST_IN_A_ROUND = 4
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
    # A prompt that does not fit is no wrong answer, but a length at which most get no reply cannot be trusted.
    unscored = len(trials) - scored
    is_mostly_unscored = unscored >= _FEWEST_IN_A_ROUND and unscored > scored
    if scored - right >= _MOST_WRONG or is_mostly_unscored or len(trials) >= _MOST_AT_A_LENGTH:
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

    def _next_level(self, levels: dict[Spec, list[Trial]]) -> Spec | None:
        """One that is longer than the longest shown, and shorter than the next that was missed, if there is one."""
        ladder, standings = list(levels), list(map(_standing, levels.values()))
        has_shown_one = SHOWN in standings
        start = max(place for place, each in enumerate(standings) if each == SHOWN) + 1 if has_shown_one else 0
        stop = next((place for place in range(start, len(ladder)) if standings[place] == MISSED), len(ladder))
        undecided = ladder[start:stop]
        if not undecided:
            return None
        if begun := [level for level in undecided if levels[level]]:
            return begun[0]
        # The very easiest is always worth a try, since it decides whether the model is unreliable at every length.
        promising = [level for level in undecided if level == ladder[0] or self._expected_accuracy(level) >= _PROMISING]
        if not promising:
            # The guess may be too low, and a length that is too long soon shows it.
            return undecided[0]
        if not has_shown_one:
            cheap = [level for level in promising if level.length <= _FIRST_TRY]
            return cheap[-1] if cheap else promising[0]
        has_missed_a_longer_one = stop < len(ladder)
        return promising[len(promising) // 2] if has_missed_a_longer_one else promising[-1]

    def waiting(self) -> list[list[Ask]]:
        levels = self._levels()
        if (level := self._next_level(levels)) is None:
            return []
        right, scored = right_of(levels[level])
        # Rounds start small and double, so that little is spent on a length that two wrong answers will rule out.
        count = min(problems_needed(scored - right) - scored, max(_FEWEST_IN_A_ROUND, right))
        first = TRUST_START + list(levels).index(level) * _MOST_AT_A_LENGTH
        specs = (replace(level, index=index) for index in range(first, first + _MOST_AT_A_LENGTH))
        return self._answers.missing([self._way], specs)[:count]

    @property
    def is_trusted_at_the_longest(self) -> bool:
        """Whether it is trusted at the longest length that the study allows."""
        return _standing(list(self._levels().values())[-1]) == SHOWN

    def work_left(self) -> float:
        if not (waiting := self.waiting()):
            return 0.0
        level = level_of(waiting[0][0].spec)
        right, scored = right_of(self._levels()[level])
        return (problems_needed(scored - right) - scored) * (level.length + CALL_OVERHEAD)

    def read(self, evidence: Evidence) -> TrustFinding:
        levels = self._levels()
        rows = [
            (level.length, level.family.simple, *right_of(trials), _standing(trials))
            for level, trials in levels.items()
            if trials
        ]
        table = pd.DataFrame(rows, columns=["length", "simple", "right", "scored", "standing"])
        trusted, ladder = table[table["standing"] == SHOWN], list(levels)
        where = f"where {TIER_WORDS[ladder[0].tier].lower()}"
        right, scored = right_of(levels[ladder[0]])
        is_unreliable = trusted.empty and scored - right >= _MOST_WRONG
        best = trusted.iloc[-1] if len(trusted) else table.sort_values(["right", "length"]).iloc[-1]
        counts = f"{best['right']:,} of {best['scored']:,} new problems with {changes(best['length'])}"
        if len(trusted):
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
            length=int(best["length"]) if len(trusted) else 0,
            is_simple=bool(best["simple"]),
            is_unreliable=is_unreliable,
        )
