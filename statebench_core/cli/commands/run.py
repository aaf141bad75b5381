"""`statebench run` and `statebench models`."""

from typing import Annotated

from typer import Argument, Option

from statebench_core.cli.flags import with_flags
from statebench_core.cli.grid_flags import DatasetFlag, GridFlags, SplitFlag
from statebench_core.cli.running import DryRunFlag, ModelArgument, YesFlag, run_command
from statebench_core.cli.tables import print_job_summary
from statebench_core.cli.terminal import printable
from statebench_core.models.base import ModelOptions, is_algorithm
from statebench_core.running.lookup import DEFAULT_MODEL, list_offered, suggested_models
from statebench_core.running.run_settings import RunSettings


@with_flags
def run(
    *,
    model: ModelArgument = DEFAULT_MODEL,
    grid: GridFlags,
    dataset: DatasetFlag = None,
    split: SplitFlag = None,
    settings: RunSettings,
    dry_run: DryRunFlag = False,
    yes: YesFlag = False,
) -> None:
    """Put problems to a model. Replies are saved as they arrive, and a rerun does only what is missing."""
    run_command(model, grid.prompts(dataset, split), settings, dry_run=dry_run, yes=yes, report=print_job_summary)


def models(
    provider: Annotated[str | None, Argument(help="openai, anthropic, google, server or ollama.")] = None,
    base_url: Annotated[str | None, Option(help="The address of a server/ or ollama/ model.")] = None,
) -> None:
    """List what a provider's key or a server offers. With no provider, suggest some models."""
    for name in list_offered(provider, ModelOptions(base_url=base_url)) if provider else suggested_models():
        print(printable(f"{name}  (an algorithm, not a language model)" if is_algorithm(name) else name))
