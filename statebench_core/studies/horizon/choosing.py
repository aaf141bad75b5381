"""Which length to try next on one curve, and when to stop.

The choice depends on that curve's own replies and on nothing else: not on the budget, the price, the clock or the other
curves. So a second search retraces the first through the store, whatever stopped it, and then goes on.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from statebench_core.analysis.horizon.fit import Fit

ROUND = 4
_FIRST_LENGTH, _FIRST_SIMPLE_LENGTH = 8, 2
WIDEST_INTERVAL = 2
# Lengths are whole numbers, so "1 to 3 changes" says all that is needed, though it spans more than a factor of two.
_NARROW_IN_CHANGES = 2
# A curve that stays close to halfway over many lengths would never give a narrow interval.
MOST_PROBLEMS = 400
# Fewer problems than this at the shortest or longest length could put the horizon out of range by luck.
_PROBLEMS_AT_AN_END = 12
_LONGEST_STRIDE = 4
_PATIENCE = 80
# What a call costs besides its statements, counted in statements.
_OVERHEAD = (16, 1_000)


def rungs(shortest: int, longest: int) -> list[int]:
    """Half an octave apart, and the same for every model, so that their trials pair up."""
    between = (round(2 ** (half_octaves / 2)) for half_octaves in range(2 * longest.bit_length()))
    return sorted({shortest, longest, *(length for length in between if shortest < length < longest)})


def first_length(allowed: Sequence[int], is_simple: bool) -> int:
    usual = _FIRST_SIMPLE_LENGTH if is_simple else _FIRST_LENGTH
    return next((length for length in allowed if length >= usual), allowed[-1])


def next_length(fit: Fit, allowed: Sequence[int], tokens: Mapping[int, float]) -> int | None:
    """The most information for its cost, or None when the search is over. `tokens` is a call's mean, by length."""
    lowest, _, highest = fit.quantiles
    estimate, problems = fit.estimate, {tally.length: tally.problems for tally in fit.tallies}
    if fit.problems >= MOST_PROBLEMS:
        return None
    # Towards an end of the range, only that end can bound the horizon.
    if lowest >= allowed[-1] / WIDEST_INTERVAL**0.5 and highest > allowed[-1]:
        is_settled = lowest >= allowed[-1] or highest / lowest <= WIDEST_INTERVAL
        return None if is_settled and problems.get(allowed[-1], 0) >= _PROBLEMS_AT_AN_END else allowed[-1]
    if highest <= allowed[0] * WIDEST_INTERVAL**0.5 and lowest < allowed[0]:
        is_settled = highest <= allowed[0] or highest / lowest <= WIDEST_INTERVAL
        return None if is_settled and problems.get(allowed[0], 0) >= _PROBLEMS_AT_AN_END else allowed[0]
    if estimate.low and estimate.high and _is_narrow(estimate.low, estimate.high):
        return None
    # An interval may not end beyond the lengths tested, and the cheaper lengths alone might never bring it inside.
    if estimate.high is None and fit.problems >= _PATIENCE and fit.longest < allowed[-1]:
        return next(length for length in allowed if length > fit.longest)
    overhead = _overhead(tokens)
    # Problems shorter than the interval are cheap, but speak of the horizon only through the assumed shape.
    shortest = min(lowest, fit.longest, allowed[-1])
    within_reach = [length for length in allowed if shortest <= length <= _LONGEST_STRIDE * fit.longest]
    return max(within_reach, key=lambda length: fit.information(length) / (overhead + length))


def _is_narrow(low: float, high: float) -> bool:
    return high <= max(WIDEST_INTERVAL * low, low + _NARROW_IN_CHANGES)


def _overhead(tokens: Mapping[int, float]) -> float:
    """From a straight line through the costs so far. It is high for a model that thinks at length about anything."""
    if len(tokens) < 2:
        return _OVERHEAD[0]
    lengths, costs = np.array(sorted(tokens.items())).T
    per_statement, fixed = np.polyfit(lengths, costs, 1, w=1 / np.maximum(costs, 1))
    return float(np.clip(fixed / per_statement, *_OVERHEAD)) if per_statement > 0 else _OVERHEAD[1]
