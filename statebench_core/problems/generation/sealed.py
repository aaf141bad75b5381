"""Sealed problems: five programs that a shortcut cannot tell apart, of which one is shown.

On the three harder tiers the five have the same lines, the same start and the same last third. They differ only in
the order of a stretch in between. Their final states are the options, and the one shown is drawn last, uniformly. So
whatever does not read the order of that stretch is at chance.

Order never matters on r-trivial. There the five differ in the values of variables that fall silent early.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from random import Random

import numpy as np

from statebench_core.problems.generation.cast import Size, arrival_times, different_values, draw_cast
from statebench_core.problems.generation.options import OPTION_COUNT
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Column, Line, State, Trace

# Enough for the `last-lines` guesser to stay inside it, even where that is more than a third.
_SHORTEST_TAIL = 8
# The stretch ends in a core that is sure to have five outcomes: three swaps with one variable in common, or two
# lines for each of three variables.
_CORE_SWAPS, _CORE_LINES, _CORE_VARIABLES = 3, 6, 3
_SHUFFLES = 40


@dataclass(frozen=True)
class Siblings:
    """`program(i)` ends in `options[i]`."""

    options: tuple[State, ...]
    shown: int
    program: Callable[[int], Trace]


def seal(rng: Random, tier: str, size: Size) -> Siblings:
    draw = _revalued if tier == "r-trivial" else _reordered
    # A draft falls short only where values coincide, so few are drawn.
    while len(programs := draw(rng, _Draft(rng, tier, size))) < OPTION_COUNT:
        pass
    options = rng.sample(list(programs), OPTION_COUNT)
    return Siblings(tuple(options), rng.randrange(OPTION_COUNT), lambda index: programs[options[index]]())


class _Draft:
    """A program before its stretch is shuffled. Time is counted in steps: swaps on general, and lines elsewhere."""

    def __init__(self, rng: Random, tier: str, size: Size) -> None:
        self.rng, self.tier, self.size = rng, tier, size
        self.width = 3 if tier == "general" else 1
        self.steps, padding = divmod(size.length, self.width)
        self.opening, self.newcomers = draw_cast(rng, size)
        # An arrival before any update would be part of the opening.
        self._lay_out(first_arrival=0 if padding else 1)
        self.first_values = different_values(rng, size.scratch + 1, size.values)

        # With newcomers the five differ in them alone, so that following the opening cast tells nothing.
        candidates = self.newcomers[: self.arrived] or self.opening
        self.contested = rng.sample(candidates, min(len(candidates), max(_CORE_VARIABLES, (size.scratch + 1) // 2)))
        updates = self._swaps() if tier == "general" else self._writes()

        ordinary = [register for register in self.opening if register != size.scratch]
        top = self._first_writes(self.opening) + [(COPY, size.scratch, rng.choice(ordinary)) for _ in range(padding)]
        if self.newcomers:
            places = [self.width * time for time in self.times]
            updates = np.insert(updates, places, self._first_writes(self.newcomers), axis=0)
        self.lines: Column = np.concatenate([top, updates])
        self.stretch = slice(*(len(top) + self.arrived + self.width * step for step in (self.start, self.stop)))

    def _lay_out(self, first_arrival: int) -> None:
        """Place the stretch, from step `start` to `stop`, and the arrivals. None comes inside it."""
        is_general = self.tier == "general"
        core = _CORE_SWAPS if is_general else _CORE_LINES
        third = -(-self.size.length // (3 * self.width))
        latest = self.steps - (third if is_general else max(third, _SHORTEST_TAIL))
        self.start = min(third, latest - core)
        # Were it fixed, a reader could look up the last writes at a known place.
        self.stop = self.rng.randint(max(self.start + core, (self.start + latest) // 2), latest)

        core_start = self.stop - core
        times = arrival_times(self.rng, len(self.newcomers), first_arrival, self.steps - 1)
        if times and times[0] >= self.stop:
            times[0] = self.rng.randint(first_arrival, core_start)
        self.times = [min(time, core_start) if time < self.stop else time for time in times]
        self.arrived = sum(time < self.stop for time in self.times)
        if times:
            # Other swaps, shuffled, would carry the difference to the opening cast.
            self.start = core_start if is_general else max(self.start, self.times[self.arrived - 1])

    def _first_writes(self, registers: list[int]) -> list[Line]:
        return [(CONSTANT, register, self.first_values[register]) for register in registers]

    def _numbers(self, count: int) -> Column:
        # NumPy promises a stable stream only for its legacy generator, so draw from Python's.
        return np.frombuffer(self.rng.randbytes(4 * count), dtype="<u4").astype(np.int64)

    def _swaps(self) -> Column:
        size = self.size
        roster = [register for register in self.opening if register != size.scratch] + self.newcomers
        present = size.variables + np.searchsorted(self.times, np.arange(self.steps), side="right")
        lefts = self._numbers(self.steps) % present
        rights = (lefts + 1 + self._numbers(self.steps) % (present - 1)) % present
        pairs = np.array(roster)[np.array([lefts, rights]).T]

        hub = next(register for register in self.contested if register != size.scratch)
        others = [register for register in roster[: size.variables + self.arrived] if register != hub]
        core = [self.rng.sample([hub, other], 2) for other in self.rng.sample(others, _CORE_SWAPS)]
        pairs[self.stop - _CORE_SWAPS : self.stop] = core

        # By swap, line and column: `TMP <- left`, `left <- right`, `right <- TMP`.
        swaps = np.full((self.steps, 3, 3), COPY)
        swaps[:, 0, 1] = swaps[:, 2, 2] = size.scratch
        swaps[:, 1:, 1] = swaps[:, :2, 2] = pairs
        return swaps.reshape(-1, 3)

    def _writes(self) -> Column:
        targets = self._targets()
        core = self.contested[:_CORE_VARIABLES]
        core_lines = slice(self.stop - _CORE_LINES, self.stop)
        targets[core_lines] = core * (_CORE_LINES // len(core))
        if not self.newcomers:
            # A write ahead of the stretch leaves the bag of lines more to choose from.
            targets[: min(self.start, len(core))] = core[: self.start]

        operands = self._numbers(self.steps) % self.size.values
        kinds = np.full(self.steps, INCREMENT if self.tier == "solvable" else CONSTANT)
        stretch = slice(self.start, self.stop)
        if self.tier == "solvable":
            operands[core_lines] = different_values(self.rng, _CORE_LINES, self.size.values)
            if self.size.values < OPTION_COUNT:
                # Adding 0 is the same before a reset as after it, and with so few values too many would be 0.
                operands[core_lines] = np.maximum(operands[core_lines], 1)
            # Sums alone could be taken in any order. One reset makes the order matter, and a later sum hides it.
            last = dict(zip(targets[stretch].tolist(), range(self.start, self.stop), strict=True))
            reset = [register for register in self.contested if register in last]
            kinds[[last[register] for register in reset]] = CONSTANT
            self._repeat_in_tail(targets, reset)
        else:
            # The stretch's values also occur before and after it, so that their first and last mention tell nothing.
            earlier = list(dict.fromkeys(self.first_values + operands[: self.start].tolist()))
            operands[stretch] = np.array(earlier)[self._numbers(self.stop - self.start) % len(earlier)]
            operands[core_lines] = [earlier[index] for index in different_values(self.rng, _CORE_LINES, len(earlier))]
            self._repeat_in_tail(operands, list(dict.fromkeys(operands[stretch].tolist())))
        return np.array([kinds, targets, operands]).T

    def _repeat_in_tail(self, column: Column, items: list[int]) -> None:
        column[self.rng.sample(range(self.stop, self.steps), len(items))] = items

    def _targets(self) -> Column:
        """For each step, one of the registers that have arrived and are not yet silent."""
        arrives = dict.fromkeys(self.opening, 0) | dict(zip(self.newcomers, self.times, strict=True))
        falls_silent = dict.fromkeys(arrives, self.steps)
        if self.tier != "solvable":
            falls_silent |= dict.fromkeys(self.contested, self.stop)
            others = [register for register in self.opening if falls_silent[register] == self.steps]
            for register in self.rng.sample(others, max(1, len(self.opening) // 6)):
                falls_silent[register] = self.rng.randint(1, min(self.start, self.steps // 3))
        targets = self._numbers(self.steps)
        for start, stop in pairwise(sorted({*arrives.values(), *falls_silent.values()})):
            live = [register for register in arrives if arrives[register] <= start < falls_silent[register]]
            targets[start:stop] = np.array(live)[targets[start:stop] % len(live)]
        return targets

    def trace(self, lines: Column) -> Trace:
        kinds, targets, operands = lines.T.copy()
        return Trace(kinds, targets, operands, self.size.scratch, self.size.values, newcomers=tuple(self.newcomers))


_Programs = dict[State, Callable[[], Trace]]


def _reordered(rng: Random, draft: _Draft) -> _Programs:
    """Shuffles of the stretch that end differently. A swap stays whole."""
    values = draft.size.values
    before = _run([0] * (draft.size.scratch + 1), _listed(draft.lines[: draft.stretch.start]), values)
    stretch, tail = draft.lines[draft.stretch], _listed(draft.lines[draft.stretch.stop :])
    steps = stretch.reshape(-1, draft.width, 3)
    if draft.tier == "general":
        movable = np.arange(len(steps))
    else:
        is_contested = np.zeros(len(before), dtype=bool)
        is_contested[draft.contested] = True
        movable = is_contested[stretch[:, 1]].nonzero()[0]

    def program(shuffled: Column) -> Callable[[], Trace]:
        parts = [draft.lines[: draft.stretch.start], shuffled, draft.lines[draft.stretch.stop :]]
        return lambda: draft.trace(np.concatenate(parts))

    programs: _Programs = {}
    seen = set()
    for _ in range(_SHUFFLES):
        order = np.arange(len(steps))
        order[movable] = movable[np.frombuffer(rng.randbytes(8 * len(movable)), dtype="<u8").argsort(kind="stable")]
        shuffled = steps[order].reshape(-1, 3)
        if (after := _run(before, zip(*shuffled.T.tolist(), strict=True), values)) not in seen:
            seen.add(after)
            programs.setdefault(_run(after, tail, values), program(shuffled))
        if len(programs) == OPTION_COUNT:
            break
    return programs


def _revalued(rng: Random, draft: _Draft) -> _Programs:
    """Ways to deal first values to the contested variables: their own, and more only if those are too few."""
    pool = [draft.first_values[register] for register in draft.contested]
    if len(set(pool)) < _CORE_VARIABLES:
        pool = list(dict.fromkeys(pool + rng.sample(range(draft.size.values), OPTION_COUNT)))

    def program(state: State) -> Callable[[], Trace]:
        kinds, targets, _ = draft.lines.T
        return lambda: draft.trace(np.array([kinds, targets, np.array(state)[targets]]).T)

    programs: _Programs = {}
    for _ in range(_SHUFFLES):
        dealt = dict(zip(draft.contested, rng.sample(pool, len(draft.contested)), strict=True))
        state = tuple([dealt.get(register, value) for register, value in enumerate(draft.first_values)])
        programs.setdefault(state, program(state))
        if len(programs) == OPTION_COUNT:
            break
    return programs


def _listed(lines: Column) -> list[Line]:
    return list(zip(*lines.T.tolist(), strict=True))


def _run(start: Iterable[int], lines: Iterable[Line], modulus: int) -> State:
    state = list(start)
    for kind, target, operand in lines:
        if kind == COPY:
            state[target] = state[operand]
        elif kind == CONSTANT:
            state[target] = operand
        else:
            state[target] = (state[target] + operand) % modulus
    return tuple(state)
