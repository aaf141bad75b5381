"""Ways to read a program that keep less than its whole state."""

from collections.abc import Sequence

from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Trace

Prediction = Sequence[int | None]
EVERY_KIND = (CONSTANT, COPY, INCREMENT)


def first_write(program: Trace) -> Prediction:
    state: list[int | None] = [None] * program.registers
    for kind, target, value in program.lines():
        if kind == CONSTANT and state[target] is None:
            state[target] = value
            if None not in state:
                break
    return state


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


def agreement(state: Prediction, options: Sequence[Sequence[int]]) -> list[int]:
    """How many registers each option has in common with `state`."""
    return [sum(a == b for a, b in zip(state, option, strict=True)) for option in options]
