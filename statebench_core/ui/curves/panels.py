"""The Curves page's views of the chosen trials."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.curves import (
    POINT,
    Layout,
    curve_points,
    effective_lengths,
    heat_cells,
    heat_trials,
    outcome_mix,
    placed,
    pooling_note,
)
from statebench_core.analysis.diagnosis import cause_totals
from statebench_core.analysis.results import stable_ids
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.ui.curves.comparing import compare_panel
from statebench_core.ui.curves.scorecard import scorecard_panel
from statebench_core.ui.curves.studies import slips_panel
from statebench_core.ui.curves.trials import trial_list
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, show_chart, show_counts, show_table
from statebench_core.ui.shell.workspace import workspace
from statebench_core.views.charts.bars import cause_chart
from statebench_core.views.charts.curves import PICK, curve_chart, heat_map, outcome_chart

# Each diagnosis rebuilds its problem, so a large selection is sampled.
DIAGNOSED_TRIALS = 300
DIAGNOSED_LINES = 2_000_000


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
        hint("None of these trials could be scored. The Outcomes view says why.")
    if asked and not any(is_picked):
        raise bound.NotHere("point", "the point", asked)
    if asked:
        trial_list(trials.merge(points.loc[is_picked, POINT]), "point", f"at {asked}")
    remark = f"{_origins(frame)} Bars are 95% intervals. {pooling_note(trials)} Click a point to list its trials."
    show_counts(frame, points, remark)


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


def _effective_length(frame: pd.DataFrame, layout: Layout) -> None:
    threshold = bound.slider("Threshold", 0.05, 1.0, 0.5, 0.05, key="threshold", width=400)
    meaning = (
        f"The last length before accuracy ({layout.metric}) first falls under {threshold:.0%}. With few problems a"
        " cell, it is a rough figure."
    )
    st.markdown(meaning)
    show_table(effective_lengths(frame, threshold, layout.metric), "effective-length", trials=frame, finding=meaning)
    show_counts(frame, accuracy_by(frame, ["setup", "tier", "variables", "length", "family"], layout.metric))


def _diagnosis(frame: pd.DataFrame, layout: Layout) -> None:
    wrong = frame[(frame["mode"] == GENERATE.name) & (frame["outcome"] == "wrong")]
    if wrong.empty:
        return hint(
            "Diagnosis needs wrong answers from the generate mode. Run a sweep in that mode on Probe, or take the last"
            " tour in the sidebar."
        )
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


VIEWS: dict[str, Callable[[pd.DataFrame, Layout], None]] = {
    "Scorecard": scorecard_panel,
    "Curves": _curves,
    "Outcomes": _outcomes,
    "Heat map": _heat_map,
    "Effective length": _effective_length,
    "Two models": compare_panel,
    "Diagnosis": _diagnosis,
    "Slips": slips_panel,
}
