"""The Lab page's results. They come from logs and stored trials, so none of this needs torch."""

from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from statebench_core.analysis.results import recorded_frame
from statebench_core.extras import has_local
from statebench_core.lab.checkpoints import TrainingLog, available_models, read_logs, shipped_folder, user_folder
from statebench_core.lab.recipe import Recipe
from statebench_core.problems.tiers import TIER_RULES, TIERS
from statebench_core.store.run import YOURS
from statebench_core.teaching.lab_results import lab_horizons, lab_points, score_table
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import Given, address, changed
from statebench_core.ui.shell.display import hint, show_chart, show_table
from statebench_core.ui.shell.links import PAGES, link, link_to
from statebench_core.ui.shell.workspace import is_demo, workspace
from statebench_core.views.ai2_findings import CITATION, LAB_REPORTED
from statebench_core.views.charts.curves import PICK
from statebench_core.views.charts.lab import length_chart
from statebench_core.views.charts.lab_horizons import lab_horizon_chart
from statebench_core.views.lab_notes import NOT_RUN_NOTE, budget_note, holds_to

_POINT_COLUMNS = ["model", "tier", "seed", "length", "right", "scored", "accuracy", "low", "high", "chance"]
_MAPPED_LENGTH = 24


class Test(NamedTuple):
    label: str
    sealed: bool
    polished: bool = True


TESTS = {
    "sealed": Test("Sealed problems", sealed=True),
    "published": Test("Ai2's problems", sealed=False),
    "unpolished": Test("Ai2's problems, with no polishing", sealed=False, polished=False),
}


def own_logs() -> dict[str, TrainingLog]:
    """A demo's visitors do not see the models of whoever hosts it."""
    return {} if is_demo() else read_logs(user_folder())


def _recorded_logs(test: Test) -> dict[str, TrainingLog]:
    return {name: log for name, log in read_logs(shipped_folder()).items() if bool(log.recipe.polish) == test.polished}


def current_points(test: Test) -> pd.DataFrame:
    """What the user asks of a shipped model is no part of its recorded test."""
    shipped, frame = read_logs(shipped_folder()), workspace().results.stored_frame()
    own = frame[(frame["origin"] == YOURS) & ~frame["model"].isin([f"lab/{name}" for name in shipped])]
    logs = {name: log for name, log in own_logs().items() if name not in shipped}
    return lab_points(pd.concat([recorded_frame(), own], ignore_index=True), _recorded_logs(test), logs, test.sealed)


def on_probe(name: str, recipe: Recipe, sealed: bool) -> dict[str, Given]:
    """The view of a network's belief map, on a problem of the kind that it knows."""
    size = {"variables": recipe.variables, "values": recipe.values, "length": _MAPPED_LENGTH}
    family = {"sealed": "true" if sealed else None}
    return {"probe": "Belief map", "model": f"lab/{name}", "tier": recipe.tier, **size, **family}


def _pick(selection: Any) -> None:
    if picked := [point["model"] for point in selection.get(PICK) or [] if "model" in point]:
        st.session_state.picked_network = picked[0].removeprefix("lab/")


def _open_picked(test: Test) -> None:
    logs = read_logs(shipped_folder()) | own_logs()
    if (name := st.session_state.pop("picked_network", None)) not in logs:
        return
    recipe = logs[name].recipe
    if name in available_models() and not is_demo():
        st.switch_page(PAGES["Probe"][0], query_params=changed({}, on_probe(name, recipe, test.sealed)))
    hint("This demo runs no network." if is_demo() else f"Only the results of `{name}` ship, and not its weights.")
    training: dict[str, Given] = {"lab": "Train one now", "lab-architecture": recipe.architecture}
    link_to("Lab", address().for_link("Lab", training | {"lab-tier": recipe.tier}), "Train one like it")


def results_panel() -> None:
    labels = {key: test.label for key, test in TESTS.items()}
    test = TESTS[bound.segments("Tested on", labels, key="lab-test", label_visibility="collapsed")]
    points = current_points(test)
    _open_picked(test)
    horizons = lab_horizons(points)
    description = f"Each architecture's horizon on each tier, against its training length. {test.label}"
    # A chart's panels cannot rearrange themselves, so the stylesheet shows one of two layouts.
    with st.container(key="wide"):
        show_chart(lab_horizon_chart(horizons), "lab-horizons", description, horizons, on_pick=_pick)
    with st.container(key="narrow"):
        show_chart(lab_horizon_chart(horizons, columns=1), "lab-horizons-narrow", description, on_pick=_pick)
    st.caption(
        f"A bar runs from the training length, {Recipe.length}, to the horizon, where half the answers are wrong. A "
        "triangle means that it lies outside the lengths tested. **Click a row to open that network on Probe.** "
        "**gdn** is Gated DeltaNet, with **positive** or **signed** eigenvalues. A transformer has rotary positions "
        "(**rope**) or none (**nope**). A **hybrid** is a GDN with some attention. **deltaproduct** is our addition."
    )
    example = "gdn-signed-general-polished"
    recipe = read_logs(shipped_folder())[example].recipe
    if is_demo() or not has_local():
        link("Lab", "See the signed GDN's recorded belief map", lab="At a swap")
    else:
        link(
            "Probe",
            "Open the signed GDN, with its belief map",
            **{"probe": "One problem"} | on_probe(example, recipe, test.sealed),
        )
    # The general tier comes first because it is where the architectures part ways.
    for tier in reversed(TIERS):
        _tier_panel(points, tier, test)
    st.caption(CITATION)


def _tier_panel(points: pd.DataFrame, tier: str, test: Test) -> None:
    in_tier = points[points["tier"] == tier]
    st.subheader(tier, anchor=False)
    st.markdown(TIER_RULES[tier])
    curves, findings = st.columns([5, 2], gap="medium")
    with curves:
        tier_curves(points, tier)
    with findings:
        with st.container(border=True):
            st.markdown(f"**Measured here.** {holds_to(in_tier)}")
            st.caption(budget_note(_recorded_logs(test), tier))
        with st.container(border=True):
            st.markdown(f"**Reported by Ai2** for 275M-parameter models on their problems. {LAB_REPORTED[tier]}")
    with st.expander(f"Right / scored on {tier}"):
        show_table(score_table(in_tier), f"lab-{tier}-scores", height="content")


def tier_curves(points: pd.DataFrame, tier: str) -> None:
    points = points[points["tier"] == tier]
    description = f"Exact match against length on the {tier} tier, for each architecture"
    show_chart(length_chart(points, Recipe.length), f"lab-{tier}", description, points[_POINT_COLUMNS])
    st.caption(
        "One line for each model and seed; equal scores lie on top of each other. Bars are 95% Wilson intervals, and "
        f"the dashed line is chance. {NOT_RUN_NOTE}"
    )
