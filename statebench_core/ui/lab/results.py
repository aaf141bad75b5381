"""The Lab page's results. They come from logs and stored trials, so none of this needs torch."""

from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from statebench_core.analysis.results import recorded_frame
from statebench_core.extras import has_local
from statebench_core.lab.checkpoints import TrainingLog, available_models, read_logs, shipped_folder, user_folder
from statebench_core.lab.recipe import Recipe
from statebench_core.problems.tiers import TIER_WORDS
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
from statebench_core.views.lab_notes import DESIGNS_NOTE, NOT_RUN_NOTE, budget_note, holds_to

_POINT_COLUMNS = ["model", "tier", "seed", "length", "right", "scored", "accuracy", "low", "high", "chance"]
_MAPPED_LENGTH = 24
TIER_LABELS = {tier: f"{words} ({tier})" for tier, words in TIER_WORDS.items()}


class Test(NamedTuple):
    label: str
    sealed: bool
    polished: bool = True


TESTS = {
    "sealed": Test("Our problems, with no shortcut", sealed=True),
    "published": Test("Ai2's problems", sealed=False),
    "unpolished": Test("Ai2's problems, after less training", sealed=False, polished=False),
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
    hint("This demo runs no network." if is_demo() else "Only this network's results come with the workbench.")
    training: dict[str, Given] = {"lab": "Train one now", "lab-architecture": recipe.architecture}
    link_to("Lab", address().for_link("Lab", training | {"lab-tier": recipe.tier}), "Train one like it")


def results_panel() -> None:
    st.markdown(
        f"Each network was trained on problems of up to {Recipe.length} changes. **How many times longer can a problem"
        f" get before half its answers are wrong?** {DESIGNS_NOTE}"
    )
    test = _chosen_test()
    points = current_points(test)
    _open_picked(test)
    horizons = lab_horizons(points)
    description = f"How far past its training length each design lasts, on each tier. {test.label}"
    # A chart's panels cannot rearrange themselves, so the stylesheet shows one of two layouts.
    with st.container(key="wide"):
        show_chart(lab_horizon_chart(horizons), "lab-horizons", description, horizons, on_pick=_pick)
    with st.container(key="narrow"):
        show_chart(lab_horizon_chart(horizons, columns=1), "lab-horizons-narrow", description, on_pick=_pick)
    st.caption(
        "A bar runs from the training length to the length at which half the answers are wrong. A triangle means that "
        "this lies outside the lengths tested. Several marks are several trainings of one design. **Click a row to see "
        "what that network believes after each line.**"
    )
    example = "gdn-signed-general-polished"
    recipe = read_logs(shipped_folder())[example].recipe
    if is_demo() or not has_local():
        link("Lab", "See what the memory that can flip believes", lab="At a swap")
    else:
        link("Probe", "See what the memory that can flip believes", **on_probe(example, recipe, test.sealed))


def _chosen_test() -> Test:
    labels = {key: test.label for key, test in TESTS.items()}
    explanation = (
        "Some of Ai2's problems can be answered from their last lines alone. Ours are built so that they cannot. The "
        "third choice shows earlier networks, which did without the last, finer part of the training."
    )
    return TESTS[bound.segments("Tested on", labels, key="lab-test", help=explanation)]


def curves_panel() -> None:
    with st.container(horizontal=True, gap="medium"):
        # The general tier is where the architectures part ways.
        tier = bound.select("Tier", TIER_LABELS, "general", key="lab-curves-tier", width=330)
        test = _chosen_test()
    points = current_points(test)
    in_tier = points[points["tier"] == tier]
    curves, findings = st.columns([5, 2], gap="medium")
    with curves:
        tier_curves(points, tier)
    with findings:
        with st.container(border=True):
            st.markdown(f"**Measured here.** {holds_to(in_tier)}")
            st.caption(budget_note(_recorded_logs(test), tier))
        with st.container(border=True):
            st.markdown(f"**Reported by Ai2**, for far larger networks on their problems. {LAB_REPORTED[tier]}")
            st.caption("Gated DeltaNet is the memory. Signed eigenvalues let it flip, and non-negative ones only fade.")
    st.caption(DESIGNS_NOTE)
    with st.expander("The counts: how many were right, of how many"):
        show_table(score_table(in_tier), f"lab-{tier}-scores", height="content")
    st.caption(CITATION)


def tier_curves(points: pd.DataFrame, tier: str) -> None:
    points = points[points["tier"] == tier]
    description = f"The share answered right at each length on the {tier} tier, for each design"
    show_chart(length_chart(points, Recipe.length), f"lab-{tier}", description, points[_POINT_COLUMNS])
    st.caption(
        "Each line is one trained network, and equal scores lie on top of each other. An upright bar shows how far "
        "luck could move a score (a 95% Wilson interval). The dashed line is what guessing gets. A dotted one is the "
        f"best that a trick gets without following the program. {NOT_RUN_NOTE}"
    )
