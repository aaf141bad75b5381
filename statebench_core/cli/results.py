"""Commands that read, report and exchange stored results."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from statebench_core.cli.terminal import printable, say
from statebench_core.errors import WorkbenchError
from statebench_core.output import whole_file
from statebench_core.store.export import export_row, export_trials, write_rows
from statebench_core.store.importing import import_trials
from statebench_core.store.recorded import Recorded, bundled_runs
from statebench_core.store.selection import entries, find_runs
from statebench_core.store.store import Store

if TYPE_CHECKING:
    import pandas as pd

SamplesFlag = Annotated[bool, Option("--samples", help="The bundled recorded runs, in place of your own.")]
RunFlag = Annotated[str | None, Option(help="Only the run with this name or id.")]


def _source(samples: bool) -> Store | Recorded:
    return bundled_runs() if samples else Store()


def print_table(table: "pd.DataFrame") -> None:
    print(printable(table.to_string(index=False)))


def print_summary(source: Store | Recorded, run_id: str | None = None) -> None:
    from statebench_core.analysis.accuracy import shortcut_advice
    from statebench_core.analysis.curves import summary_table
    from statebench_core.analysis.results import read_frame

    frame = read_frame(source, run_id)
    if frame.empty:
        return say("There are no trials yet. Make some with `statebench run`, or see the recorded ones with --samples.")
    table, cells = summary_table(frame)
    print_table(table)
    if advice := shortcut_advice(cells):
        say(advice)
    return None


def results(
    samples: SamplesFlag = False,
    run: RunFlag = None,
    json: Annotated[bool, Option("--json", help="One trial a line.")] = False,
    csv: Annotated[bool, Option("--csv", help="One trial a row.")] = False,
) -> None:
    """Show accuracy cell by cell, or list every trial."""
    if json and csv:
        raise WorkbenchError("--json and --csv exclude each other. Choose one.")
    source = _source(samples)
    chosen = find_runs(source, run)
    if not (json or csv):
        return print_summary(source, chosen[0].run_id if run else None)
    write_rows(
        sys.stdout.buffer,
        (export_row(*entry) for entry in entries(source, chosen, once=True)),
        "csv" if csv else "jsonl",
    )
    sys.stdout.flush()
    return None


def runs(samples: SamplesFlag = False) -> None:
    """List the runs: id, start, number of trials and name."""
    for run, size in _source(samples).runs().items():
        print(printable(f"{run.run_id[:8]}  {run.created_at}  {size:>8,}  {run.name}"))


def report(out: Annotated[Path, Argument(help="The HTML file to write.")], samples: SamplesFlag = False) -> None:
    """Write one self-contained HTML file with the findings, charts and method."""
    from statebench_core.analysis.results import Results
    from statebench_core.views.html.report import report_html

    with whole_file(out) as file:
        file.write(report_html(Results(None if samples else Store(), samples)).encode())
    say(f"Wrote {out}.")


def export(
    out: Annotated[Path, Argument(help="Ends in .jsonl, .csv or .parquet.")],
    run: RunFlag = None,
    samples: SamplesFlag = False,
) -> None:
    """Write runs to a file that a colleague can import."""
    source = _source(samples)
    if not (chosen := find_runs(source, run)):
        raise WorkbenchError("There are no runs to export. Make one with `statebench run`.")
    export_trials(out, entries(source, chosen))
    say(f"Wrote {out}.")


def import_(path: Annotated[Path, Argument(help="A file from `statebench export`.")]) -> None:
    """Add a colleague's runs to your store. Importing twice adds nothing."""
    print(import_trials(path, Store()))
