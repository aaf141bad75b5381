"""Which view of the chosen trials the Curves page shows."""

import streamlit as st

from statebench_core.analysis.accuracy import who_answered
from statebench_core.studies.finding import Evidence
from statebench_core.teaching.grid import HOW_THEY_WERE_ASKED
from statebench_core.ui.curves.comparing import compare_panel
from statebench_core.ui.curves.failures import failures_panel
from statebench_core.ui.curves.gates import gates_in_view, gates_panel
from statebench_core.ui.curves.panels import curves_panel
from statebench_core.ui.curves.runs import runs_panel
from statebench_core.ui.curves.scorecard import scorecard_panel
from statebench_core.ui.curves.sidebar import CURVES, FINDING, Selection
from statebench_core.ui.curves.trials import trial_list
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, plain
from statebench_core.ui.shell.findings import show_finding
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.page import sections

_OF_TRIALS = {CURVES: curves_panel, "Scorecard": scorecard_panel, "Compare": compare_panel, "Failures": failures_panel}


def _finding_panel(evidence: Evidence) -> None:
    """A part is the very finding that one of a check-up's sentences came from."""
    finding = evidence.finding
    if part := address().get("part"):
        if part not in finding.parts:
            raise bound.NotHere("part", "the answer", part)
        st.button(
            "All its answers",
            icon=":material/arrow_back:",
            on_click=address().go,
            args=({"part": None, "slide": None},),
        )
        finding = finding.parts[part]
    show_finding(finding)


def chosen_view(selection: Selection) -> None:
    frame, layout, evidence, is_grid = selection
    gates = gates_in_view(evidence)
    views = [*[FINDING] * bool(evidence), *_OF_TRIALS, *["Gates"] * bool(gates), "Runs"]
    view = sections(*views, key="view", resets=("trial", "cell", "part"))
    if view == "Runs":
        runs_panel()
    elif view == "Gates":
        gates_panel(gates, evidence)
    elif evidence and (view == FINDING or frame.empty):
        _finding_panel(evidence)
    elif frame.empty:
        hint("No trials match. Loosen the filters, choose a recorded run in the sidebar, or make some of your own.")
        link("Probe", "Run a sweep", probe="Sweep")
    elif frame["ad_hoc"].all():
        trial_list(frame, "typed", "of programs that were typed, which lie on no curve")
    else:
        # An opened cell of the scorecard is of one model, and names it.
        if is_grid:
            st.markdown(f"**{plain(', '.join(frame['who'].unique()))}.** {HOW_THEY_WERE_ASKED}")
        elif not (view == "Scorecard" and address().get("cell")):
            st.markdown(f"**{plain(who_answered(frame))}**")
        _OF_TRIALS[view](frame, layout)
