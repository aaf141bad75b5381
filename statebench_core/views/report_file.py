"""The report, written to a file."""

from pathlib import Path

from statebench_core.analysis.results import Results
from statebench_core.output import whole_file
from statebench_core.store.recorded import Recorded
from statebench_core.store.store import Store
from statebench_core.views.html.report import report_html


def write_report(out: Path, source: Store | Recorded) -> None:
    results = Results(source, samples=False) if isinstance(source, Store) else Results(None)
    with whole_file(out) as file:
        file.write(report_html(results).encode())
