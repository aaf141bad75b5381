"""The step that has the reader solve a problem, name a tier and print a worksheet."""

import re
from dataclasses import replace

import streamlit as st

from statebench_core.formats.loading import load_format
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.problem import make_problem
from statebench_core.problems.tiers import TIERS
from statebench_core.store.condition import short_name
from statebench_core.studies.slips.rates import log_of
from statebench_core.teaching import lessons, remarks
from statebench_core.teaching.feedback import feedback
from statebench_core.teaching.logged import exercises
from statebench_core.ui.learn.parts import ANSWERS, CHECKED, GUESS, example_control, tier_control
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, plain, show
from statebench_core.views.html.logs import log_table
from statebench_core.views.html.problem import numbered_lines
from statebench_core.views.html.stepper import stepper
from statebench_core.views.html.worksheet import worksheet

_NO_GUESS = "not sure"
_LAST_QUIZ = 9_999


def try_it() -> None:
    st.subheader("Now you are the model", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        tier, seed = tier_control("exercise_tier", resets=(*ANSWERS, CHECKED)), example_control()
        if st.button("Printable worksheet with its key", icon=":material/print:"):
            _offer_worksheet(seed)
    left, right = st.columns(2, border=True)
    with left:
        _solve(tier, seed)
    with right:
        _name_the_tier(seed)
    with st.container(border=True):
        _find_the_slip()


def _find_the_slip() -> None:
    st.markdown("**Where did a real model first slip?** It wrote down the value that each line gives.")
    logs, (picture, controls) = exercises(), st.columns([2, 1])
    with controls:
        trial = logs[bound.number("Log", 1, len(logs), 1, key="log", resets=("slip_line",)) - 1]
        first = log_of(trial).slips[0]
        guess = bound.number("The first wrong line", 1, log_of(trial).statements, None, key="slip_line")
        if is_right := guess == (first.line or 0) + 1:
            st.success(plain(f"Yes. {first.sentence}"))
        elif guess:
            st.warning(
                "No, that line is right. Look further down."
                if guess <= (first.line or 0)
                else "No, it goes wrong before that."
            )
        st.caption(plain(f"Recorded from {short_name(trial.model)}."))
    with picture:
        show(log_table(trial, log_of(trial).checked, marked=is_right))


# A download button on the page itself would be clicked before a number that was just typed had reached the server.
@st.dialog("Printable worksheet")
def _offer_worksheet(seed: int) -> None:
    st.markdown("Four programs, one of each tier. The answer key is on a page of its own.")
    name = f"worksheet-{seed}.html"
    st.download_button(f"Save sheet {seed}", worksheet(seed), name, "text/html", on_click="ignore", type="primary")


def _solve(tier: str, seed: int) -> None:
    format = load_format("python")
    problem = make_problem(replace(lessons.teaching_spec(seed, first_index=50), tier=tier))
    st.markdown("**What does each variable hold at the end?**")
    program, names = st.empty(), format.names(problem.variables)
    st.caption(plain(remarks.wrapping_remark(problem.trace, format)))
    given = []
    for column, name, key in zip(st.columns(len(names)), names, ANSWERS, strict=True):
        with column:
            # A number box would keep a value that it refuses from the server, beside the verdict on the one before.
            given.append(bound.text(name, key=key, resets=(CHECKED,), max_chars=9).strip())
    if st.button("Check my answer", type="primary"):
        address().go({CHECKED: "true"})
        # The program above the feedback grows into a braid, which would push it out of sight.
        st.session_state.scroll_to = "feedback", "nearest"
    view = numbered_lines(statement_lines(problem.trace, format))
    if address().get(CHECKED):
        if all(re.fullmatch("-?[0-9]{1,9}", value) for value in given):
            result = feedback(problem, format, tuple(map(int, given)))
            box = st.container(key="feedback")
            (box.success if result.correct else box.warning)(plain(result.message))
            if result.line is not None:
                view = stepper(problem.trace, format, result.line + 1, result.register)
        else:
            hint("Give a whole number for every variable.")
    with program:
        show(view)


def _name_the_tier(seed: int) -> None:
    format = load_format("python")
    st.markdown("**Which tier is this program?**")
    program = st.empty()
    guess = bound.segments("Your guess", [*TIERS, _NO_GUESS], _NO_GUESS, key=GUESS)
    verdict = st.empty()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        number = bound.number("Program", 1, _LAST_QUIZ, 1, key="quiz", resets=(GUESS,), width=150)
        st.button("Another program", on_click=address().go, args=({"quiz": number % _LAST_QUIZ + 1, GUESS: None},))
    trace = lessons.quiz_problem(seed, number - 1).trace
    with program:
        show(numbered_lines(statement_lines(trace, format)))
    if guess != _NO_GUESS:
        tier, reason = lessons.tier_reason(trace, format)
        say, word = (verdict.success, "Yes") if guess == tier else (verdict.warning, "No")
        say(plain(f"{word}, it is {tier}. {reason}"))
