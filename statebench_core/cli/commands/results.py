"""Commands that read, report and exchange stored results."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from statebench_core.cli.tables import print_json, print_table
from statebench_core.cli.terminal import data_output, printable, say
from statebench_core.errors import WorkbenchError
from statebench_core.models.pricing import dollars
from statebench_core.store.exchange.export import export_runs, write_rows
from statebench_core.store.recorded import Recorded
from statebench_core.store.rows import export_row
from statebench_core.store.run import IMPORTED, Run
from statebench_core.store.selection import entries, find_runs, reading
from statebench_core.store.store import Store

SamplesFlag = Annotated[bool, Option("--samples", help="The bundled recorded runs, in place of your own.")]
RunFlag = Annotated[str | None, Option(help="Only the run with this name or id.")]


def results(
    samples: SamplesFlag = False,
    run: RunFlag = None,
    json: Annotated[bool, Option("--json", help="One trial a line.")] = False,
    csv: Annotated[bool, Option("--csv", help="One trial a row.")] = False,
) -> None:
    """Show accuracy cell by cell, or the finding of a study's run, or list every trial."""
    if json and csv:
        raise WorkbenchError("--json and --csv exclude each other. Choose one.")
    with reading(samples) as source:
        chosen = find_runs(source, run)
        if json or csv:
            rows = (export_row(*entry) for entry in entries(source, chosen, once=True))
            write_rows(data_output(), rows, "csv" if csv else "jsonl")
            sys.stdout.flush()
        else:
            _summarise(source, chosen[0] if run else None)


def _summarise(source: Store | Recorded, run: Run | None) -> None:
    """A study's run shows its finding, and any other trials their accuracy."""
    from statebench_core.analysis.accuracy import shortcut_advice
    from statebench_core.analysis.curves import summary_table
    from statebench_core.analysis.results import read_frame
    from statebench_core.cli.running import print_finding
    from statebench_core.studies.finding import Evidence

    if run and (evidence := Evidence.of_run(source, run)).has_own_finding:
        print_finding(evidence.finding)
    elif (frame := read_frame(source, run.run_id if run else None)).empty:
        say("There are no trials yet. Make some with `statebench run`, or see the recorded ones with --samples.")
    else:
        table, cells = summary_table(frame)
        print_table(table)
        if advice := shortcut_advice(cells):
            say(advice)


def scorecard(
    samples: SamplesFlag = False,
    run: RunFlag = None,
    json: Annotated[bool, Option("--json", help="One curve a line.")] = False,
    accuracy: Annotated[float | None, Option(help="Where accuracy falls to this, in place of halfway.")] = None,
) -> None:
    """Show every model's horizons, from any stored trials, with their cost."""
    from statebench_core.analysis.horizon import scorecard, wording
    from statebench_core.analysis.results import overview, read_frame

    with reading(samples) as source:
        frame = read_frame(source, find_runs(source, run)[0].run_id) if run else overview(read_frame(source))
    if (table := scorecard.scorecard(frame, accuracy)).empty:
        say("There is nothing to score yet. Run `statebench horizon`, or see the recorded runs with --samples.")
    else:
        print_json(table) if json else print_table(wording.worded(table))
        say(wording.scorecard_sentence(table))


def runs(samples: SamplesFlag = False) -> None:
    """List the runs: id, start, number of trials and name."""
    with reading(samples) as source:
        sizes = source.runs()
    for run, size in sizes.items():
        notes = "  (imported)" if run.origin == IMPORTED else ""
        if run.failed_cost:
            notes += f"  (at most {dollars(run.failed_cost)} spent on failed attempts)"
        print(printable(f"{run.run_id[:8]}  {run.created_at}  {size:>8,}  {run.name}{notes}"))


def report(out: Annotated[Path, Argument(help="The HTML file to write.")], samples: SamplesFlag = False) -> None:
    """Write one self-contained HTML file with the findings, charts and method."""
    from statebench_core.views.report_file import write_report

    with reading(samples) as source:
        write_report(out, source)
    say(f"Wrote {out}.")


def export(
    out: Annotated[Path, Argument(help="Ends in .jsonl, .csv or .parquet.")],
    run: RunFlag = None,
    samples: SamplesFlag = False,
) -> None:
    """Write runs to a file that a colleague can import."""
    with reading(samples) as source:
        export_runs(out, source, run)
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
