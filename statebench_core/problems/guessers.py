"""Guessers that pick an option without tracking state. Where one beats chance, the options leak."""

from collections.abc import Callable, Sequence

import numpy as np

from statebench_core.problems.problem import Problem
from statebench_core.problems.strategies import EVERY_KIND, agreement, first_write, follow
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, State, Trace

# The two easier tiers are meant to yield to short strategies.
HARD_TIERS = ("solvable", "general")
LAST_LINES = 8

Options = Sequence[State]


def _consensus(trace: Trace, options: Options) -> list[int]:
    return [sum(agreement(option, options)) for option in options]


def _scratch(trace: Trace, options: Options) -> list[int]:
    return [option[trace.targets[-1]] == option[-1] for option in options]


def _last_two_lines(trace: Trace, options: Options) -> list[int]:
    merits = _scratch(trace, options)
    if trace.kinds[-1] != INCREMENT or not trace.modulus:
        return merits
    left, right = trace.targets[-2:].tolist()
    gaps = [(option[right] - option[left]) % trace.modulus for option in options]
    return [merit + (gap == int(trace.operands[-1])) for merit, gap in zip(merits, gaps, strict=True)]


def _values_seen(trace: Trace, options: Options) -> list[int]:
    seen = set(trace.operands[trace.kinds == CONSTANT].tolist())
    return [sum(value in seen for value in option) for option in options]


def _ignoring_copies(trace: Trace, options: Options) -> list[int]:
    constants = trace.kinds == CONSTANT
    last = dict(zip(trace.targets[constants].tolist(), trace.operands[constants].tolist(), strict=True))
    return agreement([last.get(register) for register in range(trace.registers)], options)


def _last_lines(trace: Trace, options: Options, count: int = LAST_LINES) -> list[int]:
    return agreement(follow(trace, EVERY_KIND, count), options)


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


GUESSERS: dict[str, tuple[Callable[[Trace, Options], list[int]], str]] = {
    "consensus": (_consensus, "Takes the option that agrees most with the others, without reading the prompt."),
    "scratch": (_scratch, "Wants the last line's target to equal the scratch register."),
    "last-two-lines": (_last_two_lines, "Also reads the last delta as the gap between the last two targets."),
    "values-seen": (_values_seen, "Prefers values that appear in the prompt."),
    "ignoring-copies": (_ignoring_copies, "Keeps each variable's last constant."),
    "last-lines": (_last_lines, "Runs only the last few statements."),
    "paired-swaps": (_paired_swaps, "With four variables, uses the fact that swaps come in disjoint pairs."),
}


def guess_scores(problem: Problem, last_lines: int = LAST_LINES) -> dict[str, float]:
    """Each guesser's chance of being right on this problem, ties being broken by lot."""
    scores = {}
    for name, (guesser, _) in GUESSERS.items():
        if guesser is _last_lines:
            merits = _last_lines(problem.trace, problem.options, last_lines)
        else:
            merits = guesser(problem.trace, problem.options)
        best = [index for index, merit in enumerate(merits) if merit == max(merits)]
        scores[name] = round((problem.correct_option in best) / len(best), 4)
    return scores
