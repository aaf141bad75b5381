"""The Curves page's sidebar: which trials, and how to lay them out. All of it lives in the address."""

from itertools import cycle
from typing import Any

import pandas as pd
import streamlit as st

from statebench_core.analysis.accuracy import METRICS
from statebench_core.analysis.curves import AXES, GROUPINGS, Layout, natural_facet
from statebench_core.analysis.results import Results, overview, recorded_frame, stable_ids
from statebench_core.problems.tiers import TIERS
from statebench_core.store.run import IMPORTED, RECORDED, Run
from statebench_core.studies.finding import Evidence
from statebench_core.teaching.recorded import LENGTH_RUN, SCORECARD_RUN
from statebench_core.ui.curves.tours import ALL_RECORDED, TOURS
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import Choices, address, changed

FINDING = "Finding"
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
_DEFAULTS = {"x": "length", "color": "tier", "panels": _AUTOMATIC, "metric": "exact", "view": "Curves"}
_HEEDED = {
    "Curves": ("x", "color", "metric", "panels"),
    "Outcomes": ("x", "color", "panels"),
    "Heat map": ("metric",),
    "Effective length": ("metric",),
    "Two models": ("x",),
}
# Choices made within a view, which are dropped when other trials are chosen.
PICKS = ("point", "trial")
_WITHIN_VIEWS = (*PICKS, "first", "second", "diagnosed", "cell", "by")
DEPEND_ON_TRIALS = (*_FILTERS, *_WITHIN_VIEWS, "run")


def runs_by_id(results: Results) -> dict[str, Run]:
    """By what an address calls them. A recorded run's name is fixed, and its id may be that of a user's own too."""
    return {f"Recorded: {run.name}" if run.origin == RECORDED else run.run_id: run for run in results.runs()}


def run_labels(runs: dict[str, Run]) -> dict[str, str]:
    ids: dict[str, str] = {}
    for key, run in runs.items():
        label = f"{run.origin.capitalize()}: {run.name}"
        ids[f"{label} ({run.run_id[:6]})" if label in ids else label] = key
    return {key: label for label, key in ids.items()}


def _tour_choices(name: str) -> Choices:
    return changed({}, TOURS[name].controls)


def _take_tour() -> None:
    name, st.session_state.tour = st.session_state.tour, None
    if name in TOURS:
        address().go(dict.fromkeys([*_DEFAULTS, *DEPEND_ON_TRIALS]) | _tour_choices(name))


def tour_heading() -> None:
    """It goes by the address, so it shows for a shared link too, and leaves when a control is changed."""
    usual = changed({}, _DEFAULTS)
    shown = {key: values for key, values in address().choices.items() if key in ("show", *_FILTERS, *_DEFAULTS)}
    for name, tour in TOURS.items():
        if usual | shown == usual | _tour_choices(name):
            st.markdown(f"**{name}.** {tour.guide}")


def _source(results: Results) -> pd.DataFrame:
    runs, stored = runs_by_id(results), overview(results.stored_frame())
    options = {STORED: STORED, ALL_RECORDED: ALL_RECORDED, BOTH: BOTH} | run_labels(runs)
    if (stored["origin"] == IMPORTED).any():
        options |= {STORED: "Yours and imported", BOTH: "Yours, imported and recorded"}
    needs_several_models = address().get("view") in ("Scorecard", "Two models")
    opening = f"Recorded: {SCORECARD_RUN if needs_several_models else LENGTH_RUN}"
    default = opening if opening in options and stored.empty else STORED
    shown = bound.select("Trials", options, default, key="show", pin=True, resets=DEPEND_ON_TRIALS)
    if shown in runs:
        return results.run_frame(runs[shown]).query("not ad_hoc")
    if shown == STORED:
        return stored
    # Read on their own, so that they are whole, and the tours' names hold, whatever the user has run.
    recorded = overview(recorded_frame())
    if shown == ALL_RECORDED:
        return recorded
    both = pd.concat([stored, recorded], ignore_index=True)
    return both.assign(setup=both["setup"] + " · " + both["origin"])


def _layout_controls(view: str) -> list[str]:
    """Only those that the view heeds. Along the time of arrival, accuracy is always per variable."""
    heeded = _HEEDED.get(view, ())
    controls = {"x": ("Along", AXES), "color": ("Colour", GROUPINGS), "metric": ("Accuracy", METRICS)}
    controls["panels"] = "Panels", dict.fromkeys([_AUTOMATIC, _NONE, *GROUPINGS], "")
    chosen = []
    for column, (key, (label, options)) in zip(cycle(st.columns(2)), controls.items()):
        is_shown = key in heeded and not (key == "metric" and "x" in heeded and address().get("x") == "arrival")
        with column:
            resets = () if key == "metric" else PICKS
            chosen.append(
                bound.select(label, list(options), _DEFAULTS[key], key=key, resets=resets)
                if is_shown
                else _DEFAULTS[key]
            )
    return chosen


def curve_controls(results: Results) -> tuple[pd.DataFrame, Layout, Evidence | None]:
    # An address that chooses trials or axes, and names no view, is of curves.
    if address().choices.keys().isdisjoint(["show", *_DEFAULTS, *DEPEND_ON_TRIALS]):
        address().pin({"view": "Scorecard"})
    with st.sidebar:
        st.selectbox(
            "Tour of the recorded runs",
            list(TOURS),
            None,
            placeholder="Pick a question",
            key="tour",
            on_change=_take_tour,
        )
        everything = frame = _source(results)
        evidence = chosen_study(results)
        x, color, metric, panels = _layout_controls(address().get("view") or (FINDING if evidence else "Curves"))
        for name, column in _FILTERS.items():
            present: dict[Any, Any] = {
                each: each
                for each in sorted(everything[column].unique().tolist(), key=TIERS.index if column == "tier" else None)
            }
            if column in ("setup", "format"):
                present = stable_ids(everything, column)
            label = name.replace("-", " ").capitalize()
            labels = {key: str(each) for key, each in present.items()}
            if chosen := bound.multiselect(label, labels, key=name, placeholder="All", resets=_WITHIN_VIEWS):
                frame = frame[frame[column].isin([present[each] for each in chosen])]
    facet = natural_facet(frame, color) if panels == _AUTOMATIC else None if panels == _NONE else panels
    return frame, Layout(x, color, facet, metric), evidence


def chosen_study(results: Results) -> Evidence | None:
    """If the sidebar's trials are those of one run, and it has a finding of its own."""
    run = runs_by_id(results).get(address().get("show") or "")
    if run and (evidence := Evidence.of_run(results.source_of(run), run)).has_own_finding:
        return evidence
    if address().get("view") == FINDING:
        address().pin({"view": None})
    return None
