"""Simple problems: the first values, and then one change on each line, with no scratch variable.

The changes are drawn one after another from one generator, so a longer program begins with the shorter one.
"""

from collections import Counter
from collections.abc import Callable
from random import Random

from statebench_core.hashing import derive_seed
from statebench_core.problems.generation.cast import Size, different_values
from statebench_core.problems.generation.options import OPTION_COUNT
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Line, State, Trace

LARGEST_ADDITION = 9
# Tries at a full set of options of one kind, before a looser kind is used.
_OPTION_DRAWS = 200


def simple_program(problem_id: str, tier: str, size: Size) -> Trace:
    """The four tiers of one problem share their first values."""
    first = different_values(Random(derive_seed(problem_id, "first values")), size.variables, size.values)
    rng, draw_change = Random(derive_seed(problem_id, "changes", tier)), _CHANGES[tier]
    lines = [(CONSTANT, variable, value) for variable, value in enumerate(first)]
    state = first
    while len(lines) < size.variables + size.length:
        line = draw_change(rng, state, size.values)
        changed = _after(line, state, size.values)
        # A program may end after any line, and a reader who ignores the changes must never be right.
        if changed != first or tier == "r-trivial":
            lines.append(line)
            state = changed
    return Trace.from_lines(lines, size.variables, size.values, has_scratch=False)


def _after(line: Line, state: list[int], values: int) -> list[int]:
    kind, target, operand = line
    changed = state.copy()
    if kind == CONSTANT:
        changed[target] = operand
    elif kind == COPY:
        changed[target] = state[operand]
    else:
        changed[target] = (state[target] + operand) % values
    return changed


def _restatement(rng: Random, state: list[int], values: int) -> Line:
    target = rng.randrange(len(state))
    return CONSTANT, target, state[target]


def _overwrite(rng: Random, state: list[int], values: int) -> Line:
    """With a value that no variable holds. Where that leaves no choice, any value but the target's own."""
    target, taken = rng.randrange(len(state)), set(state)
    if values - len(taken) < 2:
        taken = {state[target]}
    value = rng.randrange(values)
    while value in taken:
        value = rng.randrange(values)
    return CONSTANT, target, value


def _addition(rng: Random, state: list[int], values: int) -> Line:
    return INCREMENT, rng.randrange(len(state)), _small_number(rng, values)


def _small_number(rng: Random, values: int) -> int:
    return rng.randint(1, min(LARGEST_ADDITION, values - 1))


def _copy(rng: Random, state: list[int], values: int) -> Line:
    """It overwrites a value that another variable holds too, so only the first copy destroys one.

    Copies at random would soon leave one value everywhere, and a long program would be easier than a short one.
    """
    holders, variables = Counter(state), range(len(state))
    duplicates = [variable for variable in variables if holders[state[variable]] > 1]
    target = rng.choice(duplicates or variables)
    sources = [variable for variable in variables if state[variable] != state[target]]
    # Two variables are equal after their first copy, and every later one leaves them so.
    return COPY, target, rng.choice(sources or [variable for variable in variables if variable != target])


_CHANGES: dict[str, Callable[[Random, list[int], int], Line]] = {
    "r-trivial": _restatement,
    "aperiodic": _overwrite,
    "solvable": _addition,
    "general": _copy,
}


def simple_options(problem_id: str, tier: str, trace: Trace, values: int) -> tuple[State, ...]:
    """The answer, the first values, and near misses. Empty where five states cannot exist."""
    if values**trace.variables < OPTION_COUNT:
        return ()
    rng = Random(derive_seed(problem_id, "options", tier, trace.length))
    misses = _NearMisses(rng, trace, values)
    closest = {"aperiodic": misses.other_values, "solvable": misses.other_sums}.get(tier, misses.rearranged)
    options = dict.fromkeys([trace.final_state, misses.first])
    for draw in (closest, misses.rearranged):
        for _ in range(_OPTION_DRAWS):
            if len(options) < OPTION_COUNT:
                options[draw()] = None
    while len(options) < OPTION_COUNT:
        options[tuple(rng.randrange(values) for _ in misses.first)] = None
    return tuple(rng.sample(list(options), OPTION_COUNT))


class _NearMisses:
    """Wrong states that a glance at the program does not rule out."""

    def __init__(self, rng: Random, trace: Trace, values: int) -> None:
        self._rng, self._values, self._answer = rng, values, trace.final_state
        self.first: State = tuple(trace.operands[: trace.variables].tolist())
        self._changes = Counter(trace.targets[trace.variables :].tolist())
        self._written = sorted(set(trace.written.tolist()))

    def other_values(self) -> State:
        """Each variable that was overwritten holds some value from the program."""
        return tuple(
            self._rng.choice(self._written) if variable in self._changes else value
            for variable, value in enumerate(self.first)
        )

    def other_sums(self) -> State:
        """Each variable has had as many additions as it really had, but of other numbers."""
        state = list(self.first)
        for variable in self._changes.elements():
            state[variable] = (state[variable] + _small_number(self._rng, self._values)) % self._values
        return tuple(state)

    def rearranged(self) -> State:
        """The answer's values in other places. Variables that end equal stay equal, as the last copy requires."""
        distinct = list(dict.fromkeys(self._answer))
        # Three values have six orders. Fewer borrow from those that the program has held.
        pool = distinct if len(distinct) >= 3 else self._written
        replacement = dict(zip(distinct, self._rng.sample(pool, len(distinct)), strict=True))
        return tuple(replacement[value] for value in self._answer)
