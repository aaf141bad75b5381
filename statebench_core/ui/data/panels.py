"""What can be done with an opened dataset: browsing, running, checking and auditing it."""

from dataclasses import asdict

import pandas as pd
import streamlit as st

from statebench_core.analysis.guessing.audit import GUESSER_NOTES, audit
from statebench_core.datasets.read.check import Check, check_dataset
from statebench_core.datasets.read.dataset import Dataset
from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
from statebench_core.hashing import digest
from statebench_core.problems.guessers import LAST_LINES
from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.controls.stepper import stepper_panel
from statebench_core.ui.data.opening import ROW, Opened
from statebench_core.ui.probe.panels import sweep_panel
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import percent_columns, plain, show, show_chart, show_table
from statebench_core.ui.shell.workspace import DEMO_TRIALS, is_demo
from statebench_core.views.charts.bars import audit_chart
from statebench_core.views.charts.style import MAX_PANELS
from statebench_core.views.html.markup import table
from statebench_core.views.html.problem import prompt_card

_AUDITED_MODES = {"choice": "With options", "generate": "With no options"}


def browse_panel(opened: Opened) -> None:
    entries = pd.DataFrame(map(asdict, opened.rows.entries)).rename(columns=lambda name: name.replace("_", " "))
    listing = st.container()
    row = bound.number(f"Row, of {len(entries):,}", 1, len(entries), 1, key=ROW, width=200)

    def open_ticked(position: int | None) -> None:
        address().go({ROW: None if position is None else position + 1})

    with listing:
        bound.ticked_table(entries, "rows", [row - 1], open_ticked, height=250)
    prompt = opened.rows[row - 1]
    show(prompt_card(prompt))
    stepper_panel(prompt.problem.trace, prompt.format, "data")


def run_panel(opened: Opened) -> None:
    sweep_panel("dataset", model_controls()[0], opened.rows, "Run these rows")


def _is_asked_for(label: str, key: str, inputs: str, help: str | None = None) -> bool:
    """A button whose press the address remembers, for just the `inputs` that it was pressed with."""
    if st.button(label, type="primary", help=help):
        address().go({key: inputs})
    return address().get(key) == inputs


@st.cache_data(max_entries=8, show_spinner="Checking")
def _checked(version: str, _dataset: Dataset) -> Check:
    return check_dataset(_dataset)


def check_panel(opened: Opened) -> None:
    help = "Covers all the files, whatever the filters say."
    if _is_asked_for("Run every row again", "data_checked", opened.version, help):
        check = _checked(opened.version, opened.rows)
        (st.error if check.faults else st.success)(plain(str(check)))
        if check.faults:
            show_table(pd.DataFrame({"fault": check.faults}), "faults")


@st.cache_data(max_entries=32, show_spinner="Guessing")
def _audited(inputs: str, _prompts: Prompts, last_lines: int, mode: str) -> pd.DataFrame:
    if is_demo() and len(_prompts) > 4 * DEMO_TRIALS:
        raise WorkbenchError(f"This demo audits up to {4 * DEMO_TRIALS:,} problems. Ask for fewer.")
    return audit(_prompts, last_lines, mode)


def audit_panel(prompts: Prompts, subject: str, identity: str) -> None:
    """`subject` names the prompts in what is saved. `identity` differs wherever they do."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        mode = bound.segments("Asked", _AUDITED_MODES, key="audit_mode")
        last_lines = bound.number(
            "Statements that “last-lines” runs", 1, 10_000, LAST_LINES, key="last_lines", width=260
        )
        inputs = digest(identity, last_lines, mode)
        is_wanted = _is_asked_for("Run the audit", "audited", inputs)
    if is_wanted:
        _show_audit(_audited(inputs, prompts, last_lines, mode), f"{subject}, {_AUDITED_MODES[mode].lower()}")
    with st.expander("What each guesser does"):
        show(table(["Guesser", "Rule"], GUESSER_NOTES.items()))


def audit_rows_panel(opened: Opened) -> None:
    audit_panel(opened.rows, opened.rows.label, digest(opened.version, opened.rows))


def _show_audit(report: pd.DataFrame, subject: str) -> None:
    if report["guesser"].value_counts().max() <= MAX_PANELS:
        show_chart(audit_chart(report), "audit-chart", f"Each guesser's accuracy beside chance, on {subject}")
    st.caption(
        "Intervals are 95% and not corrected for their number: about one in forty will clear chance by luck. "
        "The table also scores each variable. On r-trivial the order of lines never matters, even when sealed."
    )
    columns = percent_columns("accuracy", "low", "high", "chance", "variable_accuracy", "variable_chance")
    columns |= {"beats_chance": "beats chance"}
    show_table(report.assign(source=subject), "audit", column_config=columns, height=280)
