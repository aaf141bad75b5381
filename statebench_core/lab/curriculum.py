"""Which problems a network trains on, is tuned on and is tested on.

The three come from the same generator and from separate random streams. No seed that a user can give to a
run reaches the training or the validation stream.
"""

from collections.abc import Iterator
from random import Random

from statebench_core.formats.grid import Grid
from statebench_core.hashing import derive_seed
from statebench_core.lab.recipe import SHORTEST, Recipe
from statebench_core.problems.generation.cast import Size
from statebench_core.problems.generation.published import generate_source
from statebench_core.problems.generation.sealed import seal
from statebench_core.problems.spec import smallest_sealed
from statebench_core.problems.tiers import derive_tier
from statebench_core.problems.trace import Trace

RAMP_SHARE = 0.5
VALIDATION_PROBLEMS = 64
VALIDATION_MULTIPLES = (1, 4, 10)
TEST_PROBLEMS = 50
TEST_MULTIPLES = (0.25, 1, 4, 10, 40, 100, 250)
LONGEST_ATTENTION_TEST = 4_096
"""Attention costs the square of the length, so its standard test stops here."""


def training_batches(recipe: Recipe) -> Iterator[list[Trace]]:
    """Fresh problems for each step, the same for every architecture. They lengthen slowly at first."""
    rng = Random(derive_seed("lab-training", recipe.seed))
    for step in range(1, recipe.steps + 1):
        ramp = min(1, step / (RAMP_SHARE * recipe.steps)) ** 2
        longest = round(SHORTEST + (recipe.length - SHORTEST) * ramp)
        yield _batch(rng, recipe, rng.randint(max(SHORTEST, longest // 2), longest))
    for _ in range(recipe.polish):
        yield _batch(rng, recipe, recipe.length)


def validation_problems(recipe: Recipe, length: int) -> list[Trace]:
    return _published(Random(derive_seed("lab-validation", length)), recipe, length, VALIDATION_PROBLEMS)


def can_seal(recipe: Recipe, length: int) -> bool:
    size = {"variables": recipe.variables, "values": recipe.values, "length": length}
    return all(size[name] >= least for name, least in smallest_sealed(recipe.tier).items())


def standard_lengths(recipe: Recipe) -> list[int]:
    return [max(SHORTEST, round(multiple * recipe.length)) for multiple in TEST_MULTIPLES]


def standard_test(recipe: Recipe, problems: int = TEST_PROBLEMS, sealed: bool = False) -> Grid:
    lengths = [n for n in standard_lengths(recipe) if recipe.recurrent or n <= LONGEST_ATTENTION_TEST]
    return Grid(
        tiers=recipe.tier,
        variables=recipe.variables,
        values=recipe.values,
        lengths=lengths,
        problems=problems,
        sealed=sealed,
    )


def standard_tests(recipe: Recipe, problems: int = TEST_PROBLEMS) -> list[Grid]:
    """On Ai2's family, and on sealed problems where the sizes allow them."""
    families = (False, True) if can_seal(recipe, min(standard_lengths(recipe))) else (False,)
    return [standard_test(recipe, problems, sealed) for sealed in families]


def _batch(rng: Random, recipe: Recipe, length: int) -> list[Trace]:
    sealed = round(recipe.sealed_share * recipe.batch) if can_seal(recipe, length) else 0
    return _published(rng, recipe, length, recipe.batch - sealed) + _sealed(rng, recipe, length, sealed)


def _sealed(rng: Random, recipe: Recipe, length: int, count: int) -> list[Trace]:
    size = Size(recipe.variables, recipe.values, length, newcomers=0)
    drawn = (seal(rng, recipe.tier, size) for _ in range(count))
    return [siblings.program(siblings.shown) for siblings in drawn]


def _published(rng: Random, recipe: Recipe, length: int, count: int) -> list[Trace]:
    sources = (generate_source(rng, recipe.variables, recipe.values, length) for _ in range(count))
    return [derive_tier(source, recipe.tier) for source in sources]
