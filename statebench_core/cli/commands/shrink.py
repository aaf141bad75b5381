"""`statebench shrink`."""

from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Option

from statebench_core.analysis.results import Results
from statebench_core.cli.flags import with_flags
from statebench_core.cli.running import DryRunFlag, JsonFlag, ModelArgument, YesFlag, run_study
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.memory import loaded
from statebench_core.formats.bug_file import read_program_file
from statebench_core.formats.loading import load_format
from statebench_core.formats.typed.program import render_elsewhere
from statebench_core.running.asking_again import asked_as
from statebench_core.running.run_settings import RunSettings
from statebench_core.store.store import Store
from statebench_core.studies.shrink.study import Shrink
from statebench_core.textfiles import user_path


@with_flags
def shrink(
    *,
    model: ModelArgument,
    program_file: Annotated[str | None, Argument(help="A program that the model gets wrong, or a bug report.")] = None,
    trial: Annotated[str | None, Option(help="Start from the stored trial with this id, asking as it did.")] = None,
    format: Annotated[str | None, Option(help="Put the program into this format. Default: its own.")] = None,
    options: Annotated[dict[str, Any], Shrink],
    settings: RunSettings,
    json: JsonFlag = False,
    dry_run: DryRunFlag = False,
    yes: YesFlag = False,
) -> None:
    """From a program that a model gets wrong, find a smallest one that it still gets wrong."""
    if program_file and not trial:
        prompt = read_program_file(user_path(program_file))
    elif trial and not program_file:
        with Store.for_reading(None) as store:
            stored = Results(store).trial(trial)
        prompt = stored.prompt()
        if stored.model == model:
            settings = asked_as(stored.condition.setup, settings)
    else:
        raise WorkbenchError("Give either a file with the program, or --trial and the id of a stored trial.")
    if format:
        prompt = render_elsewhere(prompt.problem, load_format(format))
    settings = replace(settings, memory=loaded(settings.memory))
    run_study(model, Shrink(prompt, **options), settings, json=json, dry_run=dry_run, yes=yes)
