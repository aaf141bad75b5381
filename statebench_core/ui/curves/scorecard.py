"""Every model's horizons side by side, and one cell of them opened."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from statebench_core.analysis.accuracy import counts_text, who_answered
from statebench_core.analysis.curves import Layout
from statebench_core.analysis.horizon.scorecard import LINE, scorecard, trials_of
from statebench_core.analysis.horizon.wording import scorecard_sentence, search_sentence, worded
from statebench_core.ui.controls.settings import accuracy_control
from statebench_core.ui.curves.trials import trial_names
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import Given, address
from statebench_core.ui.shell.display import figures_on_screen, hint, plain, show, show_chart, show_table
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.page import explained
from statebench_core.views.charts.curves import PICK
from statebench_core.views.charts.horizon import horizon_chart
from statebench_core.views.charts.scorecard import scorecard_chart
from statebench_core.views.figure import Figure
from statebench_core.views.html.markup import tag

_CELL = [*LINE, "tier"]


def scorecard_panel(frame: pd.DataFrame, layout: Layout) -> None:
    if asked := address().get("cell"):
        return _opened(frame, asked)
    table = scorecard(frame, accuracy_control())
    sentence = scorecard_sentence(table)
    st.markdown(f"{plain(sentence)} Click a cell to open its curve.")
    # The table is of use even if the picture is too large to draw.
    with explained():
        if frame["scored"].any():
            chart = scorecard_chart(table, selectable=True)
            numbers = table.drop(columns="model").rename(columns={"setup": "model", "family": "condition"})
            pick = partial(_pick, frame, table)
            show_chart(chart, "scorecard", "Horizons by tier", numbers, on_pick=pick, trials=frame, finding=sentence)
    st.caption(plain(f"{counts_text(frame)}."))
    _show_rows(table)
    return link("Probe", "Find a model's horizon", probe="Horizon")


def _show_rows(table: pd.DataFrame) -> None:
    rows = worded(table)
    figures_on_screen()["horizons"] = Figure("Horizons and their cost", numbers=rows)
    show_table(rows, "horizons")


def _go(changes: dict[str, Given]) -> None:
    address().go(changes)
    st.session_state.scroll_to_top = True


def _pick(frame: pd.DataFrame, table: pd.DataFrame, selection: Any) -> None:
    """The address names a cell by one of its trials, since labels change as the store grows."""
    if picked := [point["row"] for point in selection.get(PICK) or [] if "row" in point]:
        _go({"cell": trial_names(trials_of(frame, table.iloc[int(picked[0])], _CELL)).iloc[0]})


def _opened(frame: pd.DataFrame, asked: str) -> None:
    if (named := frame[trial_names(frame) == asked]).empty:
        raise bound.NotHere("cell", "the cell", asked)
    cell = named.iloc[0]
    trials = trials_of(frame, cell, _CELL)
    table = scorecard(trials, accuracy_control())
    sentence = search_sentence(table, trials)
    filters = {"models": "setup", "tiers": "tier", "variable-counts": "variables", "conditions": "family"}
    on_curves: dict[str, Given] = {name: str(cell[column]) for name, column in filters.items()}
    with st.container(horizontal=True):
        st.button("All horizons", icon=":material/arrow_back:", on_click=_go, args=({"cell": None},))
        st.button("Explore these trials", on_click=_go, args=(on_curves | {"cell": None, "view": "Curves"},))
    st.markdown(f"**{plain(who_answered(trials))}**")
    if trials["scored"].any():
        chart = horizon_chart(trials, table)
        show_chart(chart, "horizon", "The fitted curve, with its horizon", trials=trials, finding=sentence)
        st.caption("Bands and bars are 95% intervals. A larger dot stands for more problems.")
    else:
        hint("None of these trials could be scored. The Failures view says why.")
    show(*(tag("p", line) for line in sentence.splitlines()))
    _show_rows(table)
