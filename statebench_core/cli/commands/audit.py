"""`statebench audit`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from statebench_core.cli.flags import with_flags
from statebench_core.cli.grid_flags import DatasetFlag, GridFlags, SplitFlag
from statebench_core.cli.tables import print_json, print_table
from statebench_core.cli.terminal import showing_status
from statebench_core.problems.guessers import LAST_LINES

# Fewer could not tell 30% from chance.
AUDIT_PROBLEMS = 200


@with_flags
def audit(
    *,
    grid: GridFlags,
    dataset: DatasetFlag = None,
    split: SplitFlag = None,
    mode: Annotated[str, Option(help="choice or likelihood, which have options, or generate.")] = "choice",
    last_lines: Annotated[int, Option(help="How many statements the last-lines guesser runs.")] = LAST_LINES,
    json: Annotated[bool, Option("--json", help="One guesser and cell a line.")] = False,
) -> None:
    """Score guessers that do not track the state, to see what a score proves."""
    from statebench_core.analysis.guessing.audit import audit as score_guessers
    from statebench_core.analysis.guessing.audit import readable

    if grid.problems is None and not (dataset or grid.preset):
        grid = replace(grid, problems=AUDIT_PROBLEMS)
    with showing_status("Guessing"):
        report = score_guessers(grid.prompts(dataset, split), last_lines, mode)
    if json:
        print_json(report)
    else:
        print_table(readable(report))
