"""Explore stored trials: the user's own and the recorded ones."""

import streamlit as st

from statebench_core.analysis.accuracy import who_answered
from statebench_core.ui.curves.panels import VIEWS
from statebench_core.ui.curves.runs import report_button, runs_panel
from statebench_core.ui.curves.sidebar import curve_controls, tour_heading
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, plain
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.page import page, sections
from statebench_core.ui.shell.workspace import workspace
from statebench_core.ui.why.maps import show_atlas, stored_atlas

with page("Curves", "Where accuracy falls, and why. Choose the trials in the sidebar."):
    frame, layout = curve_controls(workspace().results)
    view = sections(*VIEWS, "Runs", key="view", default="Curves", resets=("trial", "cell"))
    if view == "Runs":
        runs_panel()
    elif frame.empty and (atlas := stored_atlas(address().get("show"))):
        show_atlas(atlas, "stored-map")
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
