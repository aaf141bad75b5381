"""A question that chooses its problems from the replies so far.

All that an inquiry knows follows from the trials. So a stopped run, a larger budget and a finding that is read from
the store all arrive at the same point, and several inquiries can share one run.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.format import FINGERPRINT_DIGITS, Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.prompt import render
from statebench_core.problems.family import in_effect
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIER_WORDS
from statebench_core.running.calls.ledger import NO_LIMIT, Limit
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.store.condition import Setup
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence, Finding

# Each kind of inquiry numbers its problems from a start of its own, so what one has chosen is tested on fresh ones.
TRACKING_START, CHOICE_START, WORDING_TEST_START, SLIPS_START, REMEDY_START, WORDING_SEARCH_START, TRUST_START = range(
    10_000, 80_000, 10_000
)
# What a call costs besides its statements, counted in statements.
CALL_OVERHEAD = 16
# A local model writes a whole batch in little more time than one reply. Others are asked a few problems at a time.
_BATCHES_FROM, _CALLS_IN_A_BATCH, _CALLS_OTHERWISE = 32, 48, 12


class Way(NamedTuple):
    """One way of putting problems: to which of the study's models, with which settings, and in which words."""

    subject: int
    setup: Setup
    format: Format

    def with_protocol(self, protocol: Protocol) -> "Way":
        return self._replace(setup=replace(self.setup, protocol=protocol))


class Ask(NamedTuple):
    way: Way
    spec: Spec

    @property
    def batch(self) -> Batch:
        return Batch([render(make_problem(self.spec), self.way.format)], self.way.setup.protocol)


def level_of(spec: Spec) -> Spec:
    """What problems of one tier, size and family have in common."""
    return replace(spec, index=0, family=in_effect(spec.family, spec.tier))


def describe_level(spec: Spec) -> str:
    """Such as `with 4 changes, where values are overwritten`."""
    return f"with {changes(spec.length)}, where {TIER_WORDS[spec.tier].lower()}"


def changes(count: float) -> str:
    return "1 change" if count == 1 else f"{count:,.0f} changes"


class Answers:
    """The trials of a run, found by what was asked."""

    def __init__(self, grid: Grid) -> None:
        self._seed = grid.seed
        self._trials: dict[tuple[Setup, str], dict[int, dict[Spec, Trial]]] = defaultdict(lambda: defaultdict(dict))
        self.all: dict[str, Trial] = {}

    def add(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            # A run that has a name may hold the trials of other commands too.
            if trial.spec and trial.spec.seed == self._seed and not trial.repeat:
                way = Way(0, trial.condition.setup, trial.format)
                self._by_index(way)[trial.spec.index][level_of(trial.spec)] = trial
                self.all[trial.trial_id] = trial

    def _by_index(self, way: Way) -> dict[int, dict[Spec, Trial]]:
        return self._trials[way.setup, way.format.fingerprint[:FINGERPRINT_DIGITS]]

    def to(self, ask: Ask) -> Trial | None:
        return self._by_index(ask.way)[ask.spec.index].get(level_of(ask.spec))

    def at(self, way: Way, indexes: Iterable[int]) -> list[Trial]:
        """The trials of the problems with these numbers, whatever their level."""
        by_index = self._by_index(way)
        return [trial for index in indexes if index in by_index for trial in by_index[index].values()]

    def missing(self, ways: Iterable[Way], specs: Iterable[Spec]) -> list[list[Ask]]:
        """What is left of asking each problem in each way, problem by problem."""
        problems = ([Ask(way, spec) for way in ways if not self.to(Ask(way, spec))] for spec in specs)
        return [asks for asks in problems if asks]

    @classmethod
    def of_evidence(cls, grid: Grid, evidence: Evidence) -> "Answers":
        answers = cls(grid)
        # A conversation that is still under way is no failed call.
        answers.add(trial for trial in evidence.trials if not (trial.turns_so_far and evidence.is_partial))
        return answers


class Inquiry(ABC):
    @abstractmethod
    def waiting(self) -> list[list[Ask]]:
        """What it would ask next, problem by problem. Empty once it has its answer."""

    @abstractmethod
    def trials(self) -> list[Trial]:
        """Those that its finding rests on."""

    @abstractmethod
    def read(self, evidence: Evidence) -> Finding:
        """`evidence` holds its `trials` alone, and at least one has a reply."""

    def finding(self, evidence: Evidence) -> Finding | None:
        """None until one of its problems has a reply."""
        trials = self.trials()
        return self.read(evidence.part(trials, not self.waiting())) if any(trial.call for trial in trials) else None

    def work_left(self) -> float:
        """Roughly what it has yet to ask, counted in statements."""
        return sum(ask.spec.length + CALL_OVERHEAD for asks in self.waiting() for ask in asks)


def right_of(trials: Iterable[Trial]) -> tuple[int, int]:
    """How many were right, and how many were scored."""
    outcomes = [trial.outcome for trial in trials if trial.call]
    return outcomes.count("correct"), len(outcomes)


def take_stored(answers: Answers, progress: Progress) -> None:
    """Calls that failed in an earlier start are asked again."""
    answers.add(trial for trial in progress.stored() if trial.outcome != "error")


def next_asks(waiting: Sequence[Sequence[Ask]], progress: Progress) -> list[Ask]:
    """Whole problems, until each model has a round's worth of calls."""
    can_batch = all(subject.model.concurrency >= _BATCHES_FROM for subject in progress.subjects)
    size = _CALLS_IN_A_BATCH if can_batch else _CALLS_OTHERWISE
    asks: list[Ask] = []
    for problem in waiting:
        asks += problem
        if len(asks) >= size * len({ask.way.subject for ask in asks}):
            break
    return asks


def put(
    asks: Sequence[Ask], answers: Answers, progress: Progress, share: Limit = NO_LIMIT
) -> Generator[Round, None, bool]:
    """A round for each model. Returns whether the share was enough for all."""
    begun: set[Spec] = set()
    unmet: set[Spec] = set()
    for subject in sorted({ask.way.subject for ask in asks}):
        own = [ask for ask in asks if ask.way.subject == subject and ask.spec not in unmet]
        if not own:
            continue
        # Pairs must be complete, so the second model may exceed the share to answer what the first already has.
        is_completing_pairs = share != NO_LIMIT and any(ask.spec in begun for ask in own)
        yield Round([ask.batch for ask in own], subject, progress.limit if is_completing_pairs else share)
        answers.add(progress.answers())
        begun |= {ask.spec for ask in own}
        unmet |= {ask.spec for ask in own if not answers.to(ask)}
    return not unmet


def pursue(inquiry: Inquiry, answers: Answers, progress: Progress) -> Iterator[Round]:
    """The rounds of a study that is one inquiry."""
    opening = inquiry.waiting()
    take_stored(answers, progress)
    # A run begins with a round, even if the store has every answer.
    waiting = inquiry.waiting() or opening
    while waiting and (yield from put(next_asks(waiting, progress), answers, progress)):
        waiting = inquiry.waiting()
