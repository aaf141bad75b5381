"""What the networks do inside, and how they were made. None of this needs torch."""

import pandas as pd
import streamlit as st

from statebench_core.lab.checkpoints import Spread, read_logs, shipped_folder
from statebench_core.lab.recipe import ARCHITECTURES
from statebench_core.teaching.lab_results import DESIGNS, design_label, has_swap_eigenvalues, network_label
from statebench_core.teaching.recorded import SWAP_RUN, recorded_maps
from statebench_core.ui.lab.results import own_logs
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import hint, plain, show, show_chart
from statebench_core.views.ai2_findings import CITATION, LAB_DIFFERENCES
from statebench_core.views.charts.lab import eigenvalue_chart
from statebench_core.views.html.beliefs import belief_cards
from statebench_core.views.html.markup import table
from statebench_core.views.lab_notes import DESIGN_DESCRIPTIONS

_LINES_BEFORE, _LINES_AFTER = 8, 9


def swap_panel() -> None:
    logs = read_logs(shipped_folder())
    maps = {
        design_label(logs[each.condition.setup.model.removeprefix("lab/")].recipe): each
        for each in recorded_maps(SWAP_RUN)
    }
    first_slip = min(int(each.first_slip["line"]) for each in maps.values() if each.first_slip is not None)
    st.markdown(
        "Two networks read the same program of swaps. These are the lines around the first mistake. `a <- b` copies "
        "b's number into a, and `TMP` is a spare variable that holds one number while the other moves."
    )
    show(belief_cards(maps, range(first_slip - _LINES_BEFORE, first_slip + _LINES_AFTER)))
    st.markdown("\n".join(f"- **{name}**: {plain(each.sentence)}" for name, each in maps.items()))


def eigenvalue_panel() -> None:
    st.markdown(
        "A network's memory comes in **layers**, and each layer in parts called **heads**. At every line, a head "
        "multiplies some of what it holds by a number, the **eigenvalue**. At 1 it keeps what is there, and at 0 it "
        "erases it. At −1 it flips it, which can swap two numbers and lose nothing. The charts show the eigenvalues "
        "that trained networks use on the three lines of a swap. **Look for the marks at −1.**"
    )
    shipped = read_logs(shipped_folder())
    logs = shipped | own_logs()
    labels = {
        name: network_label(log.recipe) if name in shipped else name
        for name, log in logs.items()
        if has_swap_eigenvalues(log)
    }
    if not labels:
        hint("No memory has been trained on swaps yet. Train one on the general tier first.")
        return
    sides = {"Network": "gdn-signed-general-polished", "Compared with": "gdn-positive-general-polished"}
    for side, (column, (label, usual)) in enumerate(zip(st.columns(2), sides.items(), strict=True)):
        with column:
            name = bound.select(label, labels, usual if usual in labels else None, key=f"eigenvalues-{side + 1}")
            log = logs[name]
            numbers = pd.DataFrame(log.eigenvalues, columns=Spread._fields).assign(model=name)
            description = f"{labels[name]}: each head's eigenvalue on the three lines of a swap"
            show_chart(eigenvalue_chart(log), f"lab-eigenvalues-{side + 1}", description, numbers)
    st.caption(
        "A mark is the middle value over problems that the network was not trained on. Its bar covers nine in ten of "
        "the values. `TMP` is a spare variable that holds one number while the other moves."
    )


def setup_panel() -> None:
    st.subheader("The designs", anchor=False)
    header = ["Design", "How it reads a program", "Name in commands", "In the literature"]
    show(table(header, [(DESIGNS[name], DESIGN_DESCRIPTIONS[name], name, ARCHITECTURES[name]) for name in DESIGNS]))
    st.subheader("How this differs from Ai2's paper", anchor=False)
    st.markdown("A **parameter** is a number that training adjusts, and a **token** is one piece of a network's input.")
    show(table(["What", "Here", "Reported by Ai2"], LAB_DIFFERENCES))
    st.caption(CITATION)
