"""What the models answered to Build's problem, and the curves that it lies on."""

from typing import Any

import streamlit as st

from statebench_core.poking.board import RECORDED_PROBLEMS, Board
from statebench_core.teaching.grid import HOW_THEY_WERE_ASKED, grid_models
from statebench_core.ui.build.trials import PROBLEM_KEYS, build_view
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import picking, plain, show
from statebench_core.views.charts.board import DESCRIPTION, PICK, board_chart
from statebench_core.views.html.board import answers_table, describe_point

_VERDICT_ICONS = {"correct": ":material/check:", "wrong": ":material/close:"}


def _go_to_length(selection: Any) -> None:
    if picked := [point["length"] for point in selection.get(PICK) or [] if "length" in point]:
        address().go({"length": int(picked[0]), "trial": None})


def _another_problem_button(board: Board) -> None:
    if (spec := board.prompt.problem.spec) and not spec.source_id:
        is_recorded = any(answer.is_recorded for answer in board.answers)
        view = {"index": (spec.index + 1) % RECORDED_PROBLEMS if is_recorded else spec.index + 1, "trial": None}
        st.button("Another problem", icon=":material/casino:", type="tertiary", on_click=address().go, args=(view,))


def answers_panel(board: Board) -> None:
    show(answers_table(board))
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        if nearest := board.nearest_recorded:
            st.caption("No model was recorded on this problem.", width="content")
            view = dict.fromkeys([*PROBLEM_KEYS, "trial"]) | nearest._asdict() | {"simple": "true", "index": 0}
            label = f"Go to the nearest: {describe_point(nearest)}"
            st.button(label, icon=":material/near_me:", type="tertiary", on_click=address().go, args=(view,))
        elif board.prompt.problem.is_typed:
            st.caption("A program of your own has no recorded answers, and lies on no curve. Ask a model below.")
        else:
            st.caption(HOW_THEY_WERE_ASKED, width="stretch")
        if not nearest:
            _another_problem_button(board)
    if len(board.points):
        chart = board_chart(board.points, board.prompt.problem.length, grid_models())
        st.vega_lite_chart(spec=chart, width="stretch", alt=DESCRIPTION, **picking("board", _go_to_length))


def verdicts_row(board: Board) -> None:
    """A button for each format that the user's model met this problem in."""
    with st.container(horizontal=True, gap="xxsmall", key="verdicts"):
        for answer in board.by_format:
            trial = answer.trial
            st.button(
                plain(
                    trial.format.name if trial.outcome in _VERDICT_ICONS else f"{trial.format.name}: {trial.outcome}"
                ),
                f"verdict-{trial.outcome}-{trial.trial_id}",
                f"{trial.outcome.capitalize()}. Open this reply.",
                address().go,
                (build_view(trial) | {"detail": None},),
                icon=_VERDICT_ICONS.get(trial.outcome, ":material/question_mark:"),
                size="small",
            )
