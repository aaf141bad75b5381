"""How the chosen trials went wrong: by outcome, by the cause of each wrong value, and line by line."""

import pandas as pd
import streamlit as st

from statebench_core.analysis.curves import (
    Layout,
    outcome_mix,
    placed,
)
from statebench_core.analysis.diagnosis import cause_totals
from statebench_core.analysis.results import stable_ids
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.studies.slips.report import SlipReport
from statebench_core.ui.curves.trials import trial_list
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import show_chart, show_sentences, show_table
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.workspace import workspace
from statebench_core.views.charts.bars import cause_chart
from statebench_core.views.charts.curves import outcome_chart
from statebench_core.views.charts.slips import DESCRIPTION, slips_chart

# Each diagnosis rebuilds its problem, so a large selection is sampled.
DIAGNOSED_TRIALS = 300
DIAGNOSED_LINES = 2_000_000
# Each log is read anew, so a large selection is cut short.
_MOST_LINES = 200_000


def _outcomes(frame: pd.DataFrame, layout: Layout) -> None:
    st.markdown(
        "A **cut-off** reply ran out of output tokens, and a **too-long** prompt did not fit. Neither means that the"
        " model lost track."
    )
    trials = placed(frame, layout)
    mix = outcome_mix(trials)
    show_chart(outcome_chart(mix, layout.x), "outcomes", "The share of each outcome", mix, trials=trials)
    if not (failed := frame[~frame["outcome"].isin(["correct", "wrong"])]).empty:
        trial_list(failed, "failed")


def _diagnosis(frame: pd.DataFrame, layout: Layout) -> None:
    wrong = frame[(frame["mode"] == GENERATE.name) & (frame["outcome"] == "wrong")]
    labels = stable_ids(wrong, "setup")
    setup = labels[bound.select("Model", labels, key="diagnosed", pin=True, resets=("trial",))]
    wrong = wrong[wrong["setup"] == setup]
    size = max(1, min(len(wrong), DIAGNOSED_TRIALS, int(DIAGNOSED_LINES / wrong["length"].mean())))
    sample = wrong.sample(size, random_state=0)
    totals = cause_totals(map(workspace().results.trial, sample["trial_id"], sample["origin"]))
    st.markdown(
        "Where each wrong value came from. In a long trace most values were held at some time, so a cause matters "
        "only where it is well above what **guessing** a wrong value would give."
    )
    show_chart(cause_chart(totals), "diagnosis", "Causes of wrong values, beside guessing", totals, trials=wrong)
    st.caption(
        f"From {size:,} of {len(wrong):,} wrong replies. A value that fits several causes counts under the first."
    )
    return trial_list(wrong, "wrong")


def _slips(frame: pd.DataFrame, layout: Layout) -> None:
    logged = frame[frame["stepwise"] & frame["scored"]]
    read = logged[logged["length"].cumsum().shift(fill_value=0) < _MOST_LINES]
    report = SlipReport(read, map(workspace().results.trial, read["trial_id"], read["origin"]))
    sentences = list(report.sentences())
    show_sentences("\n".join(sentences))
    with explained():
        show_chart(slips_chart(report), "slips", DESCRIPTION, report.table, trials=read, finding=" ".join(sentences))
    show_table(report.shown, "slips-table", trials=read)
    if len(read) < len(logged):
        st.caption(f"From the first {len(read):,} of {len(logged):,} logs. Filter the trials to read others.")
    return trial_list(read, "slips")


def failures_panel(frame: pd.DataFrame, layout: Layout) -> None:
    """It offers only what these trials can show."""
    panels = {"How each reply ended": _outcomes}
    if ((frame["mode"] == GENERATE.name) & (frame["outcome"] == "wrong")).any():
        panels["Where wrong values came from"] = _diagnosis
    if (frame["stepwise"] & frame["scored"]).any():
        panels["Where logs slip"] = _slips
    name = bound.select(
        "Show",
        list(panels),
        key="failures",
        resets=("trial",),
        widget=st.radio,
        horizontal=True,
        label_visibility="collapsed",
    )
    panels[name](frame, layout)
