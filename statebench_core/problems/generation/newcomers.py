"""Programs whose cast grows: Ai2's swaps and resets, among whoever has arrived so far."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from math import perm
from random import Random

import numpy as np

from statebench_core.problems.generation.cast import Size, arrival_times, different_values, draw_cast
from statebench_core.problems.generation.options import OPTION_COUNT
from statebench_core.problems.generation.published import PUBLISHED_RESETS, draw_reset_count, index_drawer, reset_places
from statebench_core.problems.strategies import without_newcomers
from statebench_core.problems.trace import CONSTANT, COPY, Line, State, Trace

# Tries at five different options, before more values are let in.
_DRAWS = 100


def growing_source(rng: Random, size: Size) -> Trace:
    """A general-tier trace. It is drawn again until it ends with a newcomer that the options can differ in."""
    while True:
        opening, newcomers = draw_cast(rng, size)
        lines = _lines(rng, size, opening, newcomers)
        trace = Trace.from_lines(lines, size.scratch, size.values, newcomers=tuple(newcomers))
        if _changed_newcomers(trace) - {trace.targets.item(-1)}:
            return trace


def _lines(rng: Random, size: Size, opening: list[int], newcomers: list[int]) -> Iterator[Line]:
    draw, scratch = index_drawer(rng), size.scratch
    resets = draw_reset_count(rng, PUBLISHED_RESETS, size.length)
    swaps, padding = divmod(size.length - resets, 3)
    resets_before = Counter(reset_places(resets, swaps))
    steps = [kind for swap in range(swaps) for kind in [CONSTANT] * resets_before[swap] + [COPY]]
    # Times count lines. An arrival waits for the end of a swap, and the last swap comes after them all.
    times = arrival_times(rng, len(newcomers), 1, size.length - 3)
    to_arrive = list(zip(times, newcomers, strict=True))[::-1]

    state = dict(zip(opening, different_values(rng, len(opening), size.values), strict=True))
    yield from ((CONSTANT, register, value) for register, value in state.items())
    del state[scratch]
    present = list(state)
    yield from ((COPY, scratch, rng.choice(present)) for _ in range(padding))

    def fresh_value(register: int) -> Line:
        held = set(state.values())
        taken = held if len(held) < size.values else {state.get(register)}
        while (value := draw(size.values)) in taken:
            pass
        state[register] = value
        return CONSTANT, register, value

    # Everybody takes a turn at swapping before anybody takes a second.
    waiting: list[int] = []
    time = padding
    for kind in steps:
        while to_arrive and to_arrive[-1][0] <= time:
            newcomer = to_arrive.pop()[1]
            waiting = [*(waiting or present), newcomer]
            present.append(newcomer)
            yield fresh_value(newcomer)
        if kind == CONSTANT:
            yield fresh_value(present[draw(len(present))])
            time += 1
            continue
        waiting = waiting or present.copy()
        left = waiting.pop(draw(len(waiting)))
        waiting = waiting or [register for register in present if register != left]
        right = waiting.pop(draw(len(waiting)))
        state[left], state[right] = state[right], state[left]
        yield from ((COPY, scratch, left), (COPY, left, right), (COPY, right, scratch))
        time += 3


def _arrival_values(trace: Trace) -> dict[int, int]:
    return dict(zip(trace.newcomers, trace.operands[trace.arrivals].tolist(), strict=True))


def _changed_newcomers(trace: Trace) -> set[int]:
    return {register for register, value in _arrival_values(trace).items() if trace.final_state[register] != value}


def growing_options(rng: Random, tier: str, trace: Trace, values: int, strict: bool) -> tuple[State, ...]:
    """Five states that the opening cast and the arrivals fit equally well; empty where there are too few values.

    They differ only in what the opening cast does not settle. Except on r-trivial, where it is the answer, a newcomer
    has the value that it arrived with in all of them or in none, and as many such values are with the opening cast.
    """
    answer, last = trace.final_state, trace.targets.item(-1)
    settled = without_newcomers(trace)
    varied = [register for register in range(trace.variables) if settled[register] is None]
    barred = {} if tier == "r-trivial" or strict else _arrival_values(trace)
    varied = [register for register in varied if answer[register] != barred.get(register)]
    if strict:
        updated = set(np.delete(trace.targets, trace.first_writes).tolist())
        varied = [register for register in varied if register in updated]
    # The last swap leaves its second variable equal to the scratch register.
    is_tied = tier != "r-trivial" and not strict
    if is_tied and settled[-1] is not None:
        varied = [register for register in varied if register != last]

    def attempt(draw: Callable[[], list[int] | None]) -> tuple[State, ...]:
        found = {answer: None}
        for _ in range(_DRAWS):
            if drawn := dict(zip(varied, draw() or (), strict=False)):
                state = [drawn.get(register, value) for register, value in enumerate(answer)]
                found[(*state[:-1], state[last] if is_tied else state[-1])] = None
            if len(found) == OPTION_COUNT:
                return tuple(rng.sample(list(found), OPTION_COUNT))
        return ()

    own, arrived = [answer[register] for register in varied], set(barred.values())

    def arrivals_seen(drawn: list[int]) -> list[tuple[bool, bool]]:
        """For each value that somebody arrived with: whether a newcomer has it, and whether it is its own."""
        pairs = zip(varied, drawn, strict=True)
        return sorted(
            (register in barred, value == barred.get(register)) for register, value in pairs if value in arrived
        )

    def rearranged(pool: list[int]) -> list[int] | None:
        drawn = rng.sample(pool, len(varied))
        return drawn if arrivals_seen(drawn) == arrivals_seen(own) else None

    def any_but_barred(register: int) -> int:
        if register not in barred:
            return rng.randrange(values)
        return (barred[register] + rng.randrange(1, values)) % values

    if not strict:
        # Too few values to rearrange borrow ones that nobody holds now, the most recently written first.
        written, taken = trace.operands[trace.constants][::-1].tolist(), arrived.union(answer)
        spare = [value for value in dict.fromkeys(written + different_values(rng, 40, values)) if value not in taken]
        for pool in (own + spare[:borrowed] for borrowed in range(OPTION_COUNT)):
            if perm(len(pool), len(own)) >= OPTION_COUNT and (options := attempt(partial(rearranged, pool))):
                return options
    # With independent deltas, and for the few problems where no rearrangement will do.
    return attempt(lambda: list(map(any_but_barred, varied)))
