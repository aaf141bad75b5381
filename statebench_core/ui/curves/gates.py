"""A model's gates, from the latest back."""

import pandas as pd
import streamlit as st

from statebench_core.store.condition import short_name
from statebench_core.store.run import RECORDED, Run
from statebench_core.studies.finding import Evidence
from statebench_core.studies.gate.reading import GateFinding
from statebench_core.studies.gate.study import Gate
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import plain, show_chart
from statebench_core.ui.shell.workspace import workspace
from statebench_core.views.charts.gaps import DESCRIPTION, gap_chart

_LATEST_GATES = 30


def gates_in_view(chosen: Evidence | None) -> list[Run]:
    """The user's own, unless a recorded gate is chosen. The two are never mixed."""
    is_recorded = bool(chosen and chosen.run.origin == RECORDED and chosen.run.study == Gate.name)
    gates = [
        run for run in workspace().results.runs() if run.study == Gate.name and (run.origin == RECORDED) == is_recorded
    ]
    return sorted(gates, key=lambda run: run.created_at, reverse=True)


def gates_panel(runs: list[Run], chosen: Evidence | None) -> None:
    gates = [Evidence.of_run(workspace().results.source_of(run), run) for run in runs]
    models = {gate.setups[0].model: short_name(gate.setups[0].model) for gate in gates}
    usual = next((setup.model for setup in (chosen.setups if chosen else ()) if setup.model in models), None)
    model = bound.select("Model", models, usual, key="gated", pin=True, width=400)
    findings = (gate.finding for gate in [gate for gate in gates if gate.setups[0].model == model][:_LATEST_GATES])
    numbered = {
        f"{number}. {each.title}": each for number, each in enumerate(findings, 1) if isinstance(each, GateFinding)
    }
    if gaps := {
        title: each.reading.gap for title, each in numbered.items() if each.reading.gap and each.reading.gap.pairs
    }:
        table = pd.concat([each.table.assign(gate=title) for title, each in numbered.items()], ignore_index=True)
        show_chart(gap_chart({"": list(gaps.values())}, labels=list(gaps)), "gates", DESCRIPTION, table)
    for title, finding in numbered.items():
        st.markdown(f"**{plain(title)}**  \n{plain(finding.answer)}")
