"""Asking about one problem, and sweeping many."""

import streamlit as st

from statebench_core.analysis.curves import placed, pooling_note
from statebench_core.formats.asking.protocol import PLAIN_PROMPT
from statebench_core.formats.grid import Prompts
from statebench_core.formats.prompt import Prompt
from statebench_core.running.run_settings import Order
from statebench_core.store.run import RUNNING
from statebench_core.studies.finding import Evidence
from statebench_core.studies.sweep.study import Sweep
from statebench_core.ui.shell.display import show, show_chart, show_counts, show_table
from statebench_core.ui.shell.findings import show_caveat
from statebench_core.ui.shell.jobs import run_panel
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.views.html.trial import answer_card


def ask_panel(place: str, orders: list[Order], prompt: Prompt) -> None:
    def draw(evidence: Evidence) -> None:
        show(*(answer_card(trial, trial.protocol != PLAIN_PROMPT, in_the_apps_words) for trial in evidence.trials[-1:]))

    run_panel(place, orders, Sweep([prompt]), draw, label="Ask", is_small=True, every=0.4)


def sweep_panel(place: str, order: Order, prompts: Prompts, label: str = "") -> None:
    def draw(evidence: Evidence) -> None:
        finding = evidence.finding
        show_caveat(finding)
        if finding.detail and evidence.frame["scored"].any():
            points, layout = finding.detail
            sources = finding.sources._replace(trials=placed(evidence.frame, layout))
            show_chart(finding.bare_chart(), place, Sweep.picture, points, trials=sources)
            show_counts(sources.trials, points, pooling_note(sources.trials))
        if finding.status != RUNNING and finding.shown is not None:
            with st.expander("Every cell, finished or not", expanded=evidence.is_partial):
                show_table(finding.shown.astype(str), f"{place}-cells")
            link("Curves", "Explore these trials on Curves", show=evidence.run.run_id)

    run_panel(place, [order], Sweep(prompts), draw, label=label)
