"""Naming, exporting, importing and deleting runs, and the report."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from statebench_core.runs.environment import in_words
from statebench_core.store.export import EXPORT_KINDS, write_rows
from statebench_core.store.importing import import_trials
from statebench_core.store.recorded import Recorded
from statebench_core.store.rows import export_row
from statebench_core.store.selection import entries
from statebench_core.store.store import Store
from statebench_core.store.trial import MAX_RUN_NAME, RECORDED, Run
from statebench_core.ui.curves.sidebar import run_labels
from statebench_core.ui.shell.display import figures_on_screen, plain, show, show_table
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.workspace import is_demo, not_in_demo, workspace
from statebench_core.views.html.markup import note, tag
from statebench_core.views.html.report import report_html


def report_button() -> None:
    """Comes last on its page. Where no result is on screen, the report covers every run."""
    figures = list(figures_on_screen().values())
    subject = "what this page now shows" if figures else "the findings of every run"
    help = f"One HTML file with {subject}, the method and the runs' commands. It opens offline."
    report = partial(report_html, workspace().results, figures)
    st.download_button(
        "Save a report",
        report,
        "statebench-report.html",
        "text/html",
        help=help,
        on_click="ignore",
        icon=":material/description:",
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
            st.rerun()
        if st.button("Keep it"):
            st.rerun()


def runs_panel() -> None:
    space = workspace()
    runs, labels = space.results.runs(), run_labels(space.results)
    if not runs:
        return
    names, in_sidebar = list(labels), st.session_state.get("show")
    run = labels[st.selectbox("Run", names, names.index(in_sidebar) if in_sidebar in names else 0)]
    show(tag("pre", run.command) if run.command else "", note(in_words(run.environment)))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for kind in EXPORT_KINDS:
            export = partial(_exported, space.results.source_of(run), run, kind)
            st.download_button(
                f"Export {kind.upper() if kind != 'parquet' else 'Parquet'}",
                export,
                f"run-{run.run_id[:8]}.{kind}",
                on_click="ignore",
                icon=":material/download:",
            )
        if run.origin != RECORDED and st.button("Delete", icon=":material/delete:"):
            _confirm_deletion(run, runs[run])
    if run.origin != RECORDED:
        with st.form("rename", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("Name", run.name, max_chars=MAX_RUN_NAME, key=f"name-{run.run_id}")
            if st.form_submit_button("Rename"):
                space.store.rename_run(run.run_id, name)
                st.rerun()
    rows = [(run.name, run.origin, size, run.created_at[:16].replace("T", " ")) for run, size in runs.items()]
    show_table(pd.DataFrame(rows, columns=["run", "origin", "trials", "started (UTC)"]), "runs")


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
    upload = st.file_uploader("Import a colleague's export: JSONL, CSV or Parquet")
    if upload and st.button("Import", type="primary"):
        with explained(), saved_upload(upload) as path, st.spinner("Checking every row"):
            imported = import_trials(path, workspace().store, upload.name)
            st.success(plain(str(imported)))
            if imported.warning:
                st.warning(plain(imported.warning))
