"""Which trials the Curves page shows, and how it lays them out. All of it lives in the address."""

from itertools import cycle
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from statebench_core.analysis.accuracy import METRICS
from statebench_core.analysis.curves import AXES, GROUPINGS, Layout, natural_facet
from statebench_core.analysis.results import Results, overview, recorded_frame, stable_ids
from statebench_core.poking.pokes import POKES_RUN
from statebench_core.problems.spec import SIMPLE_VARIABLES
from statebench_core.problems.tiers import TIERS
from statebench_core.store.run import IMPORTED, RECORDED, Run
from statebench_core.studies.finding import Evidence
from statebench_core.teaching.grid import grid_frame, grid_models
from statebench_core.teaching.recorded import rank_of, title_of
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.findings import run_key

FINDING, CURVES = "Finding", "Curves"
GRID, STORED, BOTH, ALL_RECORDED = "grid", "Your trials", "Yours and recorded", "Recorded: all but the lab"
_AUTOMATIC, _NONE = "automatic", "none"
_FILTERS = {
    "models": "setup",
    "tiers": "tier",
    "formats": "format",
    "variable-counts": "variables",
    "lengths": "length",
    "conditions": "family",
}
_LAYOUT = {"x": "length", "color": "tier", "metric": "exact", "panels": _AUTOMATIC}
# Choices made within a view, which are dropped when other trials are chosen.
PICKS = ("point", "trial")
_WITHIN_VIEWS = (*PICKS, "first", "second", "diagnosed", "cell", "by", "part", "slide", "failures", "gated")
DEPEND_ON_TRIALS = (*_FILTERS, *_WITHIN_VIEWS, "run")


class Selection(NamedTuple):
    frame: pd.DataFrame
    layout: Layout
    evidence: Evidence | None
    """If the trials are those of one run, and it has a finding of its own."""
    is_grid: bool


def runs_by_id(results: Results) -> dict[str, Run]:
    """The user's own from the newest, and then the recorded ones from those that matter most."""
    runs = sorted(results.runs(), key=lambda run: rank_of(run.name) if run.origin == RECORDED else (-1, ""))
    return {run_key(run): run for run in runs}


def run_labels(runs: dict[str, Run]) -> dict[str, str]:
    ids: dict[str, str] = {}
    for key, run in runs.items():
        label = title_of(run.name) if run.origin == RECORDED else f"{run.origin.capitalize()}: {run.name}"
        ids[f"{label} ({run.run_id[:6]})" if label in ids else label] = key
    return {key: label for label, key in ids.items()}


def _source_control(runs: dict[str, Run], stored: pd.DataFrame) -> str:
    has_imports = (stored["origin"] == IMPORTED).any()
    options = {GRID: "Three real models, on four tiers", STORED: "Yours and imported" if has_imports else STORED}
    options |= run_labels(runs) | {ALL_RECORDED: "Everything recorded", BOTH: "Everything recorded, and yours"}
    has_own_curves = len(stored) and any(run.origin != RECORDED and run.name != POKES_RUN for run in runs.values())
    default = STORED if has_own_curves else GRID
    return bound.select("Trials", options, default, key="show", pin=True, resets=(*DEPEND_ON_TRIALS, "view"))


def _trials_of(shown: str, results: Results, runs: dict[str, Run], stored: pd.DataFrame) -> pd.DataFrame:
    if shown in runs:
        frame = results.run_frame(runs[shown])
        # Typed programs lie on no curve, so they are shown only where the run has nothing else.
        return frame if frame["ad_hoc"].all() else frame[~frame["ad_hoc"]]
    if shown == STORED:
        return stored
    # Read on their own, so that they are whole, whatever the user has run.
    recorded = overview(recorded_frame())
    if shown == ALL_RECORDED:
        return recorded
    both = pd.concat([stored, recorded], ignore_index=True)
    return both.assign(setup=both["setup"] + " · " + both["origin"])


def _grid_controls(with_model: bool) -> pd.DataFrame:
    frame = grid_frame()
    if with_model:
        frame = frame[
            frame["who"] == bound.select("Model", grid_models(), key="grid_model", resets=PICKS, widget=st.radio)
        ]
    formats = list(frame["format"].unique())
    resets = (*_WITHIN_VIEWS, "grid_variables")
    frame = frame[frame["format"] == bound.select("Format", formats, key="grid_format", resets=resets, widget=st.radio)]
    counts = sorted(frame["variables"].unique().tolist())
    if len(counts) > 1:
        variables = bound.segments("Variables", counts, SIMPLE_VARIABLES, key="grid_variables", resets=_WITHIN_VIEWS)
    else:
        [variables] = counts
        st.caption(f"These problems have {variables} variables.")
    chosen: pd.DataFrame = frame[frame["variables"] == int(variables)]
    return chosen


def _layout_controls() -> list[str]:
    """Along the time of arrival, accuracy is always per variable."""
    controls = {"x": ("Along", AXES), "color": ("Colour", GROUPINGS), "metric": ("Accuracy", METRICS)}
    controls["panels"] = "Panels", dict.fromkeys([_AUTOMATIC, _NONE, *GROUPINGS], "")
    chosen = []
    for column, (key, (label, options)) in zip(cycle(st.columns(2)), controls.items()):
        with column:
            is_fixed = key == "metric" and address().get("x") == "arrival"
            resets = () if key == "metric" else PICKS
            chosen.append(
                _LAYOUT[key] if is_fixed else bound.select(label, list(options), _LAYOUT[key], key=key, resets=resets)
            )
    return chosen


def _filtered(everything: pd.DataFrame) -> pd.DataFrame:
    frame = everything
    for name, column in _FILTERS.items():
        present: dict[Any, Any]
        if column in ("setup", "format"):
            present = stable_ids(everything, column)
        else:
            values = sorted(everything[column].unique().tolist(), key=TIERS.index if column == "tier" else None)
            present = dict(zip(values, values, strict=True))
        label, labels = name.replace("-", " ").capitalize(), {key: str(each) for key, each in present.items()}
        if chosen := bound.multiselect(label, labels, key=name, placeholder="All", resets=_WITHIN_VIEWS):
            frame = frame[frame[column].isin([present[each] for each in chosen])]
    return frame


def curve_controls(results: Results) -> Selection:
    runs, stored = runs_by_id(results), overview(results.stored_frame())
    with st.sidebar:
        shown = _source_control(runs, stored)
        evidence = Evidence.of_run(results.source_of(run), run) if (run := runs.get(shown)) else None
        evidence = evidence if evidence and evidence.has_own_finding else None
        if not evidence and address().get("view") == FINDING:
            address().pin({"view": None})
        if shown == GRID:
            frame = _grid_controls(with_model=address().get("view") not in ("Scorecard", "Compare"))
        else:
            frame = _trials_of(shown, results, runs, stored)
        # A link can bring filters with it, and they are not to go unseen.
        is_in_use = not address().choices.keys().isdisjoint([*_FILTERS, *_LAYOUT])
        with st.expander("Filters and layout", expanded=is_in_use):
            x, color, metric, panels = _layout_controls()
            frame = _filtered(frame)
    facet = natural_facet(frame, color) if panels == _AUTOMATIC else None if panels == _NONE else panels
    return Selection(frame, Layout(x, color, facet, metric), evidence, shown == GRID)
