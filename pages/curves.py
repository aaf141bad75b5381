"""Explore stored trials: the user's own and the recorded ones."""

import streamlit as st

from statebench_core.ui.curves.runs import report_button
from statebench_core.ui.curves.sidebar import curve_controls
from statebench_core.ui.curves.views import chosen_view
from statebench_core.ui.shell.page import page
from statebench_core.ui.shell.workspace import workspace

with page("Curves", "Where a model stops being right. Choose the trials in the sidebar."):
    chosen_view(curve_controls(workspace().results))
    with st.sidebar:
        report_button()
