"""Does the wording change the score? From recorded runs, or live."""

import streamlit as st

from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.curves.runs import report_button
from statebench_core.ui.formats.comparison import choose_comparison, flip_panel, gap_panel
from statebench_core.ui.formats.live import live_grid, live_panel
from statebench_core.ui.shell.page import page, sections
from statebench_core.ui.why.anatomy import SECTION, anatomy_panel, which_part_button
from statebench_core.ui.why.maps import trial_map_panel

with page(
    "Formats",
    "The same problem can be written many ways. A model that really tracks state should not care which.",
):
    section = sections("Results", "Run it live", SECTION, key="section")
    if section == "Results":
        comparison = choose_comparison()
        if trials := flip_panel(comparison, "study"):
            trial_map_panel("study-map", trials)
        st.subheader("Is it luck?", anchor=False)
        gap_panel(comparison, "study")
        which_part_button(comparison)
        report_button()
    elif section == SECTION:
        anatomy_panel(model_controls()[0])
        report_button()
    else:
        [order] = model_controls()
        live_panel(order, live_grid())
