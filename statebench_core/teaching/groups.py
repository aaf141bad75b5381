"""Taking apart the group of all ways to rearrange some cups."""

from functools import cache
from itertools import permutations

from statebench_core.problems.algebra import derived_series

Arrangement = tuple[int, ...]


@cache
def rounds_of_leftovers(cups: int) -> tuple[frozenset[Arrangement], ...]:
    """All the arrangements, and then those that remain after each round, for as long as a round removes any."""
    series = derived_series(set(map(bytes, permutations(range(cups)))), bytes(range(cups)))
    return tuple(dict.fromkeys(frozenset(map(tuple, group)) for group in series))


def group_remark(cups: int) -> str:
    sizes = [len(group) for group in rounds_of_leftovers(cups)]
    steps = " → ".join(map(str, sizes))
    if sizes[-1] == 1:
        return f"With {cups} cups it comes apart: {steps}. Counters like those of Score can follow this game."
    return f"With {cups} cups it gets stuck: {steps} → {sizes[-1]}. Counters like those of Score cannot follow it."
