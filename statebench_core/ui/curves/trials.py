"""A list of trials, and one of them opened."""

import pandas as pd
import streamlit as st

from statebench_core.store.run import RECORDED
from statebench_core.ui.build.trials import build_view
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import percent_columns, plain, show
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.ui.shell.workspace import workspace
from statebench_core.views.html.trial import trial_view

LISTED_TRIALS = 2_000
_COLUMNS = [
    "outcome",
    "setup",
    "tier",
    "format",
    "variables",
    "length",
    "variable_accuracy",
    "tokens",
    "origin",
    "problem_id",
]


def trial_names(trials: pd.DataFrame) -> "pd.Series[str]":
    """What an address calls them. The user may have repeated a recorded trial, and both may be in view."""
    return trials["trial_id"].mask(trials["origin"] == RECORDED, f"{RECORDED}-" + trials["trial_id"])


def trial_list(trials: pd.DataFrame, key: str, where: str = "") -> None:
    listed = trials.head(LISTED_TRIALS)
    rest = f", the first {LISTED_TRIALS:,} listed" if len(trials) > LISTED_TRIALS else ""
    st.subheader(plain(f"{len(trials):,} trials {where}".strip() + rest), anchor=False)
    table = listed[_COLUMNS].rename(
        columns={"setup": "model", "variable_accuracy": "variables right", "problem_id": "problem"}
    )
    ids = trial_names(trials).tolist()
    columns = percent_columns("variables right")
    opened = bound.row(table, ids, f"{key}-trials", key="trial", label="the trial", height=250, column_config=columns)
    if opened is None:
        st.caption("The first is open below. Tick another row to open that one.")
    row = trials.iloc[ids.index(opened) if opened else 0]
    trial = workspace().results.trial(row["trial_id"], row["origin"])
    link(
        "Build", "Open it on Build, to edit it, ask again or shrink it", **build_view(trial, row["origin"] == RECORDED)
    )
    show(trial_view(trial, in_the_apps_words))
