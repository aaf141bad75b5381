"""The Curves page's sidebar: which trials, and how to lay them out. All of it lives in the URL."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from statebench_core.analysis.accuracy import METRICS
from statebench_core.analysis.curves import AXES, GROUPINGS, Layout, natural_facet
from statebench_core.analysis.findings import LENGTH_RUN
from statebench_core.analysis.results import Results, overview, recorded_frame
from statebench_core.problems.tiers import TIERS
from statebench_core.store.trial import RECORDED, Run
from statebench_core.ui.curves.tours import ALL_RECORDED, TOURS
from statebench_core.ui.shell.remembering import in_url

STORED, BOTH = "Your trials", "Yours and recorded"
_AUTOMATIC, _NONE = "automatic", "none"
_FILTERS = {
    "models": "setup",
    "tiers": "tier",
    "formats": "format",
    "variable-counts": "variables",
    "lengths": "length",
    "conditions": "family",
}
_DEFAULTS: dict[str, Any] = {name: [] for name in _FILTERS} | {
    "x": "length",
    "color": "tier",
    "panels": _AUTOMATIC,
    "metric": "exact",
    "view": "Curves",
}


def run_labels(results: Results) -> dict[str, Run]:
    labels = {}
    for run in results.runs():
        label = f"{run.origin.capitalize()}: {run.name}"
        labels[f"{label} ({run.run_id[:6]})" if label in labels else label] = run
    return labels


def _setter(values: Callable[[], dict[str, Any]]) -> Callable[[], None]:
    return lambda: st.session_state.update(values())


def _tour_controls(name: str) -> dict[str, Any]:
    return _DEFAULTS | TOURS[name].controls if name in TOURS else {}


def tour_heading() -> None:
    """It goes by the controls, so it shows for a shared link too, and leaves when one of them is changed."""
    for name, tour in TOURS.items():
        if all(st.session_state.get(key) == value for key, value in _tour_controls(name).items()):
            st.markdown(f"**{name}.** {tour.guide}")


def _source(results: Results) -> pd.DataFrame:
    runs, frame = run_labels(results), overview(results.frame())
    has_own = bool((frame["origin"] != RECORDED).any())
    options = [STORED, ALL_RECORDED, BOTH, *runs]
    opening = f"Recorded: {LENGTH_RUN}"
    clear_filters = _setter(lambda: {name: [] for name in _FILTERS})
    shown = st.selectbox(
        "Trials",
        options,
        options.index(opening) if opening in options and not has_own else 0,
        on_change=clear_filters,
        **in_url("show"),
    )
    if shown in runs:
        frame = results.run_frame(runs[shown]).query("not ad_hoc")
    elif shown == ALL_RECORDED:
        # Labelled on their own, so that the tours' names hold whatever the user has run.
        frame = overview(recorded_frame())
    elif shown == STORED:
        frame = frame[frame["origin"] != RECORDED]
    else:
        frame = frame.assign(setup=frame["setup"] + " · " + frame["origin"])
    return frame


def curve_controls(results: Results) -> tuple[pd.DataFrame, Layout]:
    with st.sidebar:
        take_tour = _setter(lambda: _tour_controls(st.session_state.tour) | {"tour": None})
        st.selectbox(
            "Tour of the recorded runs",
            list(TOURS),
            None,
            placeholder="Pick a question",
            key="tour",
            on_change=take_tour,
        )
        everything = frame = _source(results)
        left, right = st.columns(2)
        x = left.selectbox("Along", list(AXES), **in_url("x"))
        metric = right.selectbox("Accuracy", list(METRICS), **in_url("metric"))
        color = left.selectbox("Colour", list(GROUPINGS), 1, **in_url("color"))
        panels = right.selectbox("Panels", [_AUTOMATIC, _NONE, *GROUPINGS], **in_url("panels"))
        for name, column in _FILTERS.items():
            present = sorted(everything[column].unique().tolist(), key=TIERS.index if column == "tier" else None)
            by_label = dict(zip(map(str, present), present, strict=True))
            if chosen := st.multiselect(
                name.replace("-", " ").capitalize(),
                list(by_label),
                placeholder="All",
                select_all=False,
                **in_url(name),
            ):
                frame = frame[frame[column].isin([by_label.get(label) for label in chosen])]
    return frame, Layout(
        x,
        color,
        natural_facet(frame, color) if panels == _AUTOMATIC else None if panels == _NONE else panels,
        metric,
    )
