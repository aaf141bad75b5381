"""The search along one tier in one format."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import mean

from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.problems.spec import Spec
from statebench_core.store.trial import Trial
from statebench_core.studies.horizon.choosing import MOST_PROBLEMS, ROUND, first_length, next_length
from statebench_core.studies.horizon.fit import Fit, Tally
from statebench_core.studies.horizon.scorecard import WINDOW
from statebench_core.studies.horizon.wording import ERRORS, FLAT, MAX_LENGTH

# About what providers charge for an output token, in input tokens. A real price would make the choices depend on it.
_OUTPUT_WEIGHT = 5


class Curve:
    """Its state follows from the trials that it is given, so a finding can retrace a search from the store."""

    def __init__(self, grid: Grid, tier: str, format: Format, lengths: list[int], target: float | None) -> None:
        self.tier, self.format, self._target = tier, format, target
        self.waiting: list[Spec] = []
        """What is left of the current round. Empty once the search is over."""
        self.trials: list[Trial] = []
        self.fit: Fit | None = None
        """As of the latest whole round."""
        self.effort = 0.0
        """The tokens that its replies have taken, with output weighted by its price."""
        self.limit = ""
        """What kept the search from longer problems, or from a narrower interval."""
        self._grid, self._allowed, self._barrier = grid, lengths, MAX_LENGTH
        self._asked: Counter[int] = Counter()
        self._answered: dict[int, list[list[Trial]]] = defaultdict(list)
        self._errors: Counter[int] = Counter()
        self._latest = (1, 0.0)
        self._begin_round(first_length(lengths))

    def _begin_round(self, length: int) -> None:
        """Problems are numbered from 0 at each length, as in a grid, so both meet the same ones."""
        indexes = range(self._asked[length], self._asked[length] + ROUND)
        self.waiting = [self._grid.spec(self.tier, self._grid.variables[0], length, index) for index in indexes]
        self._asked[length] += ROUND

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
                by_problem[trial.problem_id].append(trial)
        while spec := next((each for each in self.waiting if len(by_problem[each.problem_id]) >= repeats), None):
            self._take(spec, by_problem[spec.problem_id])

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
