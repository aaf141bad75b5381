"""The Data page's parts: opening, checking and auditing datasets."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import streamlit as st

from statebench_core.analysis.audit import GUESSER_NOTES, audit
from statebench_core.datasets.ai2.hub import HUB_PREFIX
from statebench_core.datasets.read.check import check_dataset
from statebench_core.datasets.read.dataset import Dataset, Selection
from statebench_core.datasets.schema import STRATA
from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
from statebench_core.problems.guessers import LAST_LINES
from statebench_core.problems.tiers import TIERS
from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.controls.stepper import stepper_panel
from statebench_core.ui.probe.panels import sweep_panel
from statebench_core.ui.shell.display import hint, percent_columns, plain, show, show_chart, show_table
from statebench_core.ui.shell.remembering import kept
from statebench_core.ui.shell.workspace import DEMO_TRIALS, is_demo, not_in_demo
from statebench_core.views.charts.bars import audit_chart
from statebench_core.views.charts.style import MAX_PANELS
from statebench_core.views.html.markup import table
from statebench_core.views.html.problem import prompt_card

_UPLOAD, _PATH, _HUB = "Upload", "File or folder", "Hugging Face Hub"


def open_dataset() -> Dataset | None:
    """Opened on request and then kept, since counting the rows of a large one takes a while."""
    not_in_demo("Opening datasets")
    kind = st.segmented_control("From", [_PATH, _UPLOAD, _HUB], default=_PATH, required=True, **kept("data_from"))
    with st.form("open", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        uploads, location = [], ""
        if kind == _UPLOAD:
            uploads = st.file_uploader(
                "Canonical or rendered rows: JSONL or Parquet, gzipped or not", accept_multiple_files=True
            )
        elif kind == _PATH:
            location = st.text_input("Path", placeholder="~/data/state-bench", **kept("data_path")).strip().strip('"')
        else:
            config = st.text_input("Config of allenai/state-bench", "integer-code-modular--periodic")
            stratum = st.selectbox("Token stratum", STRATA)
            location = f"{HUB_PREFIX}{config}" + f"/{stratum}" * (config != "canonical")
        if st.form_submit_button("Open", type="primary") and (uploads or location):
            st.session_state.pop("dataset", None)
            if uploads:
                # The folder goes when the session drops it.
                folder = st.session_state.upload_folder = TemporaryDirectory()
                location = folder.name
                for upload in uploads:
                    Path(location, Path(upload.name).name).write_bytes(upload.getbuffer())
                location = str(next(Path(location).iterdir())) if len(uploads) == 1 else location
            with st.spinner("Reading"):
                dataset = Dataset(location, label=", ".join(upload.name for upload in uploads))
                st.session_state.dataset = dataset, pd.DataFrame(map(asdict, dataset.entries))
    if "dataset" not in st.session_state:
        hint("Open Ai2's files, or a dataset built here. The Build section makes one in a few seconds.")
        return None
    dataset, index = st.session_state.dataset
    if warning := dataset.warning():
        st.warning(plain(warning), icon=":material/warning:")
    return _filtered(dataset, index)


def _filtered(dataset: Dataset, index: pd.DataFrame) -> Dataset:
    def choose(column: str) -> list[str | int]:
        present = sorted(index[column].dropna().unique().tolist(), key=TIERS.index if column == "tier" else None)
        return st.multiselect(
            column.capitalize(),
            present,
            placeholder="All",
            select_all=False,
            key=f"data_{column}_{id(dataset)}",
        )

    with st.container(horizontal=True):
        chosen = {column: choose(column) for column in ("tier", "format", "variables", "length")}
    return dataset.narrowed(Selection(*chosen.values()))  # type: ignore[arg-type]


def browse_panel(dataset: Dataset) -> None:
    entries = pd.DataFrame(map(asdict, dataset.entries)).rename(columns=lambda name: name.replace("_", " "))
    row = show_table(entries, "rows", selectable=True, height=250)
    st.caption(
        f"{len(dataset):,} rows. " + ("The first is open below; tick another to open it." if row is None else "")
    )
    prompt = dataset[row or 0]
    show(prompt_card(prompt))
    stepper_panel(prompt.problem.trace, prompt.format, "data")


def run_panel(dataset: Dataset) -> None:
    inputs = dataset.label, dataset.entries
    sweep_panel("dataset", "Run these rows", model_controls()[0], dataset, inputs)


def check_panel(dataset: Dataset) -> None:
    if st.button("Run every row again", type="primary", help="Covers all the files, whatever the filters say."):
        with st.spinner("Checking"):
            check = check_dataset(dataset)
        (st.error if check.faults else st.success)(plain(str(check)))
        if check.faults:
            show_table(pd.DataFrame({"fault": check.faults}), "faults")


def audit_panel(prompts: Prompts) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        last_lines = st.number_input("Statements that “last-lines” runs", 1, 10_000, LAST_LINES, width=260)
        if st.button("Audit the options", type="primary"):
            if is_demo() and len(prompts) > 4 * DEMO_TRIALS:
                raise WorkbenchError(f"This demo audits up to {4 * DEMO_TRIALS:,} problems. Ask for fewer.")
            with st.spinner(f"Guessing at {len(prompts):,} problems"):
                st.session_state.audit = repr(prompts), audit(prompts, last_lines)
    subject, report = st.session_state.get("audit", ("", None))
    if subject == repr(prompts):
        if len(report) <= MAX_PANELS * len(GUESSER_NOTES):
            show_chart(audit_chart(report), "audit-chart", "Each guesser's accuracy beside chance")
        st.caption(
            "Intervals are 95% and not corrected for their number: about one in forty will clear chance by luck. "
            "The two easier tiers are meant to yield to short strategies, so a high score there is no leak."
        )
        show_table(
            report,
            "audit",
            column_config=percent_columns("accuracy", "low", "high", "chance") | {"beats_chance": "beats chance"},
            height=280,
        )
    with st.expander("What each guesser does"):
        show(table(["Guesser", "Rule"], GUESSER_NOTES.items()))
