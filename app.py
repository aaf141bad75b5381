"""The home page. Start the app with `streamlit run app.py` or `statebench app`."""

import streamlit as st

from statebench_core.ui.home import panels
from statebench_core.ui.shell.page import page

with page("StateBench Workbench", "Can a language model keep track of changing state?"):
    panels.headline_sentence()
    picture, ways = st.columns([3.5, 1])
    with picture:
        panels.headline_picture()
    with ways:
        panels.ways_in()
    panels.scorecard_panel()
    panels.method_panel()
    panels.reported_panel()
