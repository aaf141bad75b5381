"""Guessers that answer without tracking the state. Where one beats chance, a score is no proof of tracking."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from statebench_core.problems.gaps import gap_and_offset
from statebench_core.problems.problem import Problem
from statebench_core.problems.strategies import (
    EVERY_KIND,
    Prediction,
    agreement,
    constants_only,
    first_write,
    follow,
    without_newcomers,
)
from statebench_core.problems.tiers import TIERS
from statebench_core.problems.trace import COPY, INCREMENT, State, Trace

LAST_LINES = 8
_WINDOW_PER_VARIABLE = 4

Options = Sequence[State]


def _consensus(trace: Trace, options: Options) -> list[int]:
    columns = list(zip(*options, strict=True))
    return [sum(map(tuple.count, columns, option)) for option in options]


def _scratch(trace: Trace, options: Options) -> list[int]:
    last = trace.targets.item(-1)
    return [option[last] == option[-1] for option in options]


def _last_two_lines(trace: Trace, options: Options) -> list[int]:
    merits = _scratch(trace, options)
    if trace.kinds[-1] != INCREMENT or not trace.modulus:
        return merits
    left, right = trace.targets[-2:].tolist()
    gaps = [(option[right] - option[left]) % trace.modulus for option in options]
    return [merit + (gap == trace.operands.item(-1)) for merit, gap in zip(merits, gaps, strict=True)]


def _values_seen(trace: Trace, options: Options) -> list[int]:
    seen = {value for _, value in _assignments(trace)}
    return [sum(map(seen.__contains__, option)) for option in options]


def _window(trace: Trace) -> Prediction:
    return follow(trace, EVERY_KIND, max(1, min((trace.length - 1) // 3, _WINDOW_PER_VARIABLE * trace.variables)))


@lru_cache(maxsize=1)
def _assignments(trace: Trace) -> Counter[tuple[int, int]]:
    """How often each target is given each constant."""
    lines = trace.constants
    return Counter(zip(trace.targets[lines].tolist(), trace.operands[lines].tolist(), strict=True))


def _commonest_constants(trace: Trace) -> Prediction:
    counts = _assignments(trace)
    # Sorting by the assignment itself breaks ties without a look at the order.
    commonest = dict(sorted(sorted(counts), key=counts.__getitem__))
    return list(map(commonest.get, range(trace.registers)))


def _lines_seen(trace: Trace, options: Options) -> list[int]:
    pairs = _assignments(trace)
    return [len(pairs.keys() & enumerate(option)) for option in options]


def _paired_swaps(trace: Trace, options: Options) -> list[int]:
    """Balanced swaps of four variables come in disjoint pairs, and such pairs only ever XOR the positions."""
    if trace.variables != 4 or trace.kinds[-1] != COPY:
        return [0] * len(options)
    start = first_write(trace)
    places = list(range(4))
    left, right = trace.targets[-2:].tolist()
    if np.count_nonzero((trace.kinds == COPY) & (trace.operands == 4)) % 2 and max(left, right) < 4:
        places[left], places[right] = right, left
    return [
        max(sum(option[places[index ^ mask]] == start[index] for index in range(4)) for mask in range(4))
        for option in options
    ]


def _last_changes(trace: Trace) -> Prediction:
    """For simple problems. It always skips at least half of the changes, or it would be tracking."""
    read = min(trace.length // 2, LAST_LINES)
    return follow(trace.select(np.r_[: trace.variables, len(trace) - read : len(trace)]), EVERY_KIND)


def _first_and_last_copy(trace: Trace) -> Prediction:
    """The first copy tells which value is lost, and the last which two variables end equal.

    The other values are left where they began, as far as that fits.
    """
    state = list(follow(trace.head(trace.variables + 1), EVERY_KIND))
    [(_, first_target, first_source)] = trace.lines(trace.variables, trace.variables + 1)
    [(_, target, source)] = trace.lines(len(trace) - 1)
    if target not in (first_target, first_source):
        # The target's value must have been saved on the way, in one of the two that were equal.
        state[first_target if first_target != source else first_source] = state[target]
    elif source in (first_target, first_source):
        other = next((each for each in range(trace.variables) if each not in (target, source)), target)
        state[source], state[other] = state[other], state[source]
    state[target] = state[source]
    return state


def _least_changed(trace: Trace, options: Options) -> list[int]:
    unchanged = agreement(first_write(trace), options)
    return [count if count < trace.registers else -1 for count in unchanged]


def _arrivals(trace: Trace, options: Options) -> list[int]:
    first = first_write(trace)
    return [sum([option[register] == first[register] for register in trace.newcomers]) for option in options]


@dataclass(frozen=True)
class Guesser:
    """One that can `predict` a state works in every mode. It takes the nearest option, unless it can `rank` them."""

    note: str
    predict: Callable[[Trace], Prediction] | None = None
    rank: Callable[[Trace, Options], list[int]] | None = None
    tiers: tuple[str, ...] = TIERS
    """Leaves out a tier where it cannot apply, or is that tier's own rule and so no shortcut."""
    applies: Callable[[Problem], bool] = lambda problem: True


def _has_newcomers(problem: Problem) -> bool:
    return bool(problem.trace.newcomers)


def _is_simple(problem: Problem) -> bool:
    return problem.family.simple


def _has_swaps(problem: Problem) -> bool:
    """A simple problem has no scratch variable, and so none of the swaps that these guessers read."""
    return not problem.family.simple


GUESSERS = {
    "consensus": Guesser(
        "Takes the option that agrees most with the others, without reading the prompt.", rank=_consensus
    ),
    "scratch": Guesser(
        "Wants the last line's target to equal the scratch register.", rank=_scratch, applies=_has_swaps
    ),
    "last-two-lines": Guesser(
        "Also reads the last delta as the gap between the last two targets.", rank=_last_two_lines, applies=_has_swaps
    ),
    "values-seen": Guesser("Prefers values that appear in the prompt.", rank=_values_seen),
    "ignoring-copies": Guesser("Keeps each variable's last constant.", constants_only, tiers=("solvable", "general")),
    "last-lines": Guesser(
        "Runs only the last few statements.",
        partial(follow, kinds=EVERY_KIND, window=LAST_LINES),
        # On a short simple problem those would be all the changes.
        applies=lambda problem: not problem.family.simple or problem.length > LAST_LINES,
    ),
    "paired-swaps": Guesser(
        "With four variables, uses the fact that swaps come in disjoint pairs.", rank=_paired_swaps, applies=_has_swaps
    ),
    "first-values": Guesser("Supposes that nothing changes.", first_write, tiers=TIERS[1:]),
    "order-blind": Guesser(
        "Ignores the order of the lines. Takes the option with the most assignments that occur somewhere, or with no"
        " options each variable's commonest constant.",
        _commonest_constants,
        _lines_seen,
    ),
    "window": Guesser("Runs only the last third of the program, and at most four statements a variable.", _window),
    "gap-and-offset": Guesser(
        "Reads the last deltas as gaps between values, and anchors them with the last constants.",
        gap_and_offset,
        tiers=("solvable",),
        applies=_has_swaps,
    ),
    "opening-cast": Guesser("Follows everybody but the newcomers.", without_newcomers, applies=_has_newcomers),
    "arrivals": Guesser(
        "Supposes that newcomers keep the value that they arrive with.",
        rank=_arrivals,
        tiers=TIERS[1:],
        applies=_has_newcomers,
    ),
    "last-changes": Guesser(
        "Reads the first values, and then only the later half of the changes, up to eight.",
        _last_changes,
        tiers=TIERS[1:],
        applies=_is_simple,
    ),
    "first-and-last-copy": Guesser(
        "Reads the first values and two of the copies: the first, which destroys a value, and the last.",
        _first_and_last_copy,
        tiers=("general",),
        applies=lambda problem: problem.family.simple and problem.length > 2,
    ),
    "least-changed": Guesser(
        "Takes the option that is nearest to the first values without being the same.",
        rank=_least_changed,
        tiers=TIERS[1:],
        applies=_is_simple,
    ),
}


class Guess(NamedTuple):
    """What a guesser can expect to score. Ties between options, and values that it leaves open, go by lot."""

    exact: float
    per_variable: float


def guesses(problem: Problem, has_options: bool, last_lines: int = LAST_LINES) -> dict[str, Guess]:
    """The score of each guesser that applies to this problem, asked with or without its options."""
    trace, options = problem.trace, problem.options
    shared = agreement(problem.answer, options) if has_options else []
    scores = {}
    for name, guesser in GUESSERS.items():
        if problem.tier not in guesser.tiers or not guesser.applies(problem):
            continue
        if has_options and guesser.rank:
            scores[name] = of_choice(guesser.rank(trace, options), shared, trace.registers)
        elif guesser.predict:
            state = follow(trace, EVERY_KIND, last_lines) if name == "last-lines" else guesser.predict(trace)
            scores[name] = (
                of_choice(agreement(state, options), shared, trace.registers)
                if has_options
                else _of_state(state, problem)
            )
    return scores


def of_choice(merits: list[int], shared: list[int], registers: int) -> Guess:
    """`shared` counts the registers that each option has right."""
    best = max(merits)
    picked = [count for count, merit in zip(shared, merits, strict=True) if merit == best]
    return Guess(picked.count(registers) / len(picked), sum(picked) / (len(picked) * registers))


def _of_state(state: Prediction, problem: Problem) -> Guess:
    luck = 1 / problem.values if problem.values else 0.0
    [right], left_open = agreement(state, [problem.answer]), state.count(None)
    exact = luck**left_open if right + left_open == len(state) else 0.0
    return Guess(exact, (right + luck * left_open) / len(state))


def chance(answer: State, options: Options, values: int | None) -> Guess:
    """What a blind guess scores."""
    if options:
        return Guess(1 / len(options), sum(agreement(answer, options)) / (len(answer) * len(options)))
    per_variable = 1 / values if values else 0.0
    return Guess(per_variable ** len(answer), per_variable)
