"""Sweeping many problems."""

import streamlit as st

from statebench_core.analysis.curves import pooling_note
from statebench_core.formats.grid import Prompts
from statebench_core.running.run_settings import Order
from statebench_core.store.run import RUNNING
from statebench_core.studies.finding import CurveFinding, Evidence
from statebench_core.studies.sweep.study import Sweep
from statebench_core.ui.shell.display import show_chart, show_counts, show_table
from statebench_core.ui.shell.findings import show_caveat
from statebench_core.ui.shell.jobs import run_panel
from statebench_core.ui.shell.links import link
from statebench_core.views.findings import figure_of


def sweep_panel(place: str, order: Order, prompts: Prompts, label: str = "") -> None:
    def draw(evidence: Evidence) -> None:
        finding = evidence.finding
        assert isinstance(finding, CurveFinding)
        show_caveat(finding)
        if finding.placed["scored"].any():
            figure, sources = figure_of(finding), finding.sources._replace(trials=finding.placed)
            assert figure.chart is not None
            show_chart(figure.chart, place, figure.description, finding.points, trials=sources)
            show_counts(finding.placed, finding.points, f"{pooling_note(finding.placed)} {evidence.age}")
        if finding.status != RUNNING and finding.shown is not None:
            with st.expander("Every cell, finished or not", expanded=evidence.is_partial):
                show_table(finding.shown.astype(str), f"{place}-cells")
            link("Curves", "Explore these trials on Curves", show=evidence.run.run_id)

    run_panel(place, [order], Sweep(prompts), draw, label=label)
