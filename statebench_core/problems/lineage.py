"""Which lines a final value depends on."""

from statebench_core.problems.trace import CONSTANT, COPY, Trace


def lineage(trace: Trace, register: int) -> list[int]:
    """In order: the constant that the value began as, then each line that moved or changed it."""
    lines = []
    for line, kind, target, operand in trace.backwards():
        if target == register:
            lines.append(line)
            if kind == CONSTANT:
                break
            if kind == COPY:
                register = operand
    return lines[::-1]


def lines_needed(trace: Trace, tier: str) -> set[int]:
    """The lines that settle the whole final state, for a reader who knows the tier's rule."""
    if tier == "r-trivial":
        return set(trace.first_writes.tolist())
    return {line for register in range(trace.registers) for line in lineage(trace, register)}
