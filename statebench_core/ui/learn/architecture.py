"""The step that shows what an eigenvalue does to a memory."""

import streamlit as st

from statebench_core.teaching import lessons
from statebench_core.ui.learn.parts import formally
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import show_chart
from statebench_core.views.ai2_findings import CITATION
from statebench_core.views.charts.lessons import delta_rule_chart


def architecture() -> None:
    st.subheader("One number decides whether a memory can swap", anchor=False)
    st.markdown(
        "Some language models, such as Gated DeltaNet, read a line at a time into a memory of fixed size. They update"
        " it by the **delta rule**: each step multiplies one part of the memory by a number, the **eigenvalue**, which"
        " is 1 minus the step size.\n\nThe first chart asks such a memory to swap two values, again and again. The"
        " second asks it for **parity**: whether the number of events so far is even (+1) or odd (−1). Drag the step"
        " size past 1, and on to 2."
    )
    step_size = bound.slider("Step size β", 0.0, 2.0, 0.5, 0.1, key="step_size", format="%.1f", width=520)
    st.markdown(
        f"##### Eigenvalue {1 - step_size:+.1f}. {lessons.delta_rule_verdict(round(step_size, 1))}",
        anchors=False,
    )
    left, right = st.columns(2)
    with left:
        show_chart(
            delta_rule_chart(lessons.delta_rule_memory(step_size), "Swap instructions"),
            "swap",
            f"Two stored values under repeated swaps, at step size {step_size:.1f}",
        )
    with right:
        show_chart(
            delta_rule_chart(lessons.delta_rule_parity(step_size), "Events counted (even +1, odd −1)"),
            "parity",
            f"A sign that should track parity, at step size {step_size:.1f}",
        )
    st.caption(
        "Rings mark what a perfect memory would hold. This is exact arithmetic, not a trained model; the Lab page"
        " trains real ones."
    )
    st.markdown(
        "**What Ai2's paper on StateBench proves.** With numbers rounded to a fixed size, Gated DeltaNet with"
        " eigenvalues from 0 to 1 can express every aperiodic problem. It can even track parity, by a trick that leans"
        " on that rounding, which the exact arithmetic above does not have.\n\n**What it leaves open.** Exactly how far"
        " up the four tiers that architecture can go."
    )
    formally(
        "The state is updated as $S \\leftarrow (I - \\beta k k^\\top) S + \\beta k v^\\top$ with $\\lVert k \\rVert ="
        " 1$. The transition has eigenvalue $1 - \\beta$ along $k$ and 1 elsewhere. With $k = (e_a -"
        " e_b)/\\sqrt{2}$, $v = 0$ and $\\beta = 2$ it is the reflection that exchanges slots $a$ and"
        f" $b$.\n\nSource: {CITATION}"
    )
