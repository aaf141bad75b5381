"""Curves' views of what two studies leave in the store: any step-by-step logs, and the gates over time."""

import pandas as pd
import streamlit as st

from statebench_core.analysis.curves import Layout
from statebench_core.store.condition import short_name
from statebench_core.studies.finding import Evidence
from statebench_core.studies.slips.report import SlipReport
from statebench_core.studies.slips.study import Slips
from statebench_core.ui.curves.trials import trial_list
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import hint, plain, show, show_chart, show_table
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.workspace import workspace
from statebench_core.views.charts.intervals import gates_chart
from statebench_core.views.charts.slips import slips_chart
from statebench_core.views.html.markup import tag

# Each log is read anew, so a large selection is cut short.
_MOST_LINES = 200_000
_LATEST_GATES = 30


def slips_panel(frame: pd.DataFrame, layout: Layout) -> None:
    logged = frame[frame["stepwise"] & frame["scored"]]
    if logged.empty:
        return hint(
            "None of these trials has a step-by-step log. Ask for some under Slips on Probe, or choose a recorded run."
        )
    read = logged[logged["length"].cumsum().shift(fill_value=0) < _MOST_LINES]
    report = SlipReport(read, map(workspace().results.trial, read["trial_id"], read["origin"]))
    sentences = list(report.sentences())
    show(tag("div", *(tag("p", line) for line in sentences), css="finding"))
    with explained():
        show_chart(slips_chart(report), "slips", Slips.picture, report.table, trials=read, finding=" ".join(sentences))
    show_table(report.shown, "slips-table", trials=read)
    if len(read) < len(logged):
        st.caption(f"From the first {len(read):,} of {len(logged):,} logs. Filter the trials to read others.")
    return trial_list(read, "slips")


def has_gates() -> bool:
    return any(run.study == "gate" for run in workspace().results.runs())


def gates_panel(evidence: Evidence | None) -> None:
    results = workspace().results
    gates = [Evidence.of_run(results.source_of(run), run) for run in results.runs() if run.study == "gate"]
    models = {gate.setups[0].model: short_name(gate.setups[0].model) for gate in gates}
    in_sidebar = evidence.setups[0].model if evidence and evidence.setups[0].model in models else None
    model = bound.select("Model", models, in_sidebar, key="gated", pin=True, width=400)
    findings = [gate.finding for gate in gates if gate.setups[0].model == model][:_LATEST_GATES]
    table = pd.concat([finding.table for finding in findings], ignore_index=True)
    with explained():
        show_chart(gates_chart(table), "gates", "The change in accuracy at each gate", table)
    for finding in findings:
        st.markdown(plain(f"{finding.evidence.run.created_at[:10]}. {finding.answer}"))
