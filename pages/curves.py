"""Explore stored trials: the user's own and the recorded ones."""

import streamlit as st

from statebench_core.analysis.accuracy import who_answered
from statebench_core.ui.curves.panels import VIEWS
from statebench_core.ui.curves.runs import report_button, runs_panel
from statebench_core.ui.curves.sidebar import FINDING, chosen_study, curve_controls, tour_heading
from statebench_core.ui.shell.display import hint, plain
from statebench_core.ui.shell.findings import show_finding
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.page import page, sections
from statebench_core.ui.shell.workspace import workspace

with page("Curves", "Where accuracy falls, and why. Choose the trials in the sidebar."):
    frame, layout = curve_controls(workspace().results)
    evidence = chosen_study(workspace().results)
    views = [FINDING, *VIEWS] if evidence else VIEWS
    view = sections(*views, "Runs", key="view", default=FINDING if evidence else "Curves", resets=("trial", "cell"))
    if view == "Runs":
        runs_panel()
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
        st.markdown(f"**{plain(who_answered(frame))}**")
        VIEWS[view](frame, layout)
    with st.sidebar:
        report_button()
