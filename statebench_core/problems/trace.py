"""A straight-line program over registers, held as three NumPy columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from statebench_core.errors import WorkbenchError

Column = NDArray[np.int64]
State = tuple[int, ...]
Line = tuple[int, int, int]

# The codes are the ones hashed into Ai2's instance ids.
CONSTANT, COPY, INCREMENT = 0, 1, 2
_KINDS = 3
_MAX_REGISTERS = 1_024


@dataclass(frozen=True, eq=False)
class Trace:
    """Line i writes to `targets[i]`; its operand is a value, a source register or a delta.

    Registers 0 to `variables - 1` are ordinary. The scratch register, if any, comes after them.
    `modulus` is None where a program states none; increments then do not wrap.
    `newcomers` are the ordinary registers that are not of the opening cast, in order of arrival.
    """

    kinds: Column
    targets: Column
    operands: Column
    variables: int
    modulus: int | None
    has_scratch: bool = True
    newcomers: tuple[int, ...] = ()

    @classmethod
    def from_lines(
        cls,
        lines: Iterable[Line],
        variables: int,
        modulus: int | None,
        has_scratch: bool = True,
        newcomers: tuple[int, ...] = (),
    ) -> "Trace":
        kinds, targets, operands = np.array(list(lines), dtype=np.int64).reshape(-1, 3).T.copy()
        return cls(kinds, targets, operands, variables, modulus, has_scratch, newcomers)

    def __len__(self) -> int:
        return len(self.kinds)

    @property
    def registers(self) -> int:
        return self.variables + self.has_scratch

    @property
    def length(self) -> int:
        """Assignments after the initial ones, of which there is one per register."""
        return len(self) - self.registers

    def uses(self, kind: int) -> bool:
        return kind in self._kind_bytes

    @cached_property
    def _kind_bytes(self) -> bytes:
        return self.kinds.astype(np.uint8).tobytes()

    @cached_property
    def constants(self) -> Column:
        """The lines that assign a constant."""
        lines: Column = (self.kinds == CONSTANT).nonzero()[0]
        return lines

    def lines(self, start: int = 0, stop: int | None = None) -> Iterable[Line]:
        columns = (self.kinds, self.targets, self.operands)
        return zip(*(column[start:stop].tolist() for column in columns), strict=True)

    @cached_property
    def packed(self) -> Column:
        """Each line as one number, which is far quicker to look up than a tuple. `unpack` is the inverse."""
        return (self.operands * _MAX_REGISTERS + self.targets) * _KINDS + self.kinds

    def backwards(self, block: int = 2048) -> Iterator[tuple[int, int, int, int]]:
        """Numbered lines from last to first. Converted a block at a time, because most walks end early."""
        for stop in range(len(self), 0, -block):
            start = max(0, stop - block)
            columns = (column[start:stop][::-1].tolist() for column in (self.kinds, self.targets, self.operands))
            yield from zip(range(stop - 1, start - 1, -1), *columns, strict=True)

    def head(self, count: int) -> "Trace":
        """The program cut off after its first `count` lines."""
        return self.select(slice(count))

    def select(self, lines: Column | slice) -> "Trace":
        return replace(self, kinds=self.kinds[lines], targets=self.targets[lines], operands=self.operands[lines])

    @cached_property
    def written(self) -> Column:
        """The value that each line writes."""
        if not (self.uses(COPY) or self.uses(INCREMENT)):
            return self.operands
        state: dict[int, int] = {}
        written: list[int] = []
        modulus = self.modulus
        try:
            for kind, target, value in self.lines():
                if kind == COPY:
                    value = state[value]
                elif kind == INCREMENT:
                    value = (state[target] + value) % modulus if modulus else state[target] + value
                state[target] = value
                written.append(value)
        except KeyError:
            raise WorkbenchError(
                f"Statement {len(written) + 1} reads a variable that has no value yet. Assign it first."
            ) from None
        return np.array(written, dtype=np.int64)

    @cached_property
    def _by_register(self) -> Column:
        """The line numbers, sorted by target. Narrow integers get NumPy's linear-time sort."""
        return self.targets.astype(np.int16).argsort(kind="stable")

    @cached_property
    def overwritten(self) -> Column:
        """The value that each line's target held before it. Meaningless for a first write."""
        order = self._by_register
        before = self.written.copy()
        before[order[1:]] = self.written[order[:-1]]
        return before

    def state_after(self, count: int) -> tuple[int | None, ...]:
        """Every register after the first `count` lines; None for one not yet written."""
        lines = self.last_writes(np.arange(min(count, len(self)))).tolist()
        return tuple([None if line < 0 else self.written.item(line) for line in lines])

    @cached_property
    def first_writes(self) -> Column:
        """For each register, the line that first writes it; -1 if none does."""
        return self.last_writes(np.arange(len(self) - 1, -1, -1))

    @property
    def arrivals(self) -> Column:
        """The line at which each newcomer arrives, of those that have."""
        lines: Column = self.first_writes[list(self.newcomers)]
        return lines[lines >= 0]

    def with_newcomers(self, count: int) -> "Trace":
        """For a trace that was read back from text: the last `count` variables to be given a value are newcomers."""
        in_order = self.first_writes[: self.variables].argsort()
        return replace(self, newcomers=tuple(in_order[self.variables - count :].tolist()))

    @property
    def opening(self) -> int:
        """How many lines come before any register is written for a second time."""
        seen = set()
        for target in self.targets[: self.registers].tolist():
            if target in seen:
                break
            seen.add(target)
        return len(seen)

    def last_writes(self, lines: Column) -> Column:
        """For each register, the last of `lines` to write it; -1 if none does."""
        last = np.array([-1] * self.registers)
        # Where an index repeats, the last value stays.
        last[self.targets[lines]] = lines
        return last

    def reads(self) -> Column:
        """For each line, the earlier line whose value it reads; -1 for a constant."""
        _ = self.written  # Refuses a program that reads a variable before writing it.
        lines = np.arange(len(self))
        # Sorted by register and then by line, the write that a read sees is the entry just before it.
        order = self._by_register
        writes = (self.targets * len(self) + lines)[order]
        reads = np.where(self.kinds == COPY, self.operands, self.targets) * len(self) + lines
        return np.where(self.kinds == CONSTANT, -1, order[writes.searchsorted(reads) - 1])

    @cached_property
    def final_state(self) -> State:
        written, lines = self.written, self.last_writes(np.arange(len(self)))
        if -1 in lines.tolist():
            raise WorkbenchError("A variable of this program is never assigned. Give each one a value.")
        return tuple(written[lines].tolist())


def unpack(packed: int) -> Line:
    rest, kind = divmod(packed, _KINDS)
    operand, target = divmod(rest, _MAX_REGISTERS)
    return kind, target, operand
