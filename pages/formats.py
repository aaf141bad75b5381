"""Does the wording change the score? From recorded runs, or live."""

import streamlit as st

from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.curves.runs import report_button
from statebench_core.ui.formats.comparison import choose_comparison, flip_panel, gap_panel
from statebench_core.ui.formats.live import live_grid, live_panel
from statebench_core.ui.shell.page import page, sections

with page(
    "Formats",
    "The same problem can be written many ways. A model that really tracks state should not care which.",
):
    if sections("Results", "Run it live", key="section") == "Results":
        comparison = choose_comparison()
        flip_panel(comparison, "study")
        st.subheader("Is it luck?", anchor=False)
        gap_panel(comparison, "study")
        report_button()
    else:
        [order] = model_controls()
        live_panel(order, live_grid())
