"""One screen for poking a model: a problem, its prompt, the answers to it, and the curve that it lies on."""

import streamlit as st

from statebench_core.poking.board import Board
from statebench_core.ui.build.answers import answers_panel, verdicts_row
from statebench_core.ui.build.asking import asking_panel
from statebench_core.ui.build.details import details_panel
from statebench_core.ui.build.problem import chosen_prompt
from statebench_core.ui.shell.page import explained, page
from statebench_core.ui.shell.workspace import workspace

with page("Build", "Move a control, see what real models answered, and ask your own."), st.container(gap="xsmall"):
    controls = st.container(horizontal=True, vertical_alignment="bottom", key="problem-row")
    left, right = st.columns([2, 3])
    prompt, opened = chosen_prompt(controls, left)
    board = Board(prompt, workspace().results, opened)
    with right, st.container(gap="xxsmall"):
        answers_panel(board)
    with explained():
        asking_panel(board)
    verdicts_row(board)
    details_panel(board)
