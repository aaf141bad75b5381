"""Make one problem and look at it from every side."""

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import MODES
from statebench_core.ui.controls.model import MODE_HELP
from statebench_core.ui.controls.problem import open_on_a_telling_problem, problem_controls
from statebench_core.ui.controls.stepper import stepper_panel
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, show
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.page import page
from statebench_core.views.html.problem import distractors_table, metric_facts, options_table, prompt_block

_NO_OPTIONS = "Five different options cannot exist with so few values, so only the generate mode can ask this problem."

with page("Build", "Choose a problem in the sidebar, and see exactly what a model would be sent."):
    open_on_a_telling_problem()
    prompt = problem_controls().prompt()

    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Prompt for mode", help=MODE_HELP, width="content")
        mode = bound.segments("Prompt for mode", list(MODES), key="preview", label_visibility="collapsed")
        if MODES[mode].has_options and not prompt.choices:
            raise WorkbenchError(_NO_OPTIONS)
        st.download_button(
            "Whole prompt",
            lambda: prompt.text(mode),
            "prompt.txt",
            on_click="ignore",
            icon=":material/download:",
        )
        link("Probe", "Ask a model", probe="One problem", mode=address().get("preview") or address().get("mode"))
    show(prompt_block(prompt, mode), metric_facts(prompt, mode))
    st.caption(MODES[mode].description)
    if prompt.problem.family.filler:
        st.caption("Filler is shaded here. The model sees no shading.")
    if prompt.problem.family.newcomers:
        st.caption("Arrivals are in bold here, and ringed in the braid below. The model sees plain text.")

    st.subheader("The answer and its distractors", anchor=False)
    show(options_table(prompt))
    if prompt.choices:
        show(distractors_table(prompt))
    else:
        hint(_NO_OPTIONS)

    st.subheader("Step through it", anchor=False)
    stepper_panel(prompt.problem.trace, prompt.format, "build")
