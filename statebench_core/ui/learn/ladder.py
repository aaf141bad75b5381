"""The step in which each tier defeats one more algorithm."""

import streamlit as st

from statebench_core.models.baselines import BASELINES, LADDER, WINDOW
from statebench_core.problems.spec import SMALLEST_SEALED
from statebench_core.teaching import lessons, remarks
from statebench_core.ui.learn.parts import example_control, formally
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import show, show_chart
from statebench_core.views.charts.lessons import ladder_chart, reading_chart
from statebench_core.views.html.markup import table, tag

_LENGTHS = (8, 16, 32, 64, 128, 256)
_FAMILIES = {"published": "As published by Ai2", "sealed": "Sealed"}


def ladder() -> None:
    st.subheader("Each tier defeats one more strategy", anchor=False)
    st.markdown(
        f"Five algorithms, not language models, have just been run on {lessons.LADDER_PROBLEMS} problems of each tier."
        " Each of the first four remembers a little more than the one before. The fifth reads only the end."
    )
    with st.container(horizontal=True):
        length, seed = bound.segments("Length", _LENGTHS, 128, key="ladder_length"), example_control()
        family = bound.segments("Problems", _FAMILIES, key="ladder_family")
    sealed = family == "sealed"
    if sealed and length < SMALLEST_SEALED["length"]:
        length = SMALLEST_SEALED["length"]
        st.caption(f"No shorter program can be sealed, so these have length {length}.")
    left, right = st.columns([3, 2], vertical_alignment="center")
    with left:
        cells = lessons.ladder(length, seed, sealed)
        show_chart(
            ladder_chart(cells),
            "ladder",
            f"{family.capitalize()} problems of length {length} solved by each algorithm (example {seed})",
            cells.assign(length=length, seed=seed, sealed=sealed),
        )
    with right:
        show(
            table(
                ["Algorithm", "What it does"],
                [(tag("b", name.replace("-", "\u2011")), BASELINES[name]) for name in (*LADDER, WINDOW)],
            )
        )
    st.markdown(f"**Is the end enough?** Look at `{WINDOW}`. {remarks.window_remark(cells, sealed)}")
    needed = lessons.reading_needed(length, seed, sealed)
    st.markdown(
        "**How much must be read?** The solid bars are the lines that settle the final state of one such problem."
        f" {remarks.reading_remark(needed)}"
    )
    show_chart(reading_chart(needed), "reading", "The lines that each tier forces one to read")
    formally(
        "An aperiodic language can need a look arbitrarily far back, to a variable's last write. Ai2's generator shares"
        " its swaps evenly among the variables, so once a program has had a few swaps for each, that write is recent."
        " In the general tier only some lines carry a surviving value, but finding which means following every swap."
        "\n\nThe sealed family is ours, not Ai2's. A problem is one of five programs with the same lines, start and"
        " last third, in different orders, and the options are their final states."
    )
