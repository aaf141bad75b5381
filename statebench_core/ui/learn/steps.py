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
from statebench_core.teaching import lessons
from statebench_core.ui.controls.problem import format_control
from statebench_core.ui.controls.stepper import stepper_panel
from statebench_core.ui.shell.display import show, show_chart
from statebench_core.ui.shell.remembering import kept, shared
from statebench_core.views.ai2_findings import CITATION
from statebench_core.views.charts.lessons import delta_rule_chart, ladder_chart, reading_chart
from statebench_core.views.html.lessons import four_tiers, monoid_verdicts
from statebench_core.views.html.markup import note, table, tag


def seed_control(label: str = "Example") -> int:
    return int(st.number_input(label, 0, MAX_SEED, 0, width=150, **shared("example")))


def tier_control(key: str, default: str = "general") -> str:
    return str(st.segmented_control("Tier", TIERS, default=default, required=True, **kept(key)))


def _formally(text: str) -> None:
    with st.expander("The formal version"):
        st.markdown(text)


def one_trace() -> None:
    st.subheader("One story, told with four kinds of update", anchor=False)
    st.markdown(
        "A program changes a few variables, and the question is what they hold at the end. These four programs write to"
        " the same variables in the same order. Only the **kind** of update differs, and each kind asks more of the"
        " reader."
    )
    with st.container(horizontal=True):
        seed, format = seed_control(), format_control(default="python", width=220, **kept("lesson_format"))
    show(
        four_tiers(lessons.teaching_spec(seed), format),
        note("A line is marked where it differs from the program to its left. The last three end in the same state."),
    )
    _formally(
        "The general program is drawn first: swaps through a scratch register, and a few resets. The others rewrite it"
        " line by line. Where a copy changes its target from $u$ to $v$, solvable adds $(v-u) \\bmod q$ and aperiodic"
        " writes $v$, so all three pass through the same states. R-trivial restates the target's first value. The paper"
        " calls the last two tiers *soluble* and *general finite*."
    )


def step_through() -> None:
    st.subheader("Watch the values travel", anchor=False)
    st.markdown(
        "Each strand is a variable, and a copied value keeps its colour. Step through the program. Then pick a"
        " variable, and the lines that its final value depends on light up."
    )
    with st.container(horizontal=True):
        tier, seed = tier_control("stepper_tier"), seed_control()
        format = format_control(default="python", width=220, **kept("lesson_format"))
    trace = make_problem(replace(lessons.teaching_spec(seed), tier=tier)).trace
    stepper_panel(trace, format, "lesson", start=trace.opening)
    _formally(
        "The lit lines are the value's data flow. Its **dependency length** counts the copies and sums among them: a"
        " constant starts it at 0, and each copy or sum adds 1. It is always 0 in the first two tiers, and grows with"
        " the program in the others."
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
    st.markdown(
        "**How much must be read?** The solid lines settle the final state of one such problem. In this benchmark every"
        " variable is overwritten often, so the aperiodic answer sits in the **last few lines**, however long the"
        " program is."
    )
    show_chart(
        reading_chart(lessons.reading_needed(length, seed)),
        "reading",
        "The lines that each tier forces one to read",
    )
    _formally(
        "An aperiodic language can in principle need a look arbitrarily far back, to a variable's last write; here that"
        " write is always recent. In the general tier only some lines carry a surviving value, but finding which means"
        " following every swap."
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
    st.markdown(
        f"{TIER_RULES[tier]} Its {len(monoid.operations)} operations give **{monoid.size} different effects**."
        + " Compare five variables with four, where swaps are not yet at their full difficulty." * (tier == "general")
    )
    show(monoid_verdicts(monoid))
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
        "Recurrent models such as Gated DeltaNet update their memory by the **delta rule**. Each step multiplies one"
        " direction of the memory by an *eigenvalue*, which is 1 minus the step size. Drag the step size past 1, and on"
        " to 2."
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
        "**What the paper proves.** At fixed precision, Gated DeltaNet with eigenvalues in [0, 1] can express every"
        " aperiodic problem. It can even track parity, by a construction that leans on rounding, which exact arithmetic"
        " does not have.\n\n**What it leaves open.** Exactly where that architecture stands in the hierarchy.\n\n**What"
        " the benchmark leaves out.** Its set of variables is fixed. No new entity ever turns up halfway through."
    )
    _formally(
        "The state is updated as $S \\leftarrow (I - \\beta k k^\\top) S + \\beta k v^\\top$ with $\\lVert k \\rVert ="
        " 1$. The transition has eigenvalue $1 - \\beta$ along $k$ and 1 elsewhere. With $k = (e_a -"
        " e_b)/\\sqrt{2}$, $v = 0$ and $\\beta = 2$ it is the reflection that exchanges slots $a$ and"
        f" $b$.\n\nSource: {CITATION}"
    )
