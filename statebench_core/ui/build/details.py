"""What lies one click under Build's screen."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import MODES
from statebench_core.formats.asking.protocol import PLAIN_PROMPT
from statebench_core.poking.board import Board
from statebench_core.poking.pokes import history
from statebench_core.ui.build.trials import build_view
from statebench_core.ui.controls.model import MODE_HELP
from statebench_core.ui.controls.stepper import stepper_panel
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, show
from statebench_core.ui.shell.page import sections
from statebench_core.ui.shell.saving import save_button
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.ui.shell.workspace import workspace
from statebench_core.ui.why.maps import trial_map_panel
from statebench_core.views.html.board import history_rows
from statebench_core.views.html.problem import distractors_table, metric_facts, options_table, prompt_block
from statebench_core.views.html.trial import answer_card

_NO_OPTIONS = "This problem has no five answers to choose among, so a model must write its own."


def _reply(board: Board) -> None:
    if not board.answers:
        return hint("Nobody has answered this problem yet. Ask a model above.")
    trial = board.answers[0].trial
    return show(answer_card(trial, trial.protocol != PLAIN_PROMPT, in_the_apps_words))


def _distractors(board: Board) -> None:
    show(options_table(board.prompt))
    if not board.prompt.choices:
        return hint(_NO_OPTIONS)
    st.caption("When a model is asked to choose, it sees the right answer among four wrong ones, the distractors.")
    return show(distractors_table(board.prompt))


def _as_sent(board: Board) -> None:
    prompt = board.prompt
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Way of asking", help=MODE_HELP, width="content")
        mode = bound.segments("Way of asking", list(MODES), key="preview", label_visibility="collapsed")
        if MODES[mode].has_options and not prompt.choices:
            raise WorkbenchError(_NO_OPTIONS)
        save_button("Whole prompt", lambda: prompt.text(mode), "prompt.txt", "text/plain")
    st.caption(MODES[mode].description)
    show(metric_facts(prompt, mode), prompt_block(prompt, mode))


def _steps(board: Board) -> None:
    stepper_panel(board.prompt.problem.trace, board.prompt.format, "build")


def _beliefs(board: Board) -> None:
    own = [answer.trial for answer in board.answers if answer.trial.protocol.turns == 1]
    if not own:
        return hint("Ask a model first. This then shows the line at which it loses track.")
    return trial_map_panel("build-map", own[:1])


def _history(board: Board) -> None:
    if not (pokes := history(workspace().store)):
        return hint("Whatever you ask on this page is kept here, also after a restart.")

    def bring_back(position: int | None) -> None:
        if position is not None:
            address().go(build_view(pokes[position]))
            st.session_state.scroll_to_top = True

    opened = [place for place, trial in enumerate(pokes) if trial.trial_id == address().get("trial")]
    st.caption("Tick a row to bring it back.")
    return bound.ticked_table(pd.DataFrame(history_rows(pokes)), "pokes", opened, bring_back, height=320)


_DETAILS: dict[str, Callable[[Board], None]] = {
    "The reply": _reply,
    "Distractors": _distractors,
    "Whole prompt and metrics": _as_sent,
    "Step through": _steps,
    "Where it loses track": _beliefs,
    "History": _history,
}


def details_panel(board: Board) -> None:
    _DETAILS[sections(*_DETAILS, key="detail")](board)
