"""The transition monoid of each tier's operations, computed at small sizes.

An element is a map on a small set of states, held as bytes: `element[state]` is where it sends `state`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, product

from statebench_core.errors import check_range
from statebench_core.problems.tiers import parse_tier

MAX_ALGEBRA_VALUES = 5
# General acts on the variables' places. The other tiers act on every joint state, which grows much faster.
ALGEBRA_VARIABLES = {"r-trivial": (1, 2), "aperiodic": (1, 2), "solvable": (1, 2), "general": (2, 6)}

Word = tuple[str, ...]


@dataclass(frozen=True)
class Verdict:
    holds: bool
    witness: str


@dataclass(frozen=True)
class Monoid:
    operations: Word
    words: tuple[Word, ...]
    """A shortest program for each element."""
    r_trivial: Verdict
    aperiodic: Verdict
    solvable: Verdict

    @property
    def size(self) -> int:
        return len(self.words)


def _then(first: bytes, second: bytes) -> bytes:
    return first.translate(second.ljust(256))


def _operations(tier: str, variables: int, values: int) -> dict[str, bytes]:
    names = "abcdef"[:variables]
    if tier == "general":
        return {
            f"swap {names[i]}, {names[j]}": bytes({i: j, j: i}.get(place, place) for place in range(variables))
            for i, j in combinations(range(variables), 2)
        }
    unset = values
    states = list(product(range(values + (tier == "r-trivial")), repeat=variables))

    def acting_on(index: int, moves: Iterable[int]) -> bytes:
        moved = list(moves)
        return bytes(states.index((*state[:index], moved[state[index]], *state[index + 1 :])) for state in states)

    operations = {}
    for (index, name), value in product(enumerate(names), range(values)):
        # In r-trivial the first write wins, so a write moves only the state "unset".
        write = [*range(unset), value] if tier == "r-trivial" else [value] * values
        operations[f"{name} = {value}"] = acting_on(index, write)
        if tier == "solvable" and value:
            operations[f"{name} += {value}"] = acting_on(index, ((held + value) % values for held in range(values)))
    return operations


def _closure(operations: dict[str, bytes]) -> dict[bytes, Word]:
    identity = bytes(range(len(next(iter(operations.values())))))
    words: dict[bytes, Word] = {identity: ()}
    queue = [identity]
    for element in queue:
        for name, operation in operations.items():
            if (result := _then(element, operation)) not in words:
                words[result] = (*words[element], name)
                queue.append(result)
    return words


def spell_word(word: Word) -> str:
    return "; ".join(word) or "do nothing"


def _quoted(word: Word) -> str:
    return f"“{spell_word(word)}”"


def _r_trivial(words: dict[bytes, Word], operations: dict[str, bytes]) -> Verdict:
    """R-trivial: once more lines have changed a program's effect, no further lines bring it back."""
    for (element, word), (name, operation) in product(words.items(), operations.items()):
        if (changed := _then(element, operation)) != element:
            undo = next((back for other, back in words.items() if _then(changed, other) == element), None)
            if undo is not None:
                start = f"After {_quoted(word)}, " if word else ""
                return Verdict(
                    False, f"{start}{_quoted((name,))} changes things and {_quoted(undo)} changes them back."
                )
    return Verdict(True, f"In none of the {len(words)} effects can a change be undone by later lines.")


def _aperiodic(words: dict[bytes, Word]) -> Verdict:
    """Aperiodic: repeating any program settles down."""
    for element, word in words.items():
        powers = [element]
        while (power := _then(powers[-1], element)) not in powers:
            powers.append(power)
        if (period := len(powers) - powers.index(power)) > 1:
            return Verdict(False, f"Repeating {_quoted(word)} never settles: it goes round a cycle of {period}.")
    return Verdict(True, f"Each of the {len(words)} effects settles down when it is repeated.")


def derived_series(group: set[bytes], identity: bytes) -> list[set[bytes]]:
    """The group, its commutator subgroup, that one's, and so on until nothing changes."""
    series = [group]
    while len(group) > 1:
        inverse = {a: next(b for b in group if _then(a, b) == identity) for a in group}
        commutators = {_then(inverse[_then(b, a)], _then(a, b)) for a in group for b in group}
        group = set(commutators)
        while grown := {_then(a, b) for a in group for b in commutators} - group:
            group |= grown
        series.append(group)
        if series[-1] == series[-2]:
            break
    return series


def _solvable(words: dict[bytes, Word]) -> Verdict:
    """Solvable: so is the largest group around each idempotent."""
    series = []
    for unit in (element for element in words if _then(element, element) == element):
        group = {a for a in words if set(a) == set(unit) and _then(unit, a) == a == _then(a, unit)}
        series.append([len(each) for each in derived_series(group, unit)])
    orders = max(series, key=lambda orders: (orders[-1], orders[0]))
    if orders == [1]:
        return Verdict(True, "It holds no group of more than one effect, so there is nothing to take apart.")
    steps = " → ".join(map(str, orders))
    if orders[-1] == 1:
        return Verdict(True, f"Its largest group, of {orders[0]} effects, comes apart completely: {steps}.")
    return Verdict(False, f"Taking apart its group of {orders[0]} effects gets stuck at {orders[-1]}: {steps}.")


@lru_cache(maxsize=64)
def transition_monoid(tier: str, variables: int, values: int = 2) -> Monoid:
    """For general, the swaps alone; `values` does not matter to them."""
    tier = parse_tier(tier)
    check_range("Variables", variables, *ALGEBRA_VARIABLES[tier])
    check_range("Values", values, 2, MAX_ALGEBRA_VALUES)
    operations = _operations(tier, variables, values)
    words = _closure(operations)
    return Monoid(
        tuple(operations),
        tuple(words.values()),
        _r_trivial(words, operations),
        _aperiodic(words),
        _solvable(words),
    )
