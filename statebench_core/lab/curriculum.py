"""Which problems a network trains on, is tuned on and is tested on.

The three come from the same generator and from separate random streams. No seed that a user can give to a
run reaches the training or the validation stream.
"""

from collections.abc import Iterator
from random import Random

from statebench_core.formats.grid import Grid
from statebench_core.hashing import derive_seed
from statebench_core.lab.recipe import SHORTEST, Recipe
from statebench_core.problems.generation.published import generate_source
from statebench_core.problems.tiers import derive_tier
from statebench_core.problems.trace import Trace

RAMP_SHARE = 0.5
VALIDATION_PROBLEMS = 64
VALIDATION_MULTIPLES = (1, 4, 10)
TEST_PROBLEMS = 50
TEST_MULTIPLES = (0.25, 1, 4, 10, 40, 250)
LONGEST_ATTENTION_TEST = 4_096
"""Attention costs the square of the length, so its standard test stops here."""


def training_batches(recipe: Recipe) -> Iterator[list[Trace]]:
    """Fresh problems for each step, the same for every architecture. They lengthen slowly at first."""
    rng = Random(derive_seed("lab-training", recipe.seed))
    for step in range(1, recipe.steps + 1):
        ramp = min(1, step / (RAMP_SHARE * recipe.steps)) ** 2
        longest = round(SHORTEST + (recipe.length - SHORTEST) * ramp)
        yield _draw(rng, recipe, rng.randint(max(SHORTEST, longest // 2), longest), recipe.batch)


def validation_problems(recipe: Recipe, length: int) -> list[Trace]:
    return _draw(Random(derive_seed("lab-validation", length)), recipe, length, VALIDATION_PROBLEMS)


def standard_lengths(recipe: Recipe) -> list[int]:
    return [max(SHORTEST, round(multiple * recipe.length)) for multiple in TEST_MULTIPLES]


def standard_test(recipe: Recipe, problems: int = TEST_PROBLEMS) -> Grid:
    lengths = [n for n in standard_lengths(recipe) if recipe.recurrent or n <= LONGEST_ATTENTION_TEST]
    return Grid(
        tiers=recipe.tier,
        variables=recipe.variables,
        values=recipe.values,
        lengths=lengths,
        problems=problems,
    )


def _draw(rng: Random, recipe: Recipe, length: int, count: int) -> list[Trace]:
    sources = (generate_source(rng, recipe.variables, recipe.values, length) for _ in range(count))
    return [derive_tier(source, recipe.tier) for source in sources]
