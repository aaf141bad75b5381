"""Naming, exporting, importing and deleting runs, and the report."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import streamlit as st
from streamlit.typing import UploadedFile

from statebench_core.formats.format import FINGERPRINT_DIGITS
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.writing import file_text
from statebench_core.harnesses.importing import import_any
from statebench_core.running.environment import in_words
from statebench_core.store.exchange.export import EXPORT_KINDS, write_rows
from statebench_core.store.recorded import Recorded
from statebench_core.store.rows import export_row
from statebench_core.store.run import MAX_RUN_NAME, RECORDED, Run
from statebench_core.store.selection import entries
from statebench_core.store.store import Store
from statebench_core.ui.curves.sidebar import DEPEND_ON_TRIALS, run_labels, runs_by_id
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import figures_on_screen, plain, show, show_table
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.own_formats import OF_TRIAL
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.saving import save_button
from statebench_core.ui.shell.workspace import is_demo, not_in_demo, workspace
from statebench_core.views.html.markup import note, tag
from statebench_core.views.html.report import report_html

_FAILED_COST = "failed attempts, at most ($)"
_LINKED_FORMATS = 20


def report_button() -> None:
    """Comes last on its page. Where no result is on screen, the report covers every run."""
    figures = list(figures_on_screen().values())
    subject = "what this page now shows" if figures else "the findings of every run"
    help = f"One HTML file with {subject}, the method and the runs' commands. It opens offline."
    report = partial(report_html, workspace().results, figures)
    save_button(
        "Save a report", report, "statebench-report.html", "text/html", help=help, icon=":material/description:"
    )


def _exported(source: Store | Recorded, run: Run, kind: str) -> bytes:
    file = io.BytesIO()
    write_rows(file, (export_row(*entry) for entry in entries(source, [run])), kind)
    return file.getvalue()


@st.dialog("Delete this run?")
def _confirm_deletion(run: Run, size: int) -> None:
    st.text(run.name)
    st.markdown(
        f"Its {size:,} trials and their replies go for good, except those that another run shares. Asking again would"
        " pay for them again."
    )
    with st.container(horizontal=True), explained():
        if st.button("Delete it", type="primary"):
            workspace().store.delete_run(run.run_id)
            if address().get("show") == run.run_id:
                address().pin(dict.fromkeys(["show", *DEPEND_ON_TRIALS]))
            address().go({"run": None})
            st.rerun()
        if st.button("Keep it"):
            st.rerun()


def runs_panel() -> None:
    space = workspace()
    runs, by_id = space.results.runs(), runs_by_id(space.results)
    if not runs:
        return
    in_sidebar = address().get("show")
    run = by_id[
        bound.select("Run", run_labels(by_id), in_sidebar if in_sidebar in by_id else None, key="run", pin=True)
    ]
    spent = f" It has spent {run.account.text}." if run.account.text else ""
    show(tag("pre", run.command) if run.command else "", note(f"{in_words(run.environment)}.{spent}"))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for kind in EXPORT_KINDS:
            export = partial(_exported, space.results.source_of(run), run, kind)
            save_button(
                f"Export {kind.upper() if kind != 'parquet' else 'Parquet'}", export, f"run-{run.run_id[:8]}.{kind}"
            )
        if run.origin != RECORDED and st.button("Delete", icon=":material/delete:"):
            _confirm_deletion(run, runs[run])
    if run.origin != RECORDED:
        with st.form("rename", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name", run.name, max_chars=MAX_RUN_NAME, key=f"name-{run.run_id}")
            if st.form_submit_button("Rename"):
                space.store.rename_run(run.run_id, name)
                st.rerun()
        _edited_format_links(run)
    table = pd.DataFrame(
        [
            (run.name, run.origin, size, run.created_at[:16].replace("T", " "), run.failed_cost)
            for run, size in runs.items()
        ],
        columns=["run", "origin", "trials", "started (UTC)", _FAILED_COST],
    )
    show_table(table if table[_FAILED_COST].any() else table.drop(columns=_FAILED_COST), "runs")


def _edited_format_links(run: Run) -> None:
    """A trial holds its format, so the editor can open it with no file."""
    trials = workspace().store.table(run_id=run.run_id).drop_duplicates("format_id")
    builtin = [load_format(name).fingerprint for name in BUILTIN_FORMATS]
    # A dataset's rows and a typed program's own notation have formats that no file could describe.
    edited = trials[~trials["format_id"].str[:FINGERPRINT_DIGITS].isin(builtin)].head(_LINKED_FORMATS)
    for trial_id in edited["trial_id"]:
        if file_text(format := workspace().results.trial(trial_id).format):
            label = plain(f"Open the format {format.name} in the editor")
            link(
                "Formats",
                label,
                section="Your own",
                domain="Formats that exist",
                editing="true",
                editor_start=f"{OF_TRIAL}{trial_id}",
            )


@contextmanager
def saved_upload(upload: UploadedFile) -> Iterator[Path]:
    not_in_demo("Uploading")
    with TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(upload.getbuffer())
        yield path


def import_panel() -> None:
    if is_demo():
        return
    upload = st.file_uploader("Import a colleague's export (JSONL, CSV or Parquet), or an Inspect log")
    if upload and st.button("Import", type="primary"):
        with explained(), saved_upload(upload) as path, st.spinner("Checking every row"):
            imported = import_any(path, workspace().store, upload.name)
            st.success(plain(str(imported)))
            if imported.warning:
                st.warning(plain(imported.warning))
