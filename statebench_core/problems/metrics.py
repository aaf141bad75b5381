"""Ai2's two measures of difficulty: dependency length and sensitivity."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Column, Trace

# The dependency lengths; then, summed over the boundaries, the outputs fed and the variables that feed any.
_Totals = tuple[list[int], int, int]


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
        return max(sorted(set(self.dependency_lengths)), key=self.dependency_lengths.count)


def measure(trace: Trace) -> Metrics:
    """Follow each variable's final value backwards to the constant that it came from.

    An output depends on exactly one register at any moment, so its chain of writes yields both measures.
    """
    if trace.uses(COPY) or trace.uses(INCREMENT):
        return _measure(trace)
    return _measure_constants(trace.targets.astype(np.int64, copy=False).tobytes(), trace.variables, trace.has_scratch)


@lru_cache(maxsize=1)
def _measure_constants(packed_targets: bytes, variables: int, has_scratch: bool) -> Metrics:
    """Constants are measured by their targets alone, which a source's two easiest tiers share."""
    targets = np.frombuffer(packed_targets, dtype=np.int64)
    return _measure(Trace(np.full(len(targets), CONSTANT), targets, targets, variables, None, has_scratch))


def _measure(trace: Trace) -> Metrics:
    variables = trace.variables
    before = _boundaries_before(trace)
    boundaries = before.item(-1)
    depths, fed, live = (_follow_copies if trace.uses(COPY) else _follow_in_place)(trace, before)
    return Metrics(
        dependency_lengths=tuple(depths),
        boundaries=boundaries,
        coverage=live / (boundaries * variables),
        density=fed / (boundaries * variables**2),
        mean_live_fanout=fed / live if live else 0.0,
    )


def _follow_in_place(trace: Trace, before: Column) -> _Totals:
    """With no copies, a variable feeds only itself, from its last constant on."""
    variables, depths = trace.variables, [0] * trace.variables
    origins = trace.last_writes((trace.kinds == CONSTANT).nonzero()[0])
    if trace.uses(INCREMENT):
        since_origin = trace.targets[np.arange(len(trace)) > origins[trace.targets]]
        depths = np.bincount(since_origin, minlength=variables)[:variables].tolist()
    live = before.item(-1) * variables - sum(before[origins[:variables]].tolist())
    return depths, live, live


def _follow_copies(trace: Trace, before: Column) -> _Totals:
    reads, end = trace.reads().data, len(trace)
    depths = []
    # Every chain runs from the end of the program, through its writes, to a constant.
    steps: list[int] = []
    for line in trace.last_writes(np.arange(end))[: trace.variables].tolist():
        start = len(steps)
        steps.append(end)
        while line >= 0:
            steps.append(line)
            line = reads[line]
        depths.append(len(steps) - start - 2)
    chains = np.fromiter(steps, np.int64, len(steps))
    is_link = chains[1:] < end
    readers, writes = chains[:-1][is_link], chains[1:][is_link]
    spans = (before[readers] - before[writes]) * (trace.targets[writes] != trace.variables)
    # A value that feeds several outputs is live until the last of them has read it.
    live_spans = np.zeros(end, dtype=np.int64)
    np.maximum.at(live_spans, writes, spans)
    return depths, int(spans.sum()), int(live_spans.sum())


def _boundaries_before(trace: Trace) -> Column:
    """For each line, and for the end, how many measuring points lie before it."""
    scratch, start = trace.variables, trace.opening
    kinds, targets, operands = trace.kinds[start:], trace.targets[start:], trace.operands[start:]
    ordinary = targets != scratch
    first, second, third = slice(None, -2), slice(1, -1), slice(2, None)
    swap_shaped = ~ordinary[first] & ordinary[second] & ordinary[third] & (targets[second] != targets[third])
    if trace.uses(COPY) or trace.uses(INCREMENT):
        constants = kinds == CONSTANT
        is_swap = constants[first] & constants[second] & constants[third]
        if trace.uses(COPY):
            copies = kinds == COPY
            passed_on = copies[:-1] & (operands[:-1] == targets[1:])
            is_swap |= passed_on[:-1] & passed_on[1:] & copies[third] & (operands[third] == scratch)
        swap_shaped &= is_swap
    # A line ends at a boundary if it writes an ordinary variable and is not the middle of a swap.
    ordinary[second] ^= swap_shaped

    counts = np.zeros(len(trace) + 1, dtype=np.int64)
    counts[start] = 1
    counts[start + 1 :] = ordinary
    return np.add.accumulate(counts)
