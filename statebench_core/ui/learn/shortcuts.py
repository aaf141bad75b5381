"""The step that shows how a benchmark can be passed without following the state."""

import streamlit as st

from statebench_core.teaching import lessons, remarks
from statebench_core.ui.learn.parts import draw, formally
from statebench_core.ui.shell import bound
from statebench_core.views.charts.lessons import reading_chart, shortcut_chart

_LENGTHS = {16: "16 changes", 32: "32", 64: "64", 128: "128", 256: "256"}
_PROBLEMS = {"published": "Ai2's problems", "sealed": "Our problems, with no shortcut"}
_SEED = 0


def shortcuts() -> None:
    st.subheader("Is it enough to read the end?", anchor=False)
    with st.container(horizontal=True, gap="large"):
        sealed = bound.segments("Problems", _PROBLEMS, key="problems", label_visibility="collapsed") == "sealed"
        length = bound.segments("Changes", _LENGTHS, 128, key="shortcut_changes", label_visibility="collapsed")
    cells, needed = lessons.shortcut_scores(length, _SEED, sealed), lessons.reading_needed(length, _SEED, sealed)
    scores, reading = st.columns(2, gap="medium")
    with scores:
        st.markdown(f"**Five algorithms**, not language models, on {lessons.LADDER_PROBLEMS} problems of each game")
        draw(shortcut_chart(cells), f"Problems of length {length} that each algorithm solves")
        with st.container(key="feedback"):
            st.info(remarks.window_remark(cells, sealed))
    with reading:
        st.markdown("**The lines that decide the answer**, in one problem of each game")
        draw(reading_chart(needed), "The lines that each game forces one to read")
        st.markdown(remarks.reading_remark(needed))
    formally(
        "An aperiodic language can need a look arbitrarily far back, to a variable's last write. Ai2's generator shares"
        " its swaps evenly among the variables, so once a program has had a few swaps for each, that write is recent."
        " In the general tier only some lines carry a surviving value, but finding which means following every swap."
        "\n\nThe other pages call our problems **sealed**. Each is one of five programs with the same lines, start and"
        " last third, in different orders, and the options are their final states."
    )
