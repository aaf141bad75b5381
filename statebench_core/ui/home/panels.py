"""The home page's finding, and what Ai2 reports."""

import streamlit as st

from statebench_core.analysis.findings import Finding
from statebench_core.ui.formats.comparison import gap_panel
from statebench_core.ui.probe.panels import curve_panel
from statebench_core.ui.shell.display import plain
from statebench_core.views.ai2_findings import CITATION, REPORTED


def finding_panel(finding: Finding) -> None:
    st.subheader(plain(f"Measured here on {finding.trials['setup'].iloc[0]}: {finding.title}"), anchor=False)
    if finding.comparison:
        gap_panel(finding.comparison, "finding", with_tests=False)
    else:
        st.markdown(f"##### {plain(finding.sentence)}", anchors=False)
        curve_panel(finding.trials, "finding")


def reported_panel() -> None:
    st.subheader("Reported by Ai2, not measured here", anchor=False)
    st.markdown("\n".join(f"- {finding}" for finding in REPORTED))
    st.caption(CITATION)
