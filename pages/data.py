"""Open, build and audit datasets, and exchange results."""

import streamlit as st

from statebench_core.problems.shortcuts import HARD_TIERS
from statebench_core.ui import data_panels
from statebench_core.ui.dataset_builder import build_panel
from statebench_core.ui.display import hint
from statebench_core.ui.frame import page, sections
from statebench_core.ui.grid_controls import grid_controls
from statebench_core.ui.problem_controls import problem_controls
from statebench_core.ui.run_manager import import_panel, runs_panel
from statebench_core.ui.session import is_demo

ACTIONS = {
    "Browse": data_panels.browse_panel,
    "Run a model": data_panels.run_panel,
    "Check the answers": data_panels.check_panel,
    "Audit": data_panels.audit_panel,
}

with page(
    "Data",
    "Audit options for shortcuts, read Ai2's files, build datasets in their layout, and exchange results.",
):
    section = sections("Audit a grid", "Open a dataset", "Build", "Exchange results", key="data")
    if section == "Audit a grid":
        st.markdown(
            "Guessers that track no state should score at chance. Where one does better, the options give the answer"
            " away."
        )
        data_panels.audit_panel(grid_controls(problem_controls(sweeping=True), "audit", HARD_TIERS, (16, 1024), 200))
    elif section == "Exchange results":
        import_panel()
        runs_panel()
    elif is_demo():
        hint("Files are out of reach in this shared demo. Install the workbench to open and build datasets.")
    elif section == "Build":
        build_panel(grid_controls(problem_controls(sweeping=True), "dataset", problems=100))
    elif dataset := data_panels.open_dataset():
        ACTIONS[sections(*ACTIONS, key="action")](dataset)
