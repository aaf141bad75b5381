"""Does the wording change the score? From a recorded run, or for one's own model and words."""

import streamlit as st

from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.curves.runs import report_button
from statebench_core.ui.formats.demo import demo_steps
from statebench_core.ui.formats.own import own_wording_panel
from statebench_core.ui.shell.page import page, sections
from statebench_core.ui.why.anatomy import SECTION, anatomy_panel

DEMO, OWN = "The demo", "Your own"

with page("Formats", "One problem can be worded many ways. A model that really keeps track should not care which."):
    row = st.container(horizontal=True, horizontal_alignment="distribute")
    with row:
        section = sections(DEMO, OWN, SECTION, key="section", resets=("slide",))
    if section == DEMO:
        steps = demo_steps()
        with row:
            step = sections(*steps, key="slide")
        steps[step]()
    elif section == OWN:
        own_wording_panel()
    else:
        anatomy_panel(model_controls()[0])
        report_button()
