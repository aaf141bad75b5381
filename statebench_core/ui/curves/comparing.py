"""The Compare view: two models, or the values of any one setting, on the same problems."""

import pandas as pd
import streamlit as st

from statebench_core.analysis.curves import Layout, curve_points, placed, pooling_note
from statebench_core.analysis.paired.comparison import compare_models, shared_questions
from statebench_core.analysis.paired.contrast import contrast, what_varies
from statebench_core.analysis.results import stable_ids
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import hint, plain, show_chart, show_counts, show_sentences
from statebench_core.views.charts.curves import curve_chart
from statebench_core.views.charts.gaps import DESCRIPTION, comparison_chart, contrast_chart

_MODELS = "models"


def compare_panel(frame: pd.DataFrame, layout: Layout) -> None:
    options = ([_MODELS] if frame["setup"].nunique() > 1 else []) + what_varies(frame)
    if not options:
        return hint("These trials are all of one model and setting. In the sidebar, choose trials with two or more.")
    by = bound.select("Compare by", {name: name.replace("_", " ") for name in options}, key="by", width=240)
    if by == _MODELS:
        return _two_models(frame, layout)
    found = contrast(frame, by)
    show_sentences(found.sentence)
    description = f"The gap between values of {by}, on the same problems"
    table = found.table_to_save
    return show_chart(contrast_chart(found), "contrast", description, table, trials=frame, finding=found.sentence)


def _two_models(frame: pd.DataFrame, layout: Layout) -> None:
    shared, labels = shared_questions(frame), stable_ids(frame, "setup")
    ids = {label: key for key, label in labels.items()}
    left, right = st.columns(2)
    with left:
        usual = ids[str(shared.max().idxmax())]
        first = labels[bound.select("First model", labels, usual, key="first", pin=True, resets=("second",))]
    with right:
        others = {key: label for key, label in labels.items() if label != first}
        usual = ids[str(shared[first].drop(first).idxmax())]
        second = labels[bound.select("Second model", others, usual, key="second", pin=True)]
    both = frame[frame["setup"].isin([first, second])]
    pair = compare_models(both, first, second)
    conditions = both["family"].unique()
    pooled = f"The test pools these conditions: {'; '.join(conditions)}." if len(conditions) > 1 else ""
    show_sentences(pair.widest.headline)
    show_chart(comparison_chart(pair), "gap", DESCRIPTION, pair.table, trials=both, finding=pair.sentence)
    st.caption(plain(f"{pair.widest.detail} {pair.widest.shortfall} {pooled}"))
    by_model = Layout(layout.x, "model", "tier", "exact")
    trials = placed(both, by_model)
    points = curve_points(trials, by_model)
    show_chart(
        curve_chart(points, by_model),
        "two-models",
        "Accuracy of the two models, by tier",
        points,
        trials=trials,
    )
    return show_counts(
        both, points, f"The chart shows all of each model's trials, paired or not. {pooling_note(trials)}"
    )
