"""Delta debugging: drop ever smaller pieces of a program for as long as the model still gets it wrong.

Each step follows from the answers before it. So a second start retraces the first through the store, and so does the
finding.
"""

from collections.abc import Generator
from random import Random
from typing import NamedTuple

from statebench_core.formats.prompt import Prompt
from statebench_core.store.trial import Trial
from statebench_core.studies.shrink.programs import (
    lines_without,
    prompt_of,
    runnable,
    with_other_statements,
    with_other_values,
)

GIVEN, SMALLER, OTHER_VALUES, OTHER_STATEMENTS = "as given", "fewer lines", "other values", "other statements"
MOST_PROGRAMS = 300
_VALUE_TRIES, _UNRELATED_TRIES = 6, 4
# A failure in so few statements is worth a report, whatever its cause.
_SMALL = 4
# A model that fails by length alone gives way on no piece, and trying every line of its program would take long.
_PIECES_BEFORE_SUSPECTING_LENGTH = 6


class Question(NamedTuple):
    prompt: Prompt
    repeat: int


class Step(NamedTuple):
    """One program that was asked. Where it was asked twice, the trial is the second."""

    purpose: str
    trial: Trial

    @property
    def statements(self) -> int:
        return self.trial.length + len(self.trial.answer)

    @property
    def has_failed(self) -> bool:
        """A reply that was cut off, refused or unreadable is not the failure that is being shrunk."""
        return self.trial.outcome == "wrong"


Asking = Generator[Question, Trial, bool]


class Shrinking:
    def __init__(self, given: Prompt, is_sampling: bool, shortest_length: int) -> None:
        """A model that `is_sampling` must get a program wrong twice. `shortest_length` is what the protocol needs."""
        self._given, self._is_sampling, self._shortest_length = given, is_sampling, shortest_length
        self._prompt, self._tried = given, {given.prefix}
        self.steps: list[Step] = []
        self.smallest: Step | None = None
        self.is_down_to_length = self.is_finished = self.has_given_up = False

    def questions(self) -> Generator[Question, Trial, None]:
        """Send in the trial of each question, to get the next."""
        if (yield from self._fails(self._given, GIVEN)):
            self.smallest = self.steps[-1]
            yield from self._shrink()
            if not self.is_down_to_length:
                yield from self._try_other_values()
        self.is_finished = True

    def _fails(self, prompt: Prompt, purpose: str) -> Asking:
        self.steps.append(Step(purpose, (yield Question(prompt, 0))))
        if self.steps[-1].has_failed and self._is_sampling and purpose in (GIVEN, SMALLER):
            self.steps[-1] = Step(purpose, (yield Question(prompt, 1)))
        return self.steps[-1].has_failed

    @property
    def _size(self) -> int:
        return len(self._prompt.problem.trace)

    def _shrink(self) -> Generator[Question, Trial, None]:
        piece, has_checked_length = max(1, self._size // 2), False
        while not self.has_given_up:
            has_shrunk = yield from self._drop_pieces(piece)
            if piece == 1 and not has_shrunk and not (yield from self._drop_a_variable()):
                break
            is_stuck = not has_shrunk and piece > 1 and self._size >= _PIECES_BEFORE_SUSPECTING_LENGTH * piece
            if is_stuck and not has_checked_length:
                has_checked_length = True
                if (yield from self._fails_by_length_alone()):
                    return
            if not has_shrunk or piece >= self._size:
                piece = max(1, min(piece, self._size) // 2)
        if self._size > _SMALL:
            yield from self._fails_by_length_alone()

    def _drop_pieces(self, piece: int) -> Asking:
        """From the end, since no line before a piece depends on it."""
        stop, has_shrunk = self._size, False
        while stop > 0 and not self.has_given_up:
            start = max(0, stop - piece)
            if (yield from self._try_keeping([*range(start), *range(stop, self._size)])):
                has_shrunk = True
            stop = min(start, self._size)
        return has_shrunk

    def _drop_a_variable(self) -> Asking:
        trace = self._prompt.problem.trace
        for register in reversed(range(trace.registers)):
            if (yield from self._try_keeping(lines_without(trace, register))):
                return True
        return False

    def _try_keeping(self, kept: list[int]) -> Asking:
        trace = self._prompt.problem.trace
        lines = list(trace.lines())
        if not 0 < len(kept := runnable(trace, kept)) < len(lines):
            return False
        smaller = prompt_of([lines[line] for line in kept], self._prompt)
        if smaller.prefix in self._tried or smaller.problem.length < self._shortest_length:
            return False
        if len(self.steps) >= MOST_PROGRAMS - _VALUE_TRIES - 2 * _UNRELATED_TRIES:
            self.has_given_up = True
            return False
        self._tried.add(smaller.prefix)
        if has_failed := (yield from self._fails(smaller, SMALLER)):
            self._prompt, self.smallest = smaller, self.steps[-1]
        return has_failed

    def _fails_by_length_alone(self) -> Asking:
        rng = Random(self._prompt.prefix)
        for _ in range(_UNRELATED_TRIES):
            if not (yield from self._fails(with_other_statements(self._prompt, rng), OTHER_STATEMENTS)):
                return False
        self.is_down_to_length = True
        return True

    def _try_other_values(self) -> Generator[Question, Trial, None]:
        rng = Random(self._prompt.prefix)
        for _ in range(_VALUE_TRIES):
            if (other := with_other_values(self._prompt, rng)).prefix not in self._tried:
                self._tried.add(other.prefix)
                yield from self._fails(other, OTHER_VALUES)
