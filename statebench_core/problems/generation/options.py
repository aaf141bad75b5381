"""Wrong options that do not give the right one away.

Each option is drawn uniformly from a family that contains the answer, so that no option is more
central than another and comparing them says nothing.
"""

from collections.abc import Callable, Iterable
from math import factorial, prod
from random import Random

from statebench_core.problems.generation.published import index_drawer
from statebench_core.problems.trace import State

OPTION_COUNT = 5


def rearranged_options(
    rng: Random, answer: State, values: int, scratch_follows: int | None, spare_values: Iterable[int]
) -> tuple[State, ...]:
    """The answer among rearrangements of itself; empty where five states cannot exist.

    The scratch register equals the variable `scratch_follows`, as the last swap leaves it, or keeps its
    true value if that is None. Two variables borrow the first of `spare_values` that is new to them.
    """
    *pool, scratch = answer
    variables = len(pool)
    if values**variables < OPTION_COUNT:
        return ()
    if variables == 2:
        pool.append(next(value for value in spare_values if value not in pool))
    arrangements = factorial(len(pool)) // prod([factorial(pool.count(value)) for value in set(pool)])

    draw_index = index_drawer(rng)

    def draw() -> State:
        if arrangements >= OPTION_COUNT:
            state = _sample(draw_index, pool, variables)
        else:
            # Only with no more values than variables, and then the program has held every value.
            state = [rng.randrange(values) for _ in range(variables)]
        return (*state, scratch if scratch_follows is None else state[scratch_follows])

    return _hide(rng, answer, draw)


def _sample(draw_index: Callable[[int], int], pool: list[int], count: int) -> list[int]:
    """What `Random.sample` would pick, at half the cost."""
    left, picked = pool.copy(), []
    for size in range(len(pool), len(pool) - count, -1):
        index = draw_index(size)
        picked.append(left[index])
        left[index] = left[size - 1]
    return picked


def uniform_options(rng: Random, answer: State, values: int) -> tuple[State, ...]:
    return _hide(rng, answer, lambda: tuple(rng.randrange(values) for _ in answer))


def _hide(rng: Random, answer: State, draw: Callable[[], State]) -> tuple[State, ...]:
    position = rng.randrange(OPTION_COUNT)
    options: list[State] = []
    while len(options) < OPTION_COUNT - 1:
        if (state := draw()) != answer and state not in options:
            options.append(state)
    options.insert(position, answer)
    return tuple(options)
