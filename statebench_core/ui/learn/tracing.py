"""Two exercises on Ai2's own programs: solve one, and find where a model's log of one goes wrong."""

import re

import streamlit as st

from statebench_core.formats.loading import load_format
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.problem import make_problem
from statebench_core.store.condition import short_name
from statebench_core.studies.slips.rates import log_of
from statebench_core.teaching import lessons, logged, remarks
from statebench_core.teaching.feedback import feedback
from statebench_core.ui.learn.parts import example_control, game_control, show_feedback
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, plain, show
from statebench_core.views.html.lessons import log_in_halves
from statebench_core.views.html.problem import numbered_lines
from statebench_core.views.html.stepper import stepper

_ANSWERS, _CHECKED = ("answer_1", "answer_2", "answer_3", "answer_4"), "checked"


def solve() -> None:
    format = load_format("python")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Solve a problem from the benchmark", anchor=False)
        tier = game_control("solve_game", "general", resets=(*_ANSWERS, _CHECKED))
    program, task = st.columns(2, gap="medium")
    with task:
        words = st.container()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            boxes = st.container(horizontal=True, width="content")
            seed = example_control("example", resets=(*_ANSWERS, _CHECKED))
        problem = make_problem(lessons.teaching_spec(seed, length=7, first_index=50).in_tier(tier))
        trace = problem.trace
        words.markdown(
            "StateBench is a set of such programs, made by the research institute Ai2."
            f" {plain(remarks.scratch_remark(trace, format))} {plain(remarks.wrapping_remark(trace, format))}"
            "\n\n**What does each variable hold at the end?**"
        )
        with boxes:
            # A number box would keep a value that it refuses from the server, beside the verdict on the one before.
            given = [
                bound.text(name, key=key, resets=(_CHECKED,), max_chars=9, width=70).strip()
                for name, key in zip(format.names(problem.variables), _ANSWERS, strict=True)
            ]
        if st.button("Check my answer", type="primary"):
            address().go({_CHECKED: "true"})
            # On a phone the program above the feedback grows into a braid, which would push it out of sight.
            st.session_state.scroll_to = "feedback", "nearest"
        view = numbered_lines(statement_lines(trace, format))
        if address().get(_CHECKED):
            if all(re.fullmatch("-?[0-9]{1,9}", value) for value in given):
                result = feedback(problem, format, tuple(map(int, given)))
                show_feedback(result)
                view = stepper(trace, format, len(trace) if result.line is None else result.line + 1, result.register)
                st.caption("In the picture each strand is a variable, and a copied number keeps its colour.")
            else:
                hint("Give a whole number for every variable.")
    with program:
        show(view)


def find_the_slip() -> None:
    st.subheader("Where did a real model first go wrong?", anchor=False)
    logs = logged.exercises()
    task, picture = st.columns([1, 2], gap="medium")
    with task:
        words = st.container()
        with st.container(horizontal=True):
            trial = logs[bound.number("Log", 1, len(logs), 1, key="log", resets=("slip_line",), width=140) - 1]
            guess = bound.number("The first wrong line", 1, log_of(trial).statements, None, key="slip_line", width=170)
        words.markdown(
            f"{plain(short_name(trial.model))} was asked to keep a **log**: to write down the number that each line"
            " gives. `TMP` is a spare variable, followed like any other. **Find the first wrong line.**"
        )
        verdict = logged.slip_feedback(trial, guess) if guess else None
        if verdict:
            show_feedback(verdict)
        st.caption(logged.log_remark(trial))
    with picture:
        show(log_in_halves(trial, marked=bool(verdict and verdict.correct)))
