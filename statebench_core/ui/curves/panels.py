"""The Curves view: accuracy along an axis, and the trials behind any point."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from statebench_core.analysis.curves import (
    POINT,
    Layout,
    curve_points,
    heat_cells,
    heat_trials,
    placed,
    pooling_note,
)
from statebench_core.ui.curves.trials import trial_list
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, show_chart, show_counts
from statebench_core.views.charts.curves import PICK, curve_chart, heat_map


def _origins(frame: pd.DataFrame) -> str:
    return ", ".join(f"{count:,} {origin}" for origin, count in frame["origin"].value_counts().items()) + "."


def _point_name(point: Mapping[Any, Any]) -> str:
    *labels, x = (point[column] for column in POINT)
    return ", ".join(filter(None, [*map(str, labels), f"{float(x):.10g}"]))


def _pick_point(selection: Any) -> None:
    if picked := [point for point in selection.get(PICK) or [] if set(POINT) <= set(point)]:
        address().go({"point": _point_name(picked[0]), "trial": None})
        st.session_state.scroll_to = "chart-curves", "start"


def _curves(frame: pd.DataFrame, layout: Layout) -> None:
    trials, asked = placed(frame, layout), address().get("point")
    points = curve_points(trials, layout)
    is_picked = [_point_name(point) == asked for point in points[POINT].to_dict("records")]
    if frame["scored"].any():
        # With a point chosen the chart makes room, so that its trials are in view too.
        chart = curve_chart(points.assign(is_picked=is_picked), layout, selectable=True, height=250 if asked else 400)
        show_chart(chart, "curves", "Accuracy with 95% intervals", points, on_pick=_pick_point, trials=trials)
    else:
        hint("None of these trials could be scored. The Failures view says why.")
    if asked and not any(is_picked):
        raise bound.NotHere("point", "the point", asked)
    if asked:
        trial_list(trials.merge(points.loc[is_picked, POINT]), "point", f"at {asked}")
    remark = f"{_origins(frame)} Bars are 95% intervals. {pooling_note(trials)} Click a point to list its trials."
    show_counts(frame, points, remark)


def _heat_map(frame: pd.DataFrame, layout: Layout) -> None:
    cells = heat_cells(frame, layout.metric)
    if frame["scored"].any():
        show_chart(
            heat_map(cells, layout.metric),
            "heat-map",
            "Accuracy by length and number of variables",
            cells,
            trials=heat_trials(frame),
        )
    pooled = f" Tiles pool {frame['format'].nunique()} formats." if frame["format"].nunique() > 1 else ""
    show_counts(frame, cells, f"Darker is more accurate.{pooled}")


def curves_panel(frame: pd.DataFrame, layout: Layout) -> None:
    if frame["variables"].nunique() > 1 and bound.toggle("As a heat map of length and variables", key="heat"):
        _heat_map(frame, layout)
    else:
        _curves(frame, layout)
