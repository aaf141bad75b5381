"""Explore stored trials: the user's own and the recorded ones."""

import streamlit as st

from statebench_core.analysis.accuracy import who_answered
from statebench_core.ui.curves.panels import VIEWS
from statebench_core.ui.curves.runs import report_button, runs_panel
from statebench_core.ui.curves.sidebar import FINDING, curve_controls, tour_heading
from statebench_core.ui.curves.studies import gates_panel, has_gates
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, plain
from statebench_core.ui.shell.findings import show_finding
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.page import page, sections
from statebench_core.ui.shell.workspace import workspace

with page("Curves", "Where accuracy falls, and why. Choose the trials in the sidebar."):
    frame, layout, evidence = curve_controls(workspace().results)
    views = [FINDING, *VIEWS] if evidence else [*VIEWS]
    views = [*views, "Gates"] if has_gates() else views
    default, labels = FINDING if evidence else "Curves", {"Two models": "Compare"}
    view = sections(*views, "Runs", key="view", default=default, resets=("trial", "cell"), labels=labels)
    if view == "Runs":
        runs_panel()
    elif view == "Gates":
        gates_panel(evidence)
    elif evidence and (view == FINDING or frame.empty):
        show_finding(evidence)
    elif frame.empty:
        hint(
            "No trials match. Loosen the filters, choose a recorded run in the sidebar, or make some trials of your"
            " own."
        )
        link("Probe", "Run a sweep", probe="Sweep")
    else:
        tour_heading()
        # An opened cell of the scorecard is of one model, and names it.
        if not (view == "Scorecard" and address().get("cell")):
            st.markdown(f"**{plain(who_answered(frame))}**")
        VIEWS[view](frame, layout)
    with st.sidebar:
        report_button()
