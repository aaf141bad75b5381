"""Check each line of a log against the model's own state before it, so that one mistake counts once."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple

from statebench_core.formats.format import Format
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Line, Trace
from statebench_core.scoring.logs.alignment import aligned
from statebench_core.scoring.logs.entries import entries_of
from statebench_core.scoring.logs.entry import Entry
from statebench_core.scoring.logs.values import Values

OLDER, NO_UPDATE, STRAY, ARITHMETIC, OTHER = CAUSES = (
    "an older value of the source",
    "no update",
    "another variable changed too",
    "wrong arithmetic",
    "some other value",
)
RIGHT, SLIP, UNREAD, SKIPPED, EXTRA = "right", "slip", "unread", "skipped", "extra"


class Step(NamedTuple):
    line: int | None
    """The program's statement, from 0. None for an entry that is repeated or invented."""
    verdict: str
    text: str = ""
    cause: str = ""
    chances: Mapping[str, float] = MappingProxyType({})
    """How often a wrong value that is drawn from those in play would be put down to each cause."""
    sentence: str = ""
    luck: float = 0.0
    """How often the value of a variable that is picked at random would have been right."""


@dataclass
class Log:
    statements: int
    steps: list[Step] = field(default_factory=list)

    @property
    def checked(self) -> list[Step]:
        return [step for step in self.steps if step.verdict in (RIGHT, SLIP)]

    @property
    def slips(self) -> list[Step]:
        return [step for step in self.steps if step.verdict == SLIP]

    @property
    def lost_places(self) -> int:
        """A stretch of skipped, repeated or invented statements counts once."""
        is_lost = [False, *(step.verdict in (SKIPPED, EXTRA) for step in self.steps)]
        return sum(now and not before for before, now in pairwise(is_lost))


class _Follower:
    """The state as the log has it. A variable is left out of it while the log does not say what it holds."""

    def __init__(self, trace: Trace, format: Format, names: tuple[str, ...]) -> None:
        self._modulus, self._spell, self._names = trace.modulus, format.spell, names
        self.state: dict[int, int] = {}
        self._held_until: dict[int, dict[int, int]] = defaultdict(dict)
        self._in_play: set[int] = set()

    def result(self, statement: Line) -> int | None:
        kind, target, operand = statement
        if kind != INCREMENT:
            return operand if kind == CONSTANT else self.state.get(operand)
        if target not in self.state:
            return None
        return (self.state[target] + operand) % self._modulus if self._modulus else self.state[target] + operand

    def luck(self, statement: Line) -> float:
        return list(self.state.values()).count(self.result(statement)) / max(1, len(self.state))  # type: ignore[arg-type]

    def take(self, entry: Entry, line: int) -> None:
        kind, target, operand = entry.statement
        written = {target: operand} if kind == CONSTANT else {}
        written |= {register: value for register, value in entry.values.items() if value is not None}
        for register, value in written.items():
            if self.state.get(register, value) != value:
                self._held_until[register][self.state[register]] = line
            self.state[register] = value
            self._in_play.add(value)
        # A value that could not be read may have been a slip, which must not be put down to a later line.
        if target not in written or entry.values.get(target, operand) is None:
            self.state.pop(target, None)

    def check(self, entry: Entry, line: int) -> Step:
        kind, target, operand = entry.statement
        due, before, given = self.result(entry.statement), self.state.get(target), entry.values.get(target)
        name, opening = self._names[target], f"Line {line + 1:,}"
        if due is None or given is None or given == due:
            for register, value in entry.values.items():
                if register != target and value is not None and (held := self.state.get(register, value)) != value:
                    change = f"{self._names[register]} from {self._spell(held)} to {self._spell(value)}"
                    sentence = f"{opening} writes only to {name}, but the log also changes {change}."
                    return Step(line, SLIP, entry.text, STRAY, {}, sentence)
            return Step(line, UNREAD if due is None or given is None else RIGHT, entry.text)
        source = operand if kind == COPY else target
        older = {} if kind == INCREMENT else self._held_until[source]
        if given == before:
            cause, told = NO_UPDATE, f"leaves {name} at {self._spell(given)}"
        elif given in older:
            held_by = f"{self._names[source]} held until line {older[given] + 1:,}"
            cause, told = OLDER, f"uses {self._spell(given)}, which {held_by}"
        else:
            cause, told = ARITHMETIC if kind == INCREMENT else OTHER, f"sets {name} to {self._spell(given)}"
        sentence = f"{opening} {told}. By the log so far, it should be {self._spell(due)}."
        return Step(line, SLIP, entry.text, cause, self._chances(kind, due, before, older), sentence)

    def _chances(self, kind: int, due: int, before: int | None, older: dict[int, int]) -> dict[str, float]:
        wrong = len(self._in_play) - (due in self._in_play)
        wrong = max(1, (self._modulus or 0) - 1 if kind == INCREMENT else 0, wrong)
        unchanged = (before not in (None, due)) / wrong
        stale = (len(older) - len({due, before} & older.keys())) / wrong
        return {NO_UPDATE: unchanged, OLDER: stale, ARITHMETIC if kind == INCREMENT else OTHER: 1 - unchanged - stale}


def read_log(reply: str, trace: Trace, format: Format) -> Log:
    """`reply` is without its reasoning."""
    names, program = format.names(trace.variables, trace.has_scratch), list(trace.lines())
    entries = _fullest_pass(entries_of(reply, format, names, program), program)
    log, follower, latest = Log(len(program)), _Follower(trace, format, names), 0
    pairs = list(aligned([entry.statement for entry in entries], program))
    unwritten = _unwritten_after(pairs, program)
    for position, line in pairs:
        if position is not None:
            entry, latest = entries[position], latest if line is None else line
            if position in unwritten and (entry.has_lines_below or position < len(entries) - 1):
                # Those statements may be there in words that were not recognised, and then the values are theirs.
                entry = replace(entry, values=_without_conflicts(entry, unwritten[position], follower))
            step = Step(None, EXTRA, entry.text) if line is None else follower.check(entry, line)
            log.steps.append(step._replace(luck=follower.luck(entry.statement)))
            follower.take(entry, latest)
        elif line is not None:
            # The model may have run the statement without writing it down.
            follower.state.pop(program[line][1], None)
            log.steps.append(Step(line, SKIPPED))
    return log


def _unwritten_after(pairs: list[tuple[int | None, int | None]], program: list[Line]) -> dict[int, set[int]]:
    """For each entry after which the log leaves out statements or ends early: the registers that those write."""
    unwritten: dict[int, set[int]] = defaultdict(set)
    reached = max((line for _, line in pairs if line is not None), default=-1)
    latest = -1
    for position, line in [*pairs, *((None, line) for line in range(reached + 1, len(program)))]:
        if line is None:
            continue
        if position is None:
            unwritten[latest].add(program[line][1])
        else:
            latest = position
    return dict(unwritten)


def _without_conflicts(entry: Entry, registers: set[int], follower: _Follower) -> Values:
    """The entry's values, less those of these registers that its own statement does not explain."""
    explained = follower.state | {entry.target: follower.result(entry.statement)}
    return {
        register: None if register in registers and value != explained.get(register) else value
        for register, value in entry.values.items()
    }


def _fullest_pass(entries: list[Entry], program: list[Line]) -> list[Entry]:
    """A reply may copy out the program first, or start again. Then the pass that gives the most values is its log."""
    opening, statements = program[:3], [entry.statement for entry in entries]
    if any(program[start : start + 3] == opening for start in range(1, len(program))):
        return entries
    starts = [start for start in range(1, len(entries)) if statements[start : start + 3] == opening]
    passes = [entries[start:stop] for start, stop in pairwise([0, *starts, len(entries)])]
    return max(
        passes,
        key=lambda each: (
            sum(one.values.get(one.target) is not None for one in each),
            sum(len(one.text) for one in each),
        ),
    )
