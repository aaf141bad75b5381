"""The Lab page's results. They come from logs and stored trials, so none of this needs torch."""

import pandas as pd
import streamlit as st

from statebench_core.analysis.lab import has_swap_eigenvalues, lab_points, score_table
from statebench_core.analysis.results import recorded_frame
from statebench_core.lab.checkpoints import Spread, TrainingLog, read_logs, shipped_folder, user_folder
from statebench_core.lab.recipe import ARCHITECTURES, Recipe
from statebench_core.problems.tiers import TIER_RULES, TIERS
from statebench_core.store.trial import YOURS
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import hint, show_chart, show_table
from statebench_core.ui.shell.workspace import is_demo, workspace
from statebench_core.views.ai2_findings import CITATION, LAB_DIFFERENCES, LAB_REPORTED
from statebench_core.views.charts.lab import eigenvalue_chart, length_chart
from statebench_core.views.lab_notes import budget_note, holds_to, not_run_note

_POINT_COLUMNS = ["model", "tier", "seed", "length", "right", "scored", "accuracy", "low", "high", "chance"]


def _own_logs() -> dict[str, TrainingLog]:
    """A demo's visitors do not see the models of whoever hosts it."""
    return {} if is_demo() else read_logs(user_folder())


def current_points() -> pd.DataFrame:
    """What the user asks of a shipped model is no part of its recorded test."""
    shipped, frame = read_logs(shipped_folder()), workspace().results.frame()
    own = frame[(frame["origin"] == YOURS) & ~frame["model"].isin([f"lab/{name}" for name in shipped])]
    return lab_points(pd.concat([recorded_frame(), own], ignore_index=True), shipped, _own_logs())


def tier_curves(points: pd.DataFrame, tier: str) -> None:
    points = points[points["tier"] == tier]
    description = f"Exact match against length on the {tier} tier, for each architecture"
    show_chart(length_chart(points, Recipe.length), f"lab-{tier}", description, points[_POINT_COLUMNS])
    st.caption(
        "One line for each model and seed, nudged sideways so that none hides another. Bars are 95% Wilson "
        f"intervals, and the dashed line is chance. {not_run_note(points)}"
    )


def results_panel() -> None:
    points, recorded = current_points(), read_logs(shipped_folder())
    st.caption(
        "**gdn** is Gated DeltaNet, a recurrent layer whose eigenvalues are **positive** only, or **signed**. A "
        "transformer has rotary positions (**rope**) or none (**nope**). A **hybrid** is a GDN with some attention."
    )
    # The general tier comes first because it is where the architectures part ways.
    for tier in reversed(TIERS):
        in_tier = points[points["tier"] == tier]
        st.subheader(tier, anchor=False)
        st.markdown(TIER_RULES[tier])
        curves, findings = st.columns([5, 2], gap="medium")
        with curves:
            tier_curves(points, tier)
        with findings:
            with st.container(border=True):
                st.markdown(f"**Measured here.** {holds_to(in_tier)}")
                st.caption(budget_note(recorded, tier))
            with st.container(border=True):
                st.markdown(f"**Reported by Ai2** for 275M-parameter models. {LAB_REPORTED[tier]}")
        with st.expander(f"Right / scored on {tier}"):
            show_table(score_table(in_tier), f"lab-{tier}-scores", height="content")
    st.caption(CITATION)


def eigenvalue_panel() -> None:
    st.markdown(
        "Each statement multiplies a head's memory by a matrix with one adjustable eigenvalue. At 1 it keeps "
        "what is there, at 0 it erases one slot, and at −1 it reflects, which can exchange two slots and lose "
        "nothing. A swap is three lines: `TMP <- a`, `a <- b`, `b <- TMP`."
    )
    logs = read_logs(shipped_folder()) | _own_logs()
    names = [name for name, log in logs.items() if has_swap_eigenvalues(log)]
    if not names:
        hint("No Gated DeltaNet has been trained on the general tier yet. Train one first.")
        return
    sides = {"Model": "gdn-signed-general", "Compared with": "gdn-positive-general"}
    for side, (column, (label, usual)) in enumerate(zip(st.columns(2), sides.items(), strict=True)):
        with column:
            name = bound.select(label, names, usual if usual in names else None, key=f"eigenvalues-{side + 1}")
            log = logs[name]
            numbers = pd.DataFrame(log.eigenvalues, columns=Spread._fields).assign(model=name)
            description = f"{name}: each head's eigenvalue on the three lines of a swap"
            show_chart(eigenvalue_chart(log), f"lab-eigenvalues-{side + 1}", description, numbers)
    st.caption("Marks are medians over validation problems; bars run from the 5th to the 95th percentile.")


def setup_panel() -> None:
    st.subheader("The six architectures", anchor=False)
    st.markdown("\n".join(f"- `{name}`: {description}" for name, description in ARCHITECTURES.items()))
    st.subheader("How this differs from the paper", anchor=False)
    st.table(pd.DataFrame(LAB_DIFFERENCES, columns=["What", "Here", "Reported by Ai2"]).set_index("What"))
    st.caption(CITATION)
