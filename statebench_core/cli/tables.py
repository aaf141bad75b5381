"""Tables and summaries on stdout. pandas loads only when one is printed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from statebench_core.cli.terminal import printable, say

if TYPE_CHECKING:
    import pandas as pd

    from statebench_core.running.plan import Cell
    from statebench_core.running.runner import Job


def print_json(table: "pd.DataFrame") -> None:
    print(table.to_json(orient="records", lines=True, double_precision=15), end="")


def print_table(table: "pd.DataFrame") -> None:
    print(printable(table.to_string(index=False)))


def print_job_summary(job: "Job") -> None:
    from statebench_core.analysis.results import job_frame

    print_summary(job_frame(job), job.plan.cells if job.plan else None)


def print_summary(frame: "pd.DataFrame", planned: "Mapping[Cell, int] | None" = None) -> None:
    from statebench_core.analysis.accuracy import shortcut_advice
    from statebench_core.analysis.curves import summary_table

    if frame.empty:
        say("There are no trials yet. Make some with `statebench run`, or see the recorded ones with --samples.")
        return
    table, cells = summary_table(frame, planned)
    print_table(table)
    if advice := shortcut_advice(cells):
        say(advice)
