"""The search along one tier in one format."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import mean
from typing import NamedTuple

from statebench_core.analysis.horizon.fit import BELOW, Fit, Tally
from statebench_core.analysis.horizon.scorecard import WINDOW
from statebench_core.analysis.horizon.wording import ERRORS, FLAT, MAX_LENGTH
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.problems.family import in_effect
from statebench_core.problems.spec import Spec
from statebench_core.store.trial import Trial
from statebench_core.studies.horizon.choosing import MOST_PROBLEMS, ROUND, first_length, next_length

# About what providers charge for an output token, in input tokens. A real price would make the choices depend on it.
_OUTPUT_WEIGHT = 5


_SIMPLE_START, _PER_LENGTH = 10**9, 1_000


class Stage(NamedTuple):
    grid: Grid
    lengths: list[int]
    barrier: str = MAX_LENGTH
    """What to name as the limit, if the model is still right at the longest of them."""


class Curve:
    """Its state follows from the trials that it is given, so a finding can retrace a search from the store."""

    def __init__(self, tier: str, format: Format, stages: Sequence[Stage], target: float | None) -> None:
        """It goes on to the next of the `stages` if the model is below the shortest problem of the one before."""
        self.tier, self.format, self._target = tier, format, target
        self.waiting: list[Spec] = []
        """What is left of the current round. Empty once the search is over."""
        self.trials: list[Trial] = []
        self.effort = 0.0
        """The tokens that its replies have taken, with output weighted by its price."""
        self._later_stages = list(stages)
        self._begin_stage()

    def _begin_stage(self) -> None:
        self.grid, self._allowed, self._barrier = self._later_stages.pop(0)
        self.fit: Fit | None = None
        """Of the current stage, as of its latest whole round."""
        self.limit = ""
        """What kept the search from longer problems, or from a narrower interval."""
        self._asked: Counter[int] = Counter()
        self._answered: dict[int, list[list[Trial]]] = defaultdict(list)
        self._errors: Counter[int] = Counter()
        self._latest = (1, 0.0)
        self._begin_round(first_length(self._allowed, self.grid.family.simple))

    def _begin_round(self, length: int) -> None:
        """Problems are numbered from 0 at each length, as in a grid, so both meet the same ones.

        A simple problem begins with the shorter one of the same number, and the fit needs independent ones. So each
        length of those has numbers of its own.
        """
        first = self._asked[length] + (_SIMPLE_START + _PER_LENGTH * length if self.grid.family.simple else 0)
        indexes = range(first, first + ROUND)
        self.waiting = [self.grid.spec(self.tier, self.grid.variables[0], length, index) for index in indexes]
        self._asked[length] += ROUND

    @property
    def measured(self) -> list[Trial]:
        """The trials that its horizon is fitted to: those of the last stage that has any."""
        return [trial for trial in self.trials if trial.condition.family == self.trials[-1].condition.family]

    @property
    def expected_effort(self) -> float:
        """Of a waiting problem, roughly: the latest one's, in proportion to length."""
        length, effort = self._latest
        return max(1.0, effort * self.waiting[0].length / length)

    def catch_up(self, trials: Iterable[Trial], repeats: int = 1) -> None:
        """Take in those of the trials that it is waiting for, and go on for as long as there are more."""
        by_problem = defaultdict(list)
        for trial in sorted(trials, key=lambda trial: trial.repeat):
            if (trial.tier, trial.format.name) == (self.tier, self.format.name):
                by_problem[trial.problem_id, trial.length, trial.condition.family].append(trial)

        def trials_of(spec: Spec) -> list[Trial]:
            return by_problem[spec.problem_id, spec.length, in_effect(spec.family, spec.tier)]

        while spec := next((each for each in self.waiting if len(trials_of(each)) >= repeats), None):
            self._take(spec, trials_of(spec))

    def _take(self, spec: Spec, trials: list[Trial]) -> None:
        """`trials` are the problem's repeats."""
        length = spec.length
        self.waiting.remove(spec)
        self.trials += trials
        if answered := [trial for trial in trials if trial.call]:
            self._answered[length].append(answered)
            self._latest = length, sum(map(_weighed, answered))
            self.effort += self._latest[1]
        elif any(trial.outcome == "too-long" for trial in trials):
            self._stay_under(length, WINDOW)
        else:
            self._errors[length] += 1
            if self._errors[length] >= ROUND + len(self._answered.get(length, ())):
                self._stay_under(length, ERRORS)
        if not self.waiting:
            self._choose()

    def _stay_under(self, length: int, barrier: str) -> None:
        self._allowed, self._barrier = [each for each in self._allowed if each < length], barrier

    def _choose(self) -> None:
        if not self._allowed or (not self._answered and self._barrier == ERRORS):
            self.limit = self._barrier
        elif not self._answered:
            self._begin_round(self._allowed[0])
        else:
            # Sorted, because the order in which replies came must not reach the sums.
            answered = sorted(self._answered.items())
            fit = self.fit = Fit((_tally(length, problems) for length, problems in answered), self._target)
            tokens = {length: mean(_weighed(trials[0]) for trials in problems) for length, problems in answered}
            if length := next_length(fit, self._allowed, tokens):
                self._begin_round(length)
            elif fit.estimate.status == BELOW and self._later_stages:
                self._begin_stage()
            elif fit.estimate.high is None and fit.longest >= self._allowed[-1]:
                self.limit = self._barrier
            elif fit.problems >= MOST_PROBLEMS:
                self.limit = FLAT


def _tally(length: int, problems: list[list[Trial]]) -> Tally:
    right = sum(sorted(mean(trial.outcome == "correct" for trial in trials) for trials in problems))
    return Tally(length, len(problems), right, mean(trials[0].chance for trials in problems))


def _weighed(trial: Trial) -> int:
    written = trial.call.reply.output_tokens if trial.call else None
    return trial.tokens + _OUTPUT_WEIGHT * (written or 0)
