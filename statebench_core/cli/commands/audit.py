"""`statebench audit`."""

from typing import Annotated, Any

from typer import Option

from statebench_core.cli.commands.run import chosen_prompts
from statebench_core.cli.flags import with_flags
from statebench_core.cli.tables import print_json, print_table
from statebench_core.cli.terminal import showing_status
from statebench_core.formats.choices import RowChoice
from statebench_core.problems.guessers import LAST_LINES

# Fewer could not tell 30% from chance.
AUDIT_PROBLEMS = 200


@with_flags
def audit(
    *,
    problems: Annotated[dict[str, Any], RowChoice],
    mode: Annotated[str, Option(help="choice or likelihood, which have options, or generate.")] = "choice",
    last_lines: Annotated[int, Option(help="How many statements the last-lines guesser runs.")] = LAST_LINES,
    json: Annotated[bool, Option("--json", help="One guesser and cell a line.")] = False,
) -> None:
    """Score guessers that do not track the state, to see what a score proves."""
    from statebench_core.analysis.guessing.audit import audit as score_guessers
    from statebench_core.analysis.guessing.audit import readable

    if problems.keys().isdisjoint(["dataset", "preset"]):
        problems.setdefault("problems", AUDIT_PROBLEMS)
    with showing_status("Guessing"):
        report = score_guessers(chosen_prompts(**problems), last_lines, mode)
    if json:
        print_json(report)
    else:
        print_table(readable(report))
