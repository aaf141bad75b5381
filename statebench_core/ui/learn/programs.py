"""The steps that show programs: in all four tiers, and a line at a time."""

from dataclasses import replace

import streamlit as st

from statebench_core.problems.problem import make_problem
from statebench_core.teaching import lessons, remarks
from statebench_core.ui.controls.stepper import stepper_panel
from statebench_core.ui.learn.parts import example_control, formally, lesson_format, show_remarks, tier_control
from statebench_core.ui.shell.display import show
from statebench_core.views.ai2_findings import CITATION
from statebench_core.views.html.lessons import four_tiers


def one_trace() -> None:
    st.subheader("One story, told with four kinds of update", anchor=False)
    st.markdown(
        "A program changes a few variables, and the question is what they hold at the end. These four programs write to"
        " the same variables in the same order. Only the kind of update differs. Each kind is called a **tier**, and"
        " each asks more of the reader."
    )
    with st.container(horizontal=True):
        seed, format = example_control(), lesson_format()
    spec = lessons.teaching_spec(seed)
    show(four_tiers(spec, format))
    general, solvable = (make_problem(replace(spec, tier=tier)).trace for tier in ("general", "solvable"))
    show_remarks(
        f"The first {general.opening} lines give each variable a starting value. After that, a line is marked where it"
        " differs from the program before. The last three programs end in the same state.",
        remarks.reset_remark(general, format),
        f"In solvable: {remarks.wrapping_remark(solvable, format)}",
        f"In general: {remarks.scratch_remark(general, format)}",
    )
    formally(
        "The general program is drawn first: swaps through the spare variable, and a few resets. The others rewrite it"
        " line by line. With $q$ values, where a copy changes its target from $u$ to $v$, solvable adds"
        " $(v-u) \\bmod q$ and aperiodic writes $v$, so all three pass through the same states. R-trivial restates the"
        " target's first value. The tiers are named after kinds of algebra, which step 4 explains.\n\nThey come from"
        " the paper in which Ai2 introduced StateBench. It calls the last two *soluble* and *general finite*."
        f"\n\nSource: {CITATION}"
    )


def step_through() -> None:
    st.subheader("Watch the values travel", anchor=False)
    st.markdown(
        "Each strand is a variable, and a copied value keeps its colour. Step through the program. Then pick a"
        " variable, and the lines that its final value depends on light up."
    )
    with st.container(horizontal=True):
        tier, seed = tier_control("stepper_tier"), example_control()
        format = lesson_format()
    trace = make_problem(replace(lessons.teaching_spec(seed), tier=tier)).trace
    stepper_panel(trace, format, "lesson", start=trace.opening)
    show_remarks(remarks.scratch_remark(trace, format), remarks.wrapping_remark(trace, format))
    formally(
        "The lit lines are the value's data flow. Its **dependency length** counts the copies and sums among them: a"
        " constant starts it at 0, and each copy or sum adds 1. It is always 0 in the first two tiers. In the others it"
        " grows with the program, until a reset starts it again."
    )
