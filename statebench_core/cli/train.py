"""`statebench train`."""

from typing import Annotated

import typer
from typer import Option

from statebench_core.cli.results import print_job_summary
from statebench_core.cli.running import run_command
from statebench_core.cli.terminal import INTERRUPTED, progress_bar, say
from statebench_core.extras import require_local
from statebench_core.lab.checkpoints import Progress, TrainingLog, free_name, user_folder
from statebench_core.lab.curriculum import TEST_PROBLEMS, standard_test
from statebench_core.lab.recipe import ARCHITECTURES, Recipe
from statebench_core.problems.tiers import TIERS
from statebench_core.runs.run_settings import RunSettings
from statebench_core.store.store import Store


def train(
    *,
    architecture: Annotated[str, Option(help=f"{', '.join(ARCHITECTURES)}.")] = "gdn-signed",
    tier: Annotated[str, Option(help=f"{', '.join(TIERS)}.")] = "general",
    name: Annotated[str | None, Option(help="Save as lab/NAME. Default: my-ARCHITECTURE-TIER.")] = None,
    steps: Annotated[int | None, Option(help="Default: 1,000 to 2,000, by tier.")] = None,
    variables: Annotated[int, Option(help="Variables in every problem.")] = Recipe.variables,
    values: Annotated[int | None, Option(help="Default: 3 for solvable, else 8.")] = None,
    length: Annotated[int, Option(help="The longest training problem.")] = Recipe.length,
    layers: Annotated[int | None, Option(help="Default: 5 for aperiodic and solvable, else 2.")] = None,
    width: Annotated[int, Option(help="A multiple of twice the heads.")] = Recipe.width,
    heads: Annotated[int, Option(help="Heads in each layer.")] = Recipe.heads,
    batch: Annotated[int, Option(help="Problems in each step.")] = Recipe.batch,
    learning_rate: Annotated[float | None, Option(help="Default: 0.005 to 0.02, by architecture.")] = None,
    seed: Annotated[int, Option(help="Fixes the first weights and the training problems.")] = Recipe.seed,
    problems: Annotated[int, Option(help="Test problems at each length; 0 skips the test.")] = TEST_PROBLEMS,
) -> None:
    """Train a small network from scratch, save it as lab/NAME, and test it far past its training length."""
    sizes = {"layers": layers, "width": width, "heads": heads, "batch": batch, "steps": steps}
    task = {"variables": variables, "values": values, "length": length}
    recipe = Recipe.of(architecture, tier, learning_rate=learning_rate, seed=seed, **sizes, **task)
    name = free_name(recipe, name)
    test = standard_test(recipe, problems or TEST_PROBLEMS)
    require_local("Training")
    Store().close()  # A store that cannot be opened should say so before the training.

    log = _train_in_terminal(recipe, name)
    scores = ", ".join(f"{accuracy:.0%} at length {at:,}" for at, accuracy in log.validation)
    say(f"Saved lab/{name} in {user_folder()}.")
    say(f"{log.parameters:,} parameters, {log.seconds:.0f} s on {log.device}. Validation exact match: {scores}.")
    command = f"statebench run lab/{name} {test.flags()}"
    say(f"Its test, which the Lab page draws: {command}")
    if problems:
        run_command(f"lab/{name}", test, RunSettings(), print_job_summary, command=command)


def _train_in_terminal(recipe: Recipe, name: str) -> TrainingLog:
    from statebench_core.lab.training import train_and_save

    reports: list[Progress] = []

    def standing() -> tuple[str, int, int]:
        if not reports:
            return "Training", 0, recipe.steps
        step, loss, accuracy = reports[-1]
        return f"Training, loss {loss:.3f}, validation {accuracy:.0%}", step, recipe.steps

    try:
        with progress_bar(standing):
            return train_and_save(recipe, name, user_folder(), reports.append)
    except KeyboardInterrupt:
        say("Stopped. No model was saved.")
        raise typer.Exit(INTERRUPTED) from None
