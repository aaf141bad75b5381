"""Open, build and audit datasets, and exchange results."""

import streamlit as st

from statebench_core.formats.grid import Grid
from statebench_core.problems.tiers import TIERS
from statebench_core.ui.controls.grid import grid_controls
from statebench_core.ui.controls.problem import problem_controls
from statebench_core.ui.curves.runs import import_panel, runs_panel
from statebench_core.ui.data import panels
from statebench_core.ui.data.building import build_panel
from statebench_core.ui.data.opening import OPEN_SECTION, open_dataset
from statebench_core.ui.shell.display import hint
from statebench_core.ui.shell.page import page, sections
from statebench_core.ui.shell.workspace import is_demo

ACTIONS = {
    "Browse": panels.browse_panel,
    "Run a model": panels.run_panel,
    "Check the answers": panels.check_panel,
    "Audit": panels.audit_rows_panel,
}

with page(
    "Data",
    "Audit problems for shortcuts, read Ai2's files, build datasets in their layout, and exchange results.",
):
    section = sections("Audit a grid", OPEN_SECTION, "Build", "Exchange results", key="data")
    if section == "Audit a grid":
        st.markdown(
            "Guessers that track no state should score at chance. Where one does better, a model's score is no proof of"
            " tracking. Compare the families in the sidebar."
        )
        grid = grid_controls(problem_controls(sweeping=True), "audit", TIERS[1:], (16, 1024), 200)
        subject = f"problems of seed {grid.seed}" if isinstance(grid, Grid) else "Ai2's test set"
        panels.audit_panel(grid, subject, repr(vars(grid)))
    elif section == "Exchange results":
        import_panel()
        runs_panel()
    elif is_demo():
        hint("Files are out of reach in this shared demo. Install the workbench to open and build datasets.")
    elif section == "Build":
        build_panel(grid_controls(problem_controls(sweeping=True), "dataset", problems=100))
    elif opened := open_dataset():
        ACTIONS[sections(*ACTIONS, key="action")](opened)
