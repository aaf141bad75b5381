"""What a check-up knows so far, and what each of its questions would ask next.

All of it follows from the trials, so a stopped check-up, a larger budget and a finding all pick up the same thread.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import geometric_mean
from typing import Any, NamedTuple

from statebench_core.analysis.paired.betting import Flips
from statebench_core.analysis.statistics import SIGNIFICANCE
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.format import Format
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.store.condition import Setup
from statebench_core.store.trial import Trial
from statebench_core.studies.horizon.curve import Curve
from statebench_core.studies.horizon.fit import BEYOND, FOUND
from statebench_core.studies.horizon.study import Search

TRACKING, HORIZON, CHOICE, FORMAT, SLIPS, REMEDY = "tracking", "horizon", "choice", "format", "slips", "remedy"
# In order of worth, each with its weight in the sharing of a budget. The first question needs little, but the
# others mean little without it, so a small budget goes to it first.
SHARES = {TRACKING: 5, HORIZON: 4, CHOICE: 3, FORMAT: 1.5, SLIPS: 1.5, REMEDY: 1.5}
PROBLEMS = {TRACKING: 36, CHOICE: 300, FORMAT: 60, SLIPS: 20, REMEDY: 60}
# Each question numbers its problems from a start of its own, so what one has chosen is tested on fresh ones.
_STARTS = {HORIZON: 0} | {question: 10_000 * place for place, question in enumerate(PROBLEMS, 1)}
_LONGEST_SIDE_TEST, _LOG_LENGTH, FEWEST_PAIRS = 512, 32, 24
UNREADABLE, FAILS_AT_ONCE, NO_LOG, ONE_FORMAT, NEVER_BROKE = (
    "most of its replies had no readable answer",
    "even the shortest tasks went wrong",
    "it cannot be asked to show its work",
    "only one wording was chosen",
    "it did not break at any length tested",
)

BOTH_FAIL = "both fail the shortest tasks"


def ways(own: Protocol) -> dict[str, Protocol]:
    """The user's protocol, as the questions change it."""
    return {
        SLIPS: replace(own, short_log=True, shots=own.shots or 1),
        "working step by step": replace(own, stepwise=True),
        "three more solved examples": replace(own, shots=min(64, own.shots + 3)),
    }


class Side(NamedTuple):
    """One way of putting a question's problems."""

    subject: int
    format: Format
    protocol: Protocol


class Ask(NamedTuple):
    side: Side
    spec: Spec


class Paired(NamedTuple):
    """A side against a reference, up to the problem that showed a gap."""

    pairs: list[tuple[Trial, Trial]]
    flips: Flips
    level: float

    @property
    def is_settled(self) -> bool:
        """A gap that is shown on a handful of problems has too wide an interval to be of use."""
        return len(self.pairs) >= FEWEST_PAIRS and self.is_shown

    @property
    def is_shown(self) -> bool:
        return self.flips.is_above(0, self.level) or self.flips.is_below(0, self.level)


class Sitting:
    def __init__(self, study: Search, setups: Sequence[Setup], facts: dict[str, Any]) -> None:
        self.grid, self.setups, self.facts = study.grid, setups, facts
        self.subjects, self._ways = range(len(setups)), ways(setups[0].protocol)
        search = study.horizon(formats=self.grid.formats[0])
        self.lengths = search.lengths(setups[0])
        self.curves = list(map(search.curves, setups))
        self._changing = [tier for tier in self.grid.tiers if tier != TIERS[0]] or [TIERS[0]]
        self._searched: list[list[Trial]] = [[] for _ in setups]
        self._asked: dict[int, dict[tuple[int, str, Protocol], Trial]] = defaultdict(dict)
        self.taken: dict[str, Trial] = {}

    def take(self, trials: Iterable[Trial]) -> None:
        who = [replace(setup, protocol=self.setups[0].protocol) for setup in self.setups]
        for trial in trials:
            setup, index = replace(trial.condition.setup, protocol=who[0].protocol), trial.index
            spec = self.grid.spec(trial.tier, self.grid.variables[0], trial.length, index) if index >= 0 else None
            # A run that has a name may hold trials of other commands.
            if setup not in who or not spec or spec.problem_id != trial.problem_id or trial.repeat:
                continue
            self.taken[trial.trial_id] = trial
            if index >= _STARTS[TRACKING]:
                self._asked[index][who.index(setup), trial.format.name, trial.protocol] = trial
            elif trial.protocol == setup.protocol:
                self._searched[who.index(setup)].append(trial)
        for curves, searched in zip(self.curves, self._searched, strict=True):
            for curve in curves:
                curve.catch_up({trial.trial_id: trial for trial in searched}.values())

    @property
    def questions(self) -> list[str]:
        return [question for question in SHARES if question != CHOICE or len(self.setups) == 2]

    def sides(self, question: str, subject: int) -> list[Side]:
        """The first is the reference."""
        plain = Side(subject, self.grid.formats[0], self.setups[0].protocol)
        if question == CHOICE:
            return [plain._replace(subject=each) for each in self.subjects]
        if question == FORMAT:
            return [plain._replace(format=format) for format in self.grid.formats]
        if question == REMEDY:
            return [plain, plain._replace(protocol=self._ways[self.facts[REMEDY]])]
        return [plain._replace(protocol=self._ways[SLIPS])] if question == SLIPS else [plain]

    def _indexes(self, question: str) -> range:
        return range(_STARTS[question], _STARTS[question] + PROBLEMS[question])

    def _trial(self, index: int, side: Side) -> Trial | None:
        return self._asked[index].get((side.subject, side.format.name, side.protocol))

    def trials(self, question: str, subject: int) -> list[Trial]:
        if question == HORIZON:
            return [trial for curve in self.curves[subject] for trial in curve.trials]
        sides = self.sides(question, subject)
        return [trial for index in self._indexes(question) for side in sides if (trial := self._trial(index, side))]

    def paired(self, question: str, subject: int) -> list[Paired]:
        reference, *others = self.sides(question, subject)
        results = []
        for side in others:
            result, counts = Paired([], Flips(0, 0, 0), SIGNIFICANCE / 2 / len(others)), [0, 0, 0]
            for index in self._indexes(question):
                first, second = self._trial(index, reference), self._trial(index, side)
                if first and second and first.call and second.call and not result.is_settled:
                    counts[1 + (second.outcome == "correct") - (first.outcome == "correct")] += 1
                    result = Paired([*result.pairs, (first, second)], Flips(*counts), result.level)
            results.append(result)
        return results

    def trouble(self, subject: int) -> str:
        """What the first question has shown to make the others pointless."""
        outcomes = [trial.outcome for trial in self.trials(TRACKING, subject) if trial.call]
        if len(outcomes) < PROBLEMS[TRACKING] / 3:
            return ""
        if outcomes.count("unparsed") + outcomes.count("refused") > len(outcomes) / 2:
            return UNREADABLE
        return FAILS_AT_ONCE if outcomes.count("correct") <= len(outcomes) / 10 else ""

    def why_skipped(self, question: str, subject: int) -> str:
        if question in (TRACKING, CHOICE):
            return BOTH_FAIL if question == CHOICE and all(map(self.trouble, self.subjects)) else ""
        # Logs and remedies have most to say about a model that fails at once.
        if (trouble := self.trouble(subject)) == UNREADABLE or (trouble and question in (HORIZON, FORMAT)):
            return trouble
        never_broke = all(
            curve.fit and curve.fit.estimate.status == BEYOND and not curve.waiting for curve in self.curves[subject]
        )
        reasons = {
            SLIPS: "" if self.facts[SLIPS][subject] else NO_LOG,
            FORMAT: "" if len(self.grid.formats) > 1 else ONE_FORMAT,
            REMEDY: NEVER_BROKE if never_broke else "",
        }
        return reasons.get(question, "")

    def _near_the_break(self) -> tuple[str, int]:
        """The hardest tier on which a model is seen to break, and the length at which it does."""
        fits = [
            (curve.tier, curve.fit)
            for curves in self.curves
            for curve in curves
            if curve.fit and curve.tier in self._changing
        ]
        broken = [each for each in fits if each[1].estimate.status == FOUND] or fits
        if not broken:
            return max(self._changing, key=TIERS.index), self.lengths[0]
        tier = max((tier for tier, _ in broken), key=TIERS.index)
        middle = geometric_mean(
            fit.estimate.horizon or min(fit.quantiles[1], fit.longest, _LONGEST_SIDE_TEST)
            for each, fit in broken
            if each == tier
        )
        return tier, min(self.lengths, key=lambda length: max(length / middle, middle / length))

    def _furthest_apart(self) -> tuple[str, int]:
        """Where the two fitted curves differ most. A model with no curve is taken to fail."""
        gaps = {}
        for two in zip(*self.curves, strict=True):
            fits = [curve.fit for curve in two if curve.fit]
            reach = max((fit.longest for fit in fits), default=0)
            for length in (length for length in self.lengths if length <= reach and two[0].tier in self._changing):
                first, second, *_ = [*(fit.accuracy(min(length, 8 * fit.longest))[1] for fit in fits), 0.0]
                # Where the curves are alike, the best chance of a gap is where the models are right half the time.
                gaps[two[0].tier, length] = abs(first - second) + 0.4 * min(first + second, 2 - first - second) / 2
        return max(gaps, key=gaps.__getitem__) if gaps else (min(self._changing, key=TIERS.index), self.lengths[0])

    def _cell(self, question: str) -> tuple[str, int]:
        if question == CHOICE:
            return self._furthest_apart()
        if question == SLIPS:
            return max(self._changing, key=TIERS.index), max(self.lengths[0], min(_LOG_LENGTH, self.lengths[-1]))
        return self._near_the_break()

    def waiting(self, question: str, subject: int) -> Iterator[list[Ask]]:
        """What the question still needs of this model, problem by problem."""
        if self.why_skipped(question, subject) or (question == CHOICE and subject):
            return
        sides = self.sides(question, subject)
        if question == HORIZON:
            # The curve that has had least goes first, so that easy tiers cannot use up the share on long problems.
            for curve in sorted(self.curves[subject], key=_turn_of):
                yield from ([Ask(sides[0], spec)] for spec in curve.waiting)
            return
        if any(each.is_settled for each in self.paired(question, subject)):
            return
        cell = None
        for index in self._indexes(question):
            if missing := [side for side in sides if not self._trial(index, side)]:
                # A problem that one side has met stays as it was, whatever has been learnt since.
                if begun := next(iter(self._asked[index].values()), None):
                    tier, length = begun.tier, begun.length
                elif question == TRACKING:
                    tier, length = self._changing[index % len(self._changing)], self.lengths[0]
                else:
                    tier, length = cell = cell or self._cell(question)
                yield [Ask(side, self.grid.spec(tier, self.grid.variables[0], length, index)) for side in missing]


def _turn_of(curve: Curve) -> tuple[float, int]:
    return curve.effort + (len(curve.waiting) * curve.expected_effort if curve.waiting else 0), -TIERS.index(curve.tier)
