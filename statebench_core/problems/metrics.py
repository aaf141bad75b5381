"""Ai2's two measures of difficulty: dependency length and sensitivity."""

from dataclasses import dataclass
from statistics import multimode

import numpy as np

from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Trace


@dataclass(frozen=True)
class Metrics:
    """Both cover the ordinary variables only. docs/concepts.md has the definitions."""

    dependency_lengths: tuple[int, ...]
    boundaries: int
    coverage: float
    density: float
    mean_live_fanout: float

    @property
    def max_dependency(self) -> int:
        return max(self.dependency_lengths)

    @property
    def mean_dependency(self) -> float:
        return sum(self.dependency_lengths) / len(self.dependency_lengths)

    @property
    def modal_dependency(self) -> int:
        return min(multimode(self.dependency_lengths))


def measure(trace: Trace) -> Metrics:
    """Follow each variable's final value backwards to the constant that it came from.

    An output depends on exactly one register at any moment, so one backward walk yields both measures.
    """
    variables = trace.variables
    boundaries_before = _boundaries_before(trace)
    feeds = [[register] for register in range(variables)] + [[]]
    depths = [0] * variables
    # Each register's set of outputs last changed at this many boundaries from the start.
    since = [boundaries_before[-1]] * (variables + 1)
    fed_total = live_total = 0
    unresolved = variables

    def close_span(register: int, now: int) -> None:
        nonlocal fed_total, live_total
        if register < variables and feeds[register]:
            live_total += since[register] - now
            fed_total += (since[register] - now) * len(feeds[register])
        since[register] = now

    for line, kind, target, operand in trace.backwards():
        outputs = feeds[target]
        if not outputs:
            continue
        if kind != CONSTANT:
            for output in outputs:
                depths[output] += 1
            if kind == INCREMENT or operand == target:
                continue
        close_span(target, boundaries_before[line])
        feeds[target] = []
        if kind == COPY:
            close_span(operand, boundaries_before[line])
            feeds[operand] += outputs
        elif not (unresolved := unresolved - len(outputs)):
            break

    boundaries = boundaries_before[-1]
    return Metrics(
        dependency_lengths=tuple(depths),
        boundaries=boundaries,
        coverage=live_total / (boundaries * variables),
        density=fed_total / (boundaries * variables**2),
        mean_live_fanout=fed_total / live_total if live_total else 0.0,
    )


def _boundaries_before(trace: Trace) -> list[int]:
    """For each line, and for the end, how many measuring points lie before it."""
    kinds, targets, operands = trace.kinds, trace.targets, trace.operands
    scratch = trace.variables
    ordinary = targets != scratch
    first, second, third = slice(None, -2), slice(1, -1), slice(2, None)
    swap_shaped = ~ordinary[first] & ordinary[second] & ordinary[third] & (targets[second] != targets[third])
    swap_shaped &= (kinds[first] == kinds[second]) & (kinds[second] == kinds[third])
    swap_shaped &= (kinds[first] == CONSTANT) | (
        (kinds[first] == COPY)
        & (operands[first] == targets[second])
        & (operands[second] == targets[third])
        & (operands[third] == scratch)
    )
    swap_shaped[: trace.registers] = False

    is_boundary = np.zeros(len(trace) + 1, dtype=bool)
    is_boundary[1:] = ordinary
    is_boundary[2:-1] &= ~swap_shaped
    is_boundary[: trace.registers] = False
    is_boundary[trace.registers] = True
    counts: list[int] = is_boundary.cumsum().tolist()
    return counts
