"""`statebench horizon` and `statebench scorecard`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from statebench_core.cli.commands.results import RunFlag, SamplesFlag
from statebench_core.cli.flags import with_flags
from statebench_core.cli.grid_flags import GridFlags
from statebench_core.cli.running import DryRunFlag, ModelArgument, YesFlag, run_command
from statebench_core.cli.tables import print_json, print_table
from statebench_core.cli.terminal import say
from statebench_core.errors import WorkbenchError
from statebench_core.problems.family import Family
from statebench_core.running.lookup import DEFAULT_MODEL
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job
from statebench_core.settings import Setting
from statebench_core.store.selection import find_runs, reading

if TYPE_CHECKING:
    import pandas as pd

JsonFlag = Annotated[bool, Option("--json", help="One curve a line.")]


@dataclass(frozen=True)
class SearchFlags:
    tiers: Annotated[list[str] | None, Setting("Tiers", "With commas between. Default: all four.")] = None
    formats: Annotated[list[str] | None, Setting("Formats", "Names or TOML files. Default: integer-code.")] = None
    variables: Annotated[list[str] | None, Setting("Variables", "One number. Default: 5.")] = None
    seed: Annotated[int | None, Setting("Seed", "Default: 0.")] = None
    values: Annotated[int | None, Setting("Values", "Default: 100.")] = None
    family: Annotated[dict[str, Any], Family] = field(default_factory=dict)


@with_flags
def horizon(
    *,
    model: ModelArgument = DEFAULT_MODEL,
    max_length: Annotated[int | None, Option(help="Try nothing longer. Default: 64,000.")] = None,
    problems: SearchFlags,
    no_sealed: Annotated[bool, Option("--no-sealed", help="Use Ai2's family of problems, as --strict does.")] = False,
    settings: RunSettings,
    json: JsonFlag = False,
    dry_run: DryRunFlag = False,
    yes: YesFlag = False,
) -> None:
    """Find the length at which a model breaks, on sealed problems. The budget covers the search over all its runs."""
    from statebench_core.analysis.horizon.wording import search_sentence
    from statebench_core.analysis.results import job_frame
    from statebench_core.studies.horizon.search import HorizonSearch

    given = GridFlags(**vars(problems)).given()
    if no_sealed and given.get("sealed"):
        raise WorkbenchError("--sealed and --no-sealed exclude each other. Choose one.")
    search = HorizonSearch(max_length, **given | ({"sealed": False} if no_sealed else {}))

    def report(job: Job) -> None:
        table = search.table(job_frame(job))
        _print(table, json)
        say(f"{search_sentence(table)}\n{search.spending(job)}".strip())

    run_command(model, search, settings, report, dry_run=dry_run, yes=yes)


def scorecard(
    samples: SamplesFlag = False,
    run: RunFlag = None,
    json: JsonFlag = False,
) -> None:
    """Show every model's horizons, from any stored trials, with their cost."""
    from statebench_core.analysis.horizon import scorecard, wording
    from statebench_core.analysis.results import overview, read_frame

    with reading(samples) as source:
        frame = read_frame(source, find_runs(source, run)[0].run_id) if run else overview(read_frame(source))
    table = scorecard.scorecard(frame)
    if table.empty:
        say("There is nothing to score yet. Run `statebench horizon`, or see the recorded runs with --samples.")
    else:
        _print(table, json)
        say(wording.scorecard_sentence(table))


def _print(table: "pd.DataFrame", json: bool) -> None:
    from statebench_core.analysis.horizon.wording import worded

    if json:
        lengths = dict.fromkeys(("horizon", "low", "high", "shortest", "longest"), "Int64")
        print_json(table.astype(lengths))
    else:
        print_table(worded(table))
