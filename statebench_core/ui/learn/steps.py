"""The first five steps of the Learn page. Each has one idea, something to poke, and the formal version folded away."""

from dataclasses import replace

import streamlit as st

from statebench_core.models.baselines import BASELINES, LADDER
from statebench_core.problems.algebra import (
    ALGEBRA_VARIABLES,
    MAX_ALGEBRA_VALUES,
    spell_word,
    transition_monoid,
)
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_SEED
from statebench_core.problems.tiers import TIER_RULES, TIERS
from statebench_core.teaching import lessons, remarks
from statebench_core.ui.controls.problem import format_control
from statebench_core.ui.controls.stepper import stepper_panel
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import plain, show, show_chart
from statebench_core.views.ai2_findings import CITATION
from statebench_core.views.charts.lessons import delta_rule_chart, ladder_chart, reading_chart
from statebench_core.views.html.lessons import four_tiers, monoid_verdicts
from statebench_core.views.html.markup import table, tag


def seed_control(label: str = "Example") -> int:
    return int(bound.number(label, 0, MAX_SEED, 0, key="example", width=150))


def tier_control(key: str, default: str = "general") -> str:
    return bound.segments("Tier", TIERS, default, key=key)


def _formally(text: str) -> None:
    with st.expander("The formal version"):
        st.markdown(text)


def show_remarks(*sentences: str) -> None:
    st.markdown("\n".join(f"- {plain(sentence)}" for sentence in sentences if sentence))


def one_trace() -> None:
    st.subheader("One story, told with four kinds of update", anchor=False)
    st.markdown(
        "A program changes a few variables, and the question is what they hold at the end. These four programs write to"
        " the same variables in the same order. Only the kind of update differs. Each kind is called a **tier**, and"
        " each asks more of the reader."
    )
    with st.container(horizontal=True):
        seed, format = seed_control(), format_control(default="python", width=220, key="lesson_format")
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
    _formally(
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
        tier, seed = tier_control("stepper_tier"), seed_control()
        format = format_control(default="python", width=220, key="lesson_format")
    trace = make_problem(replace(lessons.teaching_spec(seed), tier=tier)).trace
    stepper_panel(trace, format, "lesson", start=trace.opening)
    show_remarks(remarks.scratch_remark(trace, format), remarks.wrapping_remark(trace, format))
    _formally(
        "The lit lines are the value's data flow. Its **dependency length** counts the copies and sums among them: a"
        " constant starts it at 0, and each copy or sum adds 1. It is always 0 in the first two tiers. In the others it"
        " grows with the program, until a reset starts it again."
    )


def ladder() -> None:
    st.subheader("Each tier defeats one more strategy", anchor=False)
    st.markdown(
        f"Four algorithms, not language models, have just been run on {lessons.LADDER_PROBLEMS} problems of each tier."
        " Each remembers a little more than the one before."
    )
    with st.container(horizontal=True, gap="large"):
        length, seed = st.select_slider("Length", [8, 16, 32, 64, 128, 256], 128, width=360), seed_control()
    left, right = st.columns([3, 2], vertical_alignment="center")
    with left:
        cells = lessons.ladder(length, seed)
        show_chart(ladder_chart(cells), "ladder", "Problems solved by each algorithm in each tier", cells)
    with right:
        show(
            table(
                ["Algorithm", "What it does"],
                [(tag("b", name.replace("-", "\u2011")), BASELINES[name]) for name in LADDER],
            )
        )
    needed = lessons.reading_needed(length, seed)
    st.markdown(
        "**How much must be read?** The solid bars are the lines that settle the final state of one such problem."
        f" {remarks.reading_remark(needed)}"
    )
    show_chart(reading_chart(needed), "reading", "The lines that each tier forces one to read")
    _formally(
        "An aperiodic language can need a look arbitrarily far back, to a variable's last write. This benchmark shares"
        " its swaps evenly among the variables, so once a program has had a few swaps for each, that write is recent."
        " In the general tier only some lines carry a surviving value, but finding which means following every swap."
    )


def algebra() -> None:
    st.subheader("Count what programs can do", anchor=False)
    st.markdown(
        "Many different programs have the same **effect**. List every effect that a tier's updates can add up to, and"
        " you have its *monoid*. Three questions about that list tell the tiers apart. The answers are computed as you"
        " change the sizes."
    )
    with st.container(horizontal=True, gap="large"):
        tier = tier_control("algebra_tier", TIERS[0])
        fewest, most = ALGEBRA_VARIABLES[tier]
        variables = st.slider(
            "Variables",
            fewest,
            most,
            5 if tier == "general" else fewest,
            width=220,
            key=f"algebra_variables_{most}",
        )
        values = 2 if tier == "general" else st.slider("Values", 2, MAX_ALGEBRA_VALUES, 3, width=220)
    monoid = transition_monoid(tier, variables, values)
    st.markdown(f"{TIER_RULES[tier]} {remarks.monoid_remark(monoid)}")
    if tier == "general":
        st.markdown("Compare five variables with four, where swaps are not yet at their full difficulty.")
    show(monoid_verdicts(monoid))
    st.markdown(
        "A **group** is a set of effects that can all be undone, such as the ways to rearrange some variables. To"
        " **take a group apart**, do two of its effects and then undo them, the first one first. If their order does"
        " not matter, nothing is left. Keep whatever such leftovers can add up to, and repeat on that. The numbers"
        " between the arrows count the effects that remain after each round. If they get down to 1, the group is"
        " built from counters that wrap around. If they stop falling, it is not."
    )
    with st.expander(f"A shortest program for each of the {monoid.size} effects"):
        show(tag("pre", "\n".join(map(spell_word, monoid.words))))
    _formally(
        "The operations generate a **transition monoid** $M$ under composition. $M$ is **R-trivial** if $xM = yM$"
        " implies $x = y$; **aperiodic** if $x^n = x^{n+1}$ for some $n$ and every $x$; and **solvable** if each of its"
        " groups has a derived series that ends in the trivial group. Each class contains the one before. By Krohn and"
        " Rhodes, aperiodic machines are cascades of flip-flops, and solvable ones of flip-flops and cyclic counters."
        " Swaps of $m$ variables give $S_m$, which is solvable only up to $m = 4$.\n\nThe algebra describes a tier's"
        " rules, not one program. R-trivial's rule is that the first write wins, so each variable has one more state,"
        " *unset*. For general, only the swaps are shown."
    )


def architecture() -> None:
    st.subheader("One number decides whether a memory can swap", anchor=False)
    st.markdown(
        "Some language models, such as Gated DeltaNet, read a line at a time into a memory of fixed size. They update"
        " it by the **delta rule**: each step multiplies one part of the memory by a number, the **eigenvalue**, which"
        " is 1 minus the step size.\n\nThe first chart asks such a memory to swap two values, again and again. The"
        " second asks it for **parity**: whether the number of events so far is even (+1) or odd (−1). Drag the step"
        " size past 1, and on to 2."
    )
    step_size = st.slider("Step size β", 0.0, 2.0, 0.5, 0.1, format="%.1f", width=520)
    st.markdown(
        f"##### Eigenvalue {1 - step_size:+.1f}. {lessons.delta_rule_verdict(round(step_size, 1))}",
        anchors=False,
    )
    left, right = st.columns(2)
    with left:
        show_chart(
            delta_rule_chart(lessons.delta_rule_memory(step_size), "Swap instructions"),
            "swap",
            "Two stored values under repeated swaps",
        )
    with right:
        show_chart(
            delta_rule_chart(lessons.delta_rule_parity(step_size), "Events counted (even +1, odd −1)"),
            "parity",
            "A sign that should track parity",
        )
    st.caption(
        "Rings mark what a perfect memory would hold. This is exact arithmetic, not a trained model; the Lab page"
        " trains real ones."
    )
    st.markdown(
        "**What Ai2's paper on StateBench proves.** With numbers rounded to a fixed size, Gated DeltaNet with"
        " eigenvalues from 0 to 1 can express every aperiodic problem. It can even track parity, by a trick that leans"
        " on that rounding, which the exact arithmetic above does not have.\n\n**What it leaves open.** Exactly how far"
        " up the four tiers that architecture can go.\n\n**What"
        " the benchmark leaves out.** Its set of variables is fixed. No new entity ever turns up halfway through."
    )
    _formally(
        "The state is updated as $S \\leftarrow (I - \\beta k k^\\top) S + \\beta k v^\\top$ with $\\lVert k \\rVert ="
        " 1$. The transition has eigenvalue $1 - \\beta$ along $k$ and 1 elsewhere. With $k = (e_a -"
        " e_b)/\\sqrt{2}$, $v = 0$ and $\\beta = 2$ it is the reflection that exchanges slots $a$ and"
        f" $b$.\n\nSource: {CITATION}"
    )
