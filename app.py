"""The home page. Start the app with `streamlit run app.py` or `statebench app`."""

import streamlit as st

from statebench_core.ui.home import panels
from statebench_core.ui.shell.page import page

with page("StateBench Workbench", "Can a language model keep track of changing state?"):
    picture, ways = st.columns([3.3, 1])
    with picture:
        panels.example()
    with ways:
        panels.ways_in()
    panels.reported_panel()
