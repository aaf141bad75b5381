"""The step that shows what an eigenvalue does to a memory."""

import streamlit as st

from statebench_core.teaching import lessons
from statebench_core.ui.learn.parts import draw, formally
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.links import link
from statebench_core.views.ai2_findings import CITATION
from statebench_core.views.charts.lessons import delta_rule_chart


def eigenvalues() -> None:
    st.subheader("One number decides whether a memory can swap", anchor=False)
    task, charts = st.columns([3, 5], gap="medium")
    with task:
        st.markdown(
            "Some language models read one line at a time into a small memory. At each line they multiply a part of"
            " that memory by a number, called the **eigenvalue**.\n\nHere that part is the difference between `a` and"
            " `b`. **Find the eigenvalue that swaps them.**"
        )
        eigenvalue = round(bound.slider("Eigenvalue", -1.0, 1.0, 0.5, 0.1, key="eigenvalue", format="%.1f"), 1)
        step_size = 1 - eigenvalue
        with st.container(key="feedback"):
            (st.success if eigenvalue == -1 else st.info)(lessons.delta_rule_verdict(step_size))
        link("Lab", "See trained networks find it", lab="Eigenvalues")
    with charts:
        swapping, counting = st.columns(2)
        with swapping:
            st.markdown("**Swap `a` and `b`, again and again**")
            chart = delta_rule_chart(lessons.delta_rule_memory(step_size), "Swaps asked for")
            draw(chart, f"Two stored values under repeated swaps, with the eigenvalue {eigenvalue}")
        with counting:
            st.markdown("**Is the count even (+1) or odd (−1)?**")
            chart = delta_rule_chart(lessons.delta_rule_parity(step_size), "Things counted")
            draw(chart, f"A sign that should say even or odd, with the eigenvalue {eigenvalue}")
        st.caption(
            "Dots show what the memory holds, and rings what it should. This is arithmetic, not a trained model."
        )
        formally(
            "Gated DeltaNet updates its state by the **delta rule**, $S \\leftarrow (I - \\beta k k^\\top) S + \\beta k"
            " v^\\top$ with $\\lVert k \\rVert = 1$. The transition has eigenvalue $1 - \\beta$ along $k$ and 1"
            " elsewhere. With $k = (e_a - e_b)/\\sqrt{2}$, $v = 0$ and $\\beta = 2$ it is the reflection that exchanges"
            " slots $a$ and $b$.\n\n**What Ai2's paper on StateBench proves.** With numbers rounded to a fixed size,"
            " Gated DeltaNet with eigenvalues from 0 to 1 can express every aperiodic problem. It can even tell even"
            " from odd, by a trick that leans on that rounding, which the exact arithmetic above does not have."
            "\n\n**What it leaves open.** Exactly how far up the four tiers that architecture can go."
            f"\n\nSource: {CITATION}"
        )
