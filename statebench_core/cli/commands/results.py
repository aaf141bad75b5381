"""Commands that read, report and exchange stored results."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from statebench_core.cli.terminal import printable, say
from statebench_core.errors import WorkbenchError
from statebench_core.models.pricing import dollars
from statebench_core.store.exchange.export import export_runs, write_rows
from statebench_core.store.recorded import Recorded, bundled_runs
from statebench_core.store.rows import export_row
from statebench_core.store.selection import entries, find_runs
from statebench_core.store.store import Store
from statebench_core.store.trial import IMPORTED

if TYPE_CHECKING:
    import pandas as pd

    from statebench_core.running.plan import Cell
    from statebench_core.running.runner import Job

SamplesFlag = Annotated[bool, Option("--samples", help="The bundled recorded runs, in place of your own.")]
RunFlag = Annotated[str | None, Option(help="Only the run with this name or id.")]


def _source(samples: bool) -> Store | Recorded:
    return bundled_runs() if samples else Store.for_reading()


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
    if json or csv:
        rows = (export_row(*entry) for entry in entries(source, chosen, once=True))
        write_rows(sys.stdout.buffer, rows, "csv" if csv else "jsonl")
        sys.stdout.flush()
    else:
        from statebench_core.analysis.results import read_frame

        print_summary(read_frame(source, chosen[0].run_id if run else None))


def runs(samples: SamplesFlag = False) -> None:
    """List the runs: id, start, number of trials and name."""
    for run, size in _source(samples).runs().items():
        notes = "  (imported)" if run.origin == IMPORTED else ""
        if run.failed_cost:
            notes += f"  (at most {dollars(run.failed_cost)} spent on failed attempts)"
        print(printable(f"{run.run_id[:8]}  {run.created_at}  {size:>8,}  {run.name}{notes}"))


def report(out: Annotated[Path, Argument(help="The HTML file to write.")], samples: SamplesFlag = False) -> None:
    """Write one self-contained HTML file with the findings, charts and method."""
    from statebench_core.views.report_file import write_report

    write_report(out, _source(samples))
    say(f"Wrote {out}.")


def export(
    out: Annotated[Path, Argument(help="Ends in .jsonl, .csv or .parquet.")],
    run: RunFlag = None,
    samples: SamplesFlag = False,
) -> None:
    """Write runs to a file that a colleague can import."""
    export_runs(out, _source(samples), run)
    say(f"Wrote {out}.")


def import_(
    path: Annotated[Path, Argument(help="A file from `statebench export`, or a log of Inspect or of lm-eval.")],
    tokenizer: Annotated[str | None, Option(help="For a log of lm-eval. Default: that of its model.")] = None,
) -> None:
    """Add a colleague's runs, or a harness's log, to your store. Importing twice adds nothing."""
    from statebench_core.harnesses.importing import import_any

    with Store() as store:
        imported = import_any(path, store, tokenizer=tokenizer)
    print(imported)
    if imported.warning:
        say(f"Warning: {imported.warning}")
