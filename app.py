"""The home page. Start the app with `streamlit run app.py` or `statebench app`."""

import streamlit as st

from statebench_core.analysis.findings import headline, recorded_runs
from statebench_core.ui.home.panels import finding_panel, reported_panel
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.page import page

with page(
    "StateBench Workbench",
    "Can a language model keep track of changing state? Build problems from Ai2's StateBench, put them to a "
    "model, and see where and why it breaks.",
):
    if finding := headline(recorded_runs()):
        with st.container(border=True):
            finding_panel(finding)

    presenter, prober, teacher = st.columns(3, border=True)
    with presenter:
        st.subheader("Presenting?", anchor=False)
        st.markdown(
            "Show one problem in two formats, a real model right in only one, and that it is not luck. No key needed."
        )
        link("Formats", "Open the five-minute demo", section="Results")
    with prober:
        st.subheader("Probing a model?", anchor=False)
        st.markdown("Ask a local or proprietary model, sweep until it breaks, and never pay for the same call twice.")
        link("Probe", "Probe a model")
    with teacher:
        st.subheader("Teaching?", anchor=False)
        st.markdown(
            "Seven short steps on why some state is harder to follow, for a class that has never heard of a monoid."
        )
        link("Learn", "Start the lesson", step=None)

    reported_panel()
