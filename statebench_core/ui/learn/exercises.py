"""The Learn page's last step: solve a problem, name a tier, print a worksheet."""

from dataclasses import replace

import streamlit as st

from statebench_core.formats.loading import load_format
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.problem import make_problem
from statebench_core.problems.tiers import TIERS
from statebench_core.teaching import lessons
from statebench_core.teaching.feedback import feedback
from statebench_core.ui.learn.steps import seed_control, tier_control
from statebench_core.ui.shell.display import hint, plain, show
from statebench_core.views.html.problem import numbered_lines
from statebench_core.views.html.stepper import stepper
from statebench_core.views.html.worksheet import worksheet


def try_it() -> None:
    st.subheader("Now you are the model", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        tier, seed = tier_control("exercise_tier"), seed_control("Seed")
        st.download_button(
            "Printable worksheet with its key",
            lambda: worksheet(seed),
            f"worksheet-{seed}.html",
            "text/html",
            on_click="ignore",
            icon=":material/print:",
        )
    left, right = st.columns(2, border=True)
    with left:
        _solve(tier, seed)
    with right:
        _name_the_tier(seed)


def _solve(tier: str, seed: int) -> None:
    format = load_format("python")
    problem = make_problem(replace(lessons.teaching_spec(seed, first_index=50), tier=tier))
    lines = statement_lines(problem.trace, format)
    st.markdown("**What does each variable hold at the end?**")
    program = st.empty()
    with st.form(f"solve-{tier}-{seed}", border=False):
        names = format.names(problem.variables)
        given = [
            column.number_input(name, 0, 9, None, key=f"answer-{tier}-{seed}-{name}")
            for column, name in zip(st.columns(len(names)), names, strict=True)
        ]
        submitted = st.form_submit_button("Check my answer", type="primary")
    view = numbered_lines(lines, [""] * len(lines))
    if submitted and None in given:
        hint("Give a value for every variable.")
    elif None not in given:
        result = feedback(problem, format, tuple(value or 0 for value in given))
        (st.success if result.correct else st.warning)(plain(result.message))
        if result.line is not None:
            view = stepper(problem.trace, format, result.line + 1, result.register)
    with program:
        show(view)


def _name_the_tier(seed: int) -> None:
    format = load_format("python")
    number = st.session_state.setdefault("quiz_number", 0)
    trace = lessons.quiz_problem(seed, number).trace
    lines = statement_lines(trace, format)
    st.markdown("**Which tier is this program?**")
    show(numbered_lines(lines, [""] * len(lines)))
    if guess := st.pills("Your guess", TIERS, key=f"guess-{seed}-{number}"):
        tier, reason = lessons.tier_reason(trace, format)
        (st.success if guess == tier else st.warning)(
            plain(f"{'Yes' if guess == tier else 'No'}, it is {tier}. {reason}")
        )
    st.button("Another program", on_click=lambda: st.session_state.update(quiz_number=number + 1))
