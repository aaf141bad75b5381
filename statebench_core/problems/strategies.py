"""Ways to read a program that keep less than its whole state."""

from collections.abc import Collection, Sequence
from operator import eq

import numpy as np

from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Column, Trace

Prediction = Sequence[int | None]
EVERY_KIND = (CONSTANT, COPY, INCREMENT)


def first_write(program: Trace) -> Prediction:
    return last_constants(program, program.constants[::-1])


def constants_only(program: Trace) -> Prediction:
    return last_constants(program, program.constants)


def last_constants(program: Trace, lines: Column) -> Prediction:
    """What the last of `lines` to write each register gives it."""
    return [None if line < 0 else program.operands.item(line) for line in program.last_writes(lines).tolist()]


def follow(program: Trace, kinds: tuple[int, ...], window: int | None = None) -> Prediction:
    """Run the statements of the given kinds, within the last `window` statements if there is one."""
    state: list[int | None] = [None] * program.registers
    for kind, target, operand in program.lines(max(0, len(program) - window) if window else 0):
        if kind not in kinds:
            continue
        if kind == CONSTANT:
            state[target] = operand
        elif kind == COPY:
            state[target] = state[operand]
        elif (held := state[target]) is not None:
            state[target] = (held + operand) % program.modulus if program.modulus else held + operand
    return state


def _follow_only(program: Trace, cast: Collection[int]) -> Prediction:
    """Run the statements about `cast`. A value that is copied from anybody else is unknown."""
    is_about_cast = np.isin(program.targets, list(cast))
    return follow(program.select(is_about_cast.nonzero()[0]), EVERY_KIND)


def opening_cast(program: Trace) -> Prediction:
    """Follows those who have a value before the first update, and nobody else."""
    return _follow_only(program, program.targets[: program.opening].tolist())


def without_newcomers(program: Trace) -> Prediction:
    """The same, for a trace that knows its newcomers even if they arrive at the top."""
    return _follow_only(program, set(range(program.registers)).difference(program.newcomers))


def agreement(state: Prediction, options: Sequence[Sequence[int]]) -> list[int]:
    """How many registers each option has in common with `state`."""
    return [sum(map(eq, state, option)) for option in options]
