"""The horizon search on planted curves, whose horizons are known. No model is involved: replies are coin flips.

Usage: python benchmarks/horizon.py [SEARCHES]
"""

import math
import sys
from collections import Counter
from functools import cache
from random import Random
from statistics import mean, median

from statebench_core.analysis.horizon.fit import FOUND, Fit, Tally
from statebench_core.datasets.ai2.test_set import BUCKETS
from statebench_core.formats.grid import Grid
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.problems.family import Family
from statebench_core.problems.spec import shortest_length
from statebench_core.studies.horizon.choosing import ROUND, first_length, next_length, rungs

GRID_PROBLEMS = 24
LENGTHS = rungs(shortest_length(Family(sealed=True)), BUCKETS[-1])
CHANCES = {"generate": 0.0, "choice": 0.2}
SAVING_TARGETS = {50: 100, 700: 20}
# The share of the way from chance to 100%, by length over horizon. Each is one half at 1.
SHAPES = {
    "logistic": lambda x: 1 / (1 + x**2.5),
    "shallow logistic": lambda x: 1 / (1 + x**1.2),
    "ceiling of 85%": lambda x: 0.85 / (1 + 0.7 * x**3),
    "a slip at any step": lambda x: 0.5**x,
    "slips that compound": lambda x: 0.5 ** (x**2),
    "straight line": lambda x: max(0, 1 - x / 2),
    "cliff": lambda x: 0.97 if x < 1 else 0.0,
    "plateau at 25%": lambda x: 0.25 + 0.75 / (1 + 2 * x**3),
    "two drops": lambda x: 0.3 / (1 + (6 * x) ** 4) + 0.7 / (1 + 0.4 * x**4),
}


@cache
def input_tokens(length, mode):
    """Of one of Ai2's problems, for the grid and the search alike."""
    (prompt,) = Grid(tiers="general", lengths=length, problems=1)
    return estimate_tokens(prompt.text(mode))


def search(shape, horizon, mode, rng):
    """The estimate, and how many problems of each length it took."""
    asked, right, chance = Counter(), Counter(), CHANCES[mode]
    length = first_length(LENGTHS)
    while length:
        accuracy = chance + (1 - chance) * shape(length / horizon)
        asked[length] += ROUND
        right[length] += sum(rng.random() < accuracy for _ in range(ROUND))
        fit = Fit(Tally(each, asked[each], right[each], chance) for each in asked)
        length = next_length(fit, LENGTHS, {each: input_tokens(each, mode) for each in asked})
    return fit.estimate, asked


def measure(name, around, mode, searches):
    """Each search's horizon is drawn within a quarter of an octave of `around`, so that none gains from the rungs."""
    grid_tokens = GRID_PROBLEMS * sum(input_tokens(length, mode) for length in BUCKETS)
    rng = Random(f"{name} at {around} in {mode}")
    rows = []
    for _ in range(searches):
        horizon = around * 2 ** rng.uniform(-0.25, 0.25)
        estimate, asked = search(SHAPES[name], horizon, mode, rng)
        is_bounded = estimate.status == FOUND and estimate.low and estimate.high
        tokens = sum(count * input_tokens(length, mode) for length, count in asked.items())
        covers = bool(is_bounded and estimate.low <= horizon <= estimate.high)
        rows.append((covers, estimate.high / estimate.low if is_bounded else math.inf, asked.total(), tokens))
    covers, widths, calls, tokens = zip(*rows, strict=True)
    return mean(covers), median(widths), median(calls), grid_tokens / mean(tokens)


def main(searches):
    print(f"{searches} searches a row. Targets: coverage 90%, median interval 2×, savings {SAVING_TARGETS}.")
    print(f"{'curve':<22}{'mode':<10}{'horizon':>8}{'coverage':>10}{'interval':>10}{'calls':>7}{'saving':>8}")
    coverages = []
    for name in SHAPES:
        for mode in CHANCES:
            for around, target in SAVING_TARGETS.items():
                coverage, width, calls, saving = measure(name, around, mode, searches)
                coverages.append(coverage)
                verdict = "" if coverage >= 0.9 and width <= 2 and saving >= target else "  missed"
                figures = f"{coverage:>10.1%}{width:>9.2f}×{calls:>7.0f}{saving:>7.0f}×"
                print(f"{name:<22}{mode:<10}{around:>8}{figures}{verdict}", flush=True)
    print(f"Coverage over all rows: {mean(coverages):.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
