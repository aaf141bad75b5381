"""The source trace: swaps through the scratch register, with a few resets.

Every random draw matches Ai2's generator in kind and order, so the same seed gives their trace.
That includes draws with one possible result, which still advance the stream.
"""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from statebench_core.problems.trace import CONSTANT, COPY, Column, Line, Trace

PUBLISHED_RESETS = (1, 64)
# Resets stay out of the last fifth of the swaps, so the answer cannot be read off the end.
RESET_REACH = 0.8


def generate_source(
    rng: Random, variables: int, values: int, length: int, resets: tuple[int, int] = PUBLISHED_RESETS
) -> Trace:
    """A general-tier trace with `length` assignments after the initial ones."""
    rng.randint(length, length)
    reset_count = draw_reset_count(rng, resets, length)
    swap_count, padding = divmod(length - reset_count, 3)
    scratch = variables

    distinct = rng.sample(range(values), min(variables, values))
    state = [distinct[index % len(distinct)] for index in range(variables)]
    rng.shuffle(state)
    initial = [*state, rng.randrange(values)]
    order = list(range(variables + 1))
    rng.shuffle(order)

    pairs = np.array(_plan_swaps(rng, variables, swap_count), dtype=np.int64)
    opening = [(CONSTANT, register, initial[register]) for register in order]
    opening += [(COPY, scratch, rng.randrange(variables)) for _ in range(padding)]

    reset_before = reset_places(reset_count, swap_count)
    reset_lines = _draw_resets(rng, state, values, pairs, reset_before)

    # By column, swap and line: `TMP <- left`, `left <- right`, `right <- TMP`.
    swaps = np.empty((3, swap_count, 3), dtype=np.int64)
    swaps[0] = COPY
    swaps[1, :, 0] = swaps[2, :, 2] = scratch
    swaps[1, :, 1:] = swaps[2, :, :2] = pairs.T
    others = [*range(len(opening)), *(len(opening) + 3 * swap + index for index, swap in enumerate(reset_before))]
    is_other = np.zeros(variables + 1 + length, dtype=bool)
    is_other[others] = True
    columns: Column = np.empty((3, len(is_other)), dtype=np.int64)
    columns[:, ~is_other] = swaps.reshape(3, -1)
    columns[:, is_other] = list(zip(*opening, *reset_lines, strict=True))
    return Trace(columns[0], columns[1], columns[2], variables, values)


def draw_reset_count(rng: Random, resets: tuple[int, int], length: int) -> int:
    fewest, most = resets
    if fewest == most:
        return min(most, length - 3)
    log_count = rng.uniform(math.log(fewest), math.log(most + 1))
    return min(most, math.floor(math.exp(log_count)), length - 3)


def reset_places(resets: int, swaps: int) -> list[int]:
    """For each reset, the swap that it comes just before."""
    cutoff = max(1, min(swaps, round(RESET_REACH * swaps)))
    return [index * cutoff // resets for index in range(resets)]


def index_drawer(rng: Random) -> Callable[[int], int]:
    """The index that `rng.choice` would pick from a list of a given size, at half the cost."""
    bits = rng.getrandbits

    def draw(size: int) -> int:
        width = size.bit_length()
        while (index := bits(width)) >= size:
            pass
        return index

    return draw


def _plan_swaps(rng: Random, variables: int, count: int) -> tuple[list[int], list[int]]:
    """Pair up the least-swapped variables. Counts differ by one at most, so a waiting list is enough."""
    draw = index_drawer(rng)
    everyone = list(range(variables))
    waiting: list[int] = []
    lefts, rights = [], []
    for _ in range(count):
        waiting = waiting or everyone.copy()
        left = waiting.pop(draw(len(waiting)))
        if waiting:
            right = waiting.pop(draw(len(waiting)))
        else:
            right = draw(variables - 1)
            right += right >= left
            waiting = everyone[:right] + everyone[right + 1 :]
        lefts.append(left)
        rights.append(right)
    return lefts, rights


def _draw_resets(rng: Random, state: list[int], values: int, pairs: Column, before: list[int]) -> list[Line]:
    """Play the swaps on `state`, drawing one reset just ahead of each swap listed in `before`."""
    draw = index_drawer(rng)
    # Most swaps to come goes first, and then fewest resets: one swap outweighs all the resets.
    weight = len(before) + 1
    priority = (weight * np.bincount(pairs.ravel(), minlength=len(state))).tolist()
    lefts, rights = pairs.tolist()
    lines = []
    played = 0
    for swap in before:
        for left, right in zip(lefts[played:swap], rights[played:swap], strict=True):
            state[left], state[right] = state[right], state[left]
            priority[left] -= weight
            priority[right] -= weight
        played = swap

        first = max(priority)
        target = priority.index(first)
        for _ in range(draw(priority.count(first))):
            target = priority.index(first, target + 1)

        taken = sorted(set(state))
        if len(taken) == values:
            taken = [state[target]]
        value = draw(values - len(taken))
        for held in taken:
            value += value >= held

        state[target] = value
        priority[target] -= 1
        lines.append((CONSTANT, target, value))
    return lines
