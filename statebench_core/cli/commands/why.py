"""`statebench beliefs` and `statebench anatomy`."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from statebench_core.cli.commands.sample import FitFlag, IndexFlag, LengthFlag, TierFlag
from statebench_core.cli.flags import with_flags
from statebench_core.cli.grid_flags import GridFlags
from statebench_core.cli.running import DryRunFlag, ModelArgument, YesFlag, run_command
from statebench_core.cli.tables import print_json, print_table
from statebench_core.cli.terminal import printable, say
from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.fitting import fit_length
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import load_format
from statebench_core.formats.prompt import render
from statebench_core.problems.family import Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.running.lookup import DEFAULT_MODEL
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job
from statebench_core.studies.anatomy import AnatomyStudy
from statebench_core.studies.beliefs import MAX_MAPS, BeliefStudy

if TYPE_CHECKING:
    import pandas as pd

    from statebench_core.analysis.why.beliefs import BeliefMap


@with_flags
def beliefs(
    *,
    model: ModelArgument = DEFAULT_MODEL,
    tier: TierFlag = Spec.tier,
    format: Annotated[str, Option(help="Built-in formats or TOML files, with commas between.")] = "integer-code",
    variables: int = Spec.variables,
    length: LengthFlag = Spec.length,
    seed: int = Spec.seed,
    index: IndexFlag = 0,
    values: int = Spec.values,
    family: Family,
    fit_tokens: FitFlag = None,
    problems: Annotated[int, Option(help="Map this many from --index on, and sum up what belief survives.")] = 1,
    settings: RunSettings,
    json: Annotated[bool, Option("--json", help="One cell of the map a line.")] = False,
    dry_run: DryRunFlag = False,
    yes: YesFlag = False,
) -> None:
    """Show what a model believes of every variable after every statement."""
    spec = Spec(tier, variables, length, values, seed, index, family)
    formats = list(dict.fromkeys(load_format(name.strip()) for name in format.split(",")))
    if fit_tokens is not None:
        spec = replace(spec, length=min(fit_length(spec, each, fit_tokens) for each in formats))
    indexes = range(index, index + check_range("Problems", problems, 1, MAX_MAPS))
    prompts = [render(make_problem(replace(spec, index=number)), each) for number in indexes for each in formats]

    def report(job: Job) -> None:
        from statebench_core.analysis.why.atlas import Atlas

        atlas = Atlas(job.trials)
        if json:
            print_json(atlas.table)
        elif atlas.shows_maps:
            print(printable("\n\n".join(map(_map_text, atlas.maps))))
        else:
            shares = ("before", "after", "survives", "low", "high")
            print_table(_worded(atlas.survival, shares, "{:.0%}".format))
        say(atlas.sentence)

    run_command(model, BeliefStudy(prompts), settings, _even_if_empty(report), dry_run=dry_run, yes=yes)


@with_flags
def anatomy(
    *,
    model: ModelArgument = DEFAULT_MODEL,
    grid: GridFlags,
    settings: RunSettings,
    json: Annotated[bool, Option("--json", help="One part a line.")] = False,
    dry_run: DryRunFlag = False,
    yes: YesFlag = False,
) -> None:
    """Find which part of a format causes a gap. Give two formats, as in --formats python,spreadsheet."""
    problems = grid.generated()
    if not isinstance(problems, Grid):
        raise WorkbenchError("Anatomy makes problems of its own. Drop --preset.")
    if len(problems.formats) != 2:
        raise WorkbenchError("Anatomy needs two different formats, as in --formats python,spreadsheet.")
    first, second = problems.formats
    study = AnatomyStudy(first, second, problems)

    def report(job: Job) -> None:
        from statebench_core.analysis.why.anatomy import Anatomy, signed

        found = Anatomy(study.mixer, job.trials)
        if json:
            print_json(found.table)
        else:
            table = _worded(found.table, ("effect", "low", "high"), signed)
            print_table(_worded(table, ("p",), "{:.2g}".format).drop(columns=["first", "second"]))
            for part, before, after in table[["part", "first", "second"]].itertuples(index=False):
                print(printable(f"\n{part}:\n    {before}\n  → {after}"))
        say(found.sentence)

    run_command(model, study, settings, _even_if_empty(report), dry_run=dry_run, yes=yes)


def _even_if_empty(report: Callable[[Job], None]) -> Callable[[Job], None]:
    """A run that ended early has a reason and an exit status of its own, which say more than "nothing to show"."""

    def reporting(job: Job) -> None:
        try:
            report(job)
        except WorkbenchError:
            if job.done == job.total and not job.outcomes["error"]:
                raise

    return reporting


def _worded(table: "pd.DataFrame", columns: tuple[str, ...], word: Callable[[float], str]) -> "pd.DataFrame":
    return table.assign(**{name: table[name].map(word, na_action="ignore").fillna("–") for name in columns})


def _map_text(map: "BeliefMap") -> str:
    """Each cell is the top value, marked if it is wrong, and the probability of the truth."""
    cells = map.cells
    shown = cells["top"].mask(cells["top"] != cells["truth"], "✗ " + cells["top"])
    if map.is_read:
        shown += cells["probability"].map(" ({:.2f})".format)
    grid = cells.assign(shown=shown).pivot(index="position", columns="variable", values="shown")
    grid = grid.reindex(columns=list(map.program.names)).fillna("")
    digits = len(str(map.cuts[-1].statements))
    lines = {cut.position: f"{'' if cut.is_filler else cut.statements:>{digits}}  {cut.line}" for cut in map.cuts}
    return grid.rename(index=lines).rename_axis(index=None, columns=map.label).to_string()
