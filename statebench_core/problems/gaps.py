"""The gap-and-offset strategy, which solves Ai2's solvable tier from the end of the program, without its sums.

The middle delta of a rewritten swap is the gap between the two values being swapped. The last few swaps thus give
every final value up to one offset, and the last few constants, which are mostly still held, give the offset.
"""

from statebench_core.problems.strategies import Prediction
from statebench_core.problems.trace import CONSTANT, INCREMENT, Trace

# Ten swaps for five variables, which is nearly always enough to link them all.
_LINES_PER_VARIABLE = 6


def gap_and_offset(trace: Trace) -> Prediction:
    state: list[int | None] = [None] * trace.registers
    modulus = trace.modulus
    if not modulus or not (gaps := _final_gaps(trace)):
        return state
    constants = trace.operands[trace.constants[-trace.variables :]].tolist()
    # Later constants count for more, as fewer resets have come after them.
    weights = {value: trace.variables + age for age, value in enumerate(constants)}
    offsets = [value - gap for value in constants[-1:] for gap in gaps.values()]
    offset = max(offsets, key=lambda offset: sum([weights.get((offset + gap) % modulus, 0) for gap in gaps.values()]))
    for register, gap in gaps.items():
        state[register] = (offset + gap) % modulus
    state[-1] = state[trace.targets[-1]]
    return state


def _final_gaps(trace: Trace) -> dict[int, int]:
    """The largest set of variables that the last swaps link, each with its final value less a shared unknown."""
    lines = list(trace.lines(max(0, len(trace) - _LINES_PER_VARIABLE * trace.variables)))
    # Reading backwards: where the value that a variable holds now will end up, unless a reset overwrites it.
    ends_in: list[int | None] = list(range(trace.registers))
    groups: dict[int, dict[int, int]] = {}
    while len(lines) >= 3:
        kind, right, _ = lines.pop()
        if kind == CONSTANT:
            ends_in[right] = None
            continue
        (middle_kind, left, delta), (first_kind, scratch, _) = lines.pop(), lines.pop()
        is_swap = kind == middle_kind == first_kind == INCREMENT and scratch == trace.variables
        if not is_swap or scratch in (left, right):
            break
        high, low = ends_in[left], ends_in[right]
        if high is not None and low is not None:
            group, other = groups.setdefault(low, {low: 0}), groups.get(high, {high: 0})
            if other is not group:
                shift = group[low] + delta - other[high]
                group |= {register: gap + shift for register, gap in other.items()}
                groups |= dict.fromkeys(other, group)
                if len(group) == trace.variables:
                    break
        ends_in[left], ends_in[right] = low, high
    return max(groups.values(), key=len, default={})
