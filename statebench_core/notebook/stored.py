"""Listing, exchanging and reporting stored runs."""

from pathlib import Path
from typing import TYPE_CHECKING

from statebench_core.errors import warn
from statebench_core.notebook.displays import show_findings
from statebench_core.store.exchange.export import export_runs
from statebench_core.store.selection import find_runs, reading
from statebench_core.store.store import Store
from statebench_core.textfiles import user_path

if TYPE_CHECKING:
    import pandas as pd

    from statebench_core.store.exchange.importing import Imported
    from statebench_core.studies.finding import Finding

_RUN_COLUMNS = ["run_id", "name", "created_at", "trials", "origin", "command", "environment", "failed_cost"]
_RUN_COLUMNS += ["spent", "study", "ending"]


def runs(*, samples: bool = False, store: str | Path | None = None) -> "pd.DataFrame":
    """One row a run, newest first: your own, or with `samples` the recorded ones."""
    import pandas as pd

    with reading(samples, store) as source:
        return pd.DataFrame([vars(run) | {"trials": size} for run, size in source.runs().items()], columns=_RUN_COLUMNS)


def finding(run: str, *, slips: bool = False, samples: bool = False, store: str | Path | None = None) -> "Finding":
    """What a stored run found, by its name or id; or with `slips`, the slips in its logs. No model is needed."""
    from statebench_core.studies.finding import Evidence
    from statebench_core.studies.study import Unlisted, study_class
    from statebench_core.studies.sweep.study import Sweep

    show_findings()
    with reading(samples, store) as source:
        evidence = Evidence.of_run(source, find_runs(source, run)[0])
        if slips:
            return Evidence.of_whole_run(source, evidence.run, study_class("slips")()).finding
        return (evidence if evidence.study else Evidence.of_run(source, evidence.run, Sweep(Unlisted(1)))).finding


def export_results(
    out: str | Path, run: str | None = None, *, samples: bool = False, store: str | Path | None = None
) -> Path:
    """Write every run, or the one with this name or id, to a .jsonl, .csv or .parquet file."""
    with reading(samples, store) as source:
        export_runs(user_path(out), source, run)
    return user_path(out)


def import_results(path: str | Path, *, tokenizer: str | None = None, store: str | Path | None = None) -> "Imported":
    """Add an export, or a log of Inspect or lm-evaluation-harness, to your store. Importing twice adds nothing."""
    from statebench_core.harnesses.importing import import_any

    with Store(store) as opened:
        imported = import_any(user_path(path), opened, tokenizer=tokenizer)
    if imported.warning:
        warn(imported.warning)
    return imported


def report(out: str | Path, *, samples: bool = False, store: str | Path | None = None) -> Path:
    """Write one self-contained HTML file with the findings, charts and method."""
    from statebench_core.views.report_file import write_report

    with reading(samples, store) as source:
        write_report(user_path(out), source)
    return user_path(out)
