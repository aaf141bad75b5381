"""A list of trials, one of them opened, and the search for where its model lost track."""

from dataclasses import replace
from typing import Any

import orjson
import pandas as pd
import streamlit as st

from statebench_core.runs.runner import Job
from statebench_core.store.trial import RECORDED, Trial
from statebench_core.studies.locating import MAX_PREFIXES, locate, prefixes
from statebench_core.ui.controls.model import access_controls
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import percent_columns, plain, show, show_table
from statebench_core.ui.shell.jobs import Order, run_panel
from statebench_core.ui.shell.progress import show_standing
from statebench_core.ui.shell.workspace import workspace
from statebench_core.views.html.trial import trial_view

LISTED_TRIALS = 2_000
_RECORDED = "recorded-"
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


def trial_list(trials: pd.DataFrame, key: str, where: str = "") -> None:
    listed = trials.head(LISTED_TRIALS)
    rest = f", the first {LISTED_TRIALS:,} listed" if len(trials) > LISTED_TRIALS else ""
    st.subheader(plain(f"{len(trials):,} trials {where}".strip() + rest), anchor=False)
    table = listed[_COLUMNS].rename(
        columns={"setup": "model", "variable_accuracy": "variables right", "problem_id": "problem"}
    )
    # The user may have repeated a recorded trial, and both may be listed.
    ids = trials["trial_id"].mask(trials["origin"] == RECORDED, _RECORDED + trials["trial_id"]).tolist()
    columns = percent_columns("variables right")
    opened = bound.row(table, ids, f"{key}-trials", key="trial", label="the trial", height=250, column_config=columns)
    if opened is None:
        st.caption("The first is open below. Tick another row to open that one.")
    row = trials.iloc[ids.index(opened) if opened else 0]
    trial = workspace().results.trial(row["trial_id"], row["origin"])
    show(trial_view(trial))
    # A conversation shows where it drifted without further calls.
    if not trial.options and trial.outcome == "wrong" and trial.protocol.turns == 1:
        _locate_panel(trial)


def _same_model(trial: Trial) -> Order:
    """The address and key are this tab's, never the trial's, which may have come from somebody else's file."""
    order = access_controls(trial.model, "generate")
    settings = orjson.loads(trial.settings)
    recorded: dict[str, Any] = {
        name: settings[name] for name in ("effort", "max_output_tokens", "chat") if name in settings
    }
    recorded["revision"] = trial.condition.setup.revision
    name = f"Prefixes of trial {trial.trial_id[:8]}"
    return Order(order.model, replace(order.settings, **recorded, **vars(trial.condition.setup.protocol), name=name))


def _locate_panel(trial: Trial) -> None:
    help = f"Asks the same model about up to {MAX_PREFIXES} shorter prefixes of this program."

    def draw(jobs: list[Job]) -> None:
        [job] = jobs
        show_standing(job)
        if job.run and job.done and not job.active:
            sentence, table = locate(workspace().store.trials(job.run.run_id))
            st.markdown(f"**{plain(sentence)}**")
            show_table(table, "prefixes")

    label, orders = "Locate where it loses track", [_same_model(trial)]
    run_panel(
        "locate",
        label,
        orders,
        lambda: prefixes(trial.prompt()),
        draw,
        inputs=trial.trial_id,
        can_check=False,
        help=help,
    )
