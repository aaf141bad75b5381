"""`statebench run` and `statebench models`."""

from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Option

from statebench_core.cli.flags import with_flags
from statebench_core.cli.running import DryRunFlag, JsonFlag, ModelArgument, YesFlag, run_study
from statebench_core.cli.terminal import printable, say, showing_status
from statebench_core.datasets.choosing import filtered, generated
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.memory import loaded
from statebench_core.formats.choices import RowChoice
from statebench_core.formats.grid import Prompts
from statebench_core.models.base import ModelOptions, is_algorithm
from statebench_core.running.lookup import DEFAULT_MODEL, list_offered, suggested_models
from statebench_core.running.run_settings import RunSettings
from statebench_core.studies.sweep.study import Sweep


def chosen_prompts(dataset: str | None = None, split: str | None = None, **grid: Any) -> Prompts:
    if dataset is None:
        if split:
            raise WorkbenchError("--split chooses among a dataset's files. Add --dataset, or drop it.")
        return generated(**grid)
    opened = filtered(dataset, split, **grid)
    with showing_status("Reading the dataset"):
        warning = opened.warning()
    if warning:
        say(warning)
    return opened


@with_flags
def run(
    *,
    model: ModelArgument = DEFAULT_MODEL,
    problems: Annotated[dict[str, Any], RowChoice],
    settings: RunSettings,
    json: JsonFlag = False,
    dry_run: DryRunFlag = False,
    yes: YesFlag = False,
) -> None:
    """Put problems to a model. Replies are saved as they arrive, and a rerun does only what is missing."""
    sweep = Sweep(chosen_prompts(**problems))
    settings = replace(settings, memory=loaded(settings.memory))
    run_study(model, sweep, settings, json=json, dry_run=dry_run, yes=yes, whole_run=False)


def models(
    provider: Annotated[str | None, Argument(help="openai, anthropic, google, server, ollama or lab.")] = None,
    base_url: Annotated[str | None, Option(help="The address of a server/ or ollama/ model.")] = None,
) -> None:
    """List what a provider's key or a server offers. With no provider, suggest some models."""
    names = [name for name in suggested_models() if not name.startswith("lab/")]
    for name in list_offered(provider, ModelOptions(base_url=base_url)) if provider else names:
        print(printable(f"{name}  (an algorithm, not a language model)" if is_algorithm(name) else name))
    if not provider:
        say("`statebench models lab` lists the small networks of the lab.")
