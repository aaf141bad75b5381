"""What a user asks of the lab: a recipe, a name for the network, and its test. Needs no torch."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, fields
from typing import Annotated

from statebench_core.extras import require_local
from statebench_core.formats.grid import Grid
from statebench_core.lab.checkpoints import Progress, TrainingLog, free_name, user_folder
from statebench_core.lab.curriculum import TEST_PROBLEMS, standard_tests
from statebench_core.lab.recipe import ARCHITECTURES, Recipe
from statebench_core.problems.tiers import TIERS
from statebench_core.settings import Setting


@dataclass(frozen=True)
class Order:
    """None leaves a choice to the tuned recipe, which also checks the values."""

    architecture: Annotated[str, Setting("Architecture", f"{', '.join(ARCHITECTURES)}.")] = "gdn-signed"
    tier: Annotated[str, Setting("Tier", f"{', '.join(TIERS)}.")] = "general"
    _: KW_ONLY
    name: Annotated[str | None, Setting("Name", "Save as lab/NAME. Default: my-ARCHITECTURE-TIER.")] = None
    steps: Annotated[int | None, Setting("Steps", "Default: 1,000 to 2,000, by tier.")] = None
    polish: Annotated[int | None, Setting("Polish", "Further small steps. Default: half the steps.")] = None
    sealed_share: Annotated[float | None, Setting("Sealed share", "Of the training problems. Default: 0.5.")] = None
    variables: Annotated[int, Setting("Variables", "Variables in every problem.")] = Recipe.variables
    values: Annotated[int | None, Setting("Values", "Default: 3 for solvable, else 8.")] = None
    length: Annotated[int, Setting("Length", "The longest training problem.")] = Recipe.length
    layers: Annotated[int | None, Setting("Layers", "Default: 1 to 5, by tier and architecture.")] = None
    width: Annotated[int, Setting("Width", "A multiple of twice the heads.")] = Recipe.width
    heads: Annotated[int, Setting("Heads", "Heads in each layer.")] = Recipe.heads
    batch: Annotated[int, Setting("Batch", "Problems in each step.")] = Recipe.batch
    learning_rate: Annotated[float | None, Setting("Learning rate", "Default: 0.005 to 0.02, by architecture.")] = None
    seed: Annotated[int, Setting("Seed", "Fixes the first weights and the training problems.")] = Recipe.seed
    problems: Annotated[int, Setting("Test", "Test problems at each length; 0 skips the test.")] = TEST_PROBLEMS

    def checked(self) -> "Training":
        """All that can be wrong with the order is found here, before any training."""
        recipe = Recipe.of(**{field.name: getattr(self, field.name) for field in fields(Recipe)})
        tests = standard_tests(recipe, self.problems or TEST_PROBLEMS)
        training = Training(recipe, free_name(recipe, self.name), tests)
        require_local("Training")
        return training


@dataclass(frozen=True)
class Training:
    recipe: Recipe
    name: str
    tests: list[Grid]

    @property
    def model(self) -> str:
        return f"lab/{self.name}"

    def carry_out(self, report: Callable[[Progress], object]) -> TrainingLog:
        from statebench_core.lab.training import train_and_save

        return train_and_save(self.recipe, self.name, user_folder(), report)

    def summary(self, log: TrainingLog) -> str:
        scores = ", ".join(f"{accuracy:.0%} at length {at:,}" for at, accuracy in log.validation)
        return (
            f"Saved {self.model} in {user_folder()}.\n"
            f"{log.parameters:,} parameters, {log.seconds:.0f} s on {log.device}. Validation exact match: {scores}."
        )
