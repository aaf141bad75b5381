"""What the networks do inside, and how they were made. None of this needs torch."""

import pandas as pd
import streamlit as st

from statebench_core.lab.checkpoints import Spread, read_logs, shipped_folder
from statebench_core.lab.recipe import ARCHITECTURES
from statebench_core.teaching.lab_results import has_swap_eigenvalues
from statebench_core.teaching.recorded import SWAP_RUN, recorded_maps
from statebench_core.ui.lab.results import own_logs
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import hint, plain, show, show_chart
from statebench_core.views.ai2_findings import CITATION, LAB_DIFFERENCES
from statebench_core.views.charts.lab import eigenvalue_chart
from statebench_core.views.html.beliefs import belief_cards

_LINES_BEFORE, _LINES_AFTER = 8, 9


def swap_panel() -> None:
    maps = {each.condition.setup.model.removeprefix("lab/"): each for each in recorded_maps(SWAP_RUN)}
    first_slip = min(int(each.first_slip["line"]) for each in maps.values() if each.first_slip is not None)
    st.markdown("Two networks read the same program of swaps. These are the lines around the first mistake.")
    show(belief_cards(maps, range(first_slip - _LINES_BEFORE, first_slip + _LINES_AFTER)))
    st.markdown("\n".join(f"- `{name}`: {plain(each.sentence)}" for name, each in maps.items()))


def eigenvalue_panel() -> None:
    st.markdown(
        "Each statement multiplies a head's memory by a matrix with one adjustable eigenvalue. At 1 it keeps "
        "what is there, at 0 it erases one slot, and at −1 it reflects, which can exchange two slots and lose "
        "nothing. A swap is three lines: `TMP <- a`, `a <- b`, `b <- TMP`."
    )
    logs = read_logs(shipped_folder()) | own_logs()
    names = [name for name, log in logs.items() if has_swap_eigenvalues(log)]
    if not names:
        hint("No Gated DeltaNet has been trained on the general tier yet. Train one first.")
        return
    sides = {"Model": "gdn-signed-general", "Compared with": "gdn-positive-general"}
    for side, (column, (label, usual)) in enumerate(zip(st.columns(2), sides.items(), strict=True)):
        with column:
            name = bound.select(label, names, usual if usual in names else None, key=f"eigenvalues-{side + 1}")
            log = logs[name]
            numbers = pd.DataFrame(log.eigenvalues, columns=Spread._fields).assign(model=name)
            description = f"{name}: each head's eigenvalue on the three lines of a swap"
            show_chart(eigenvalue_chart(log), f"lab-eigenvalues-{side + 1}", description, numbers)
    st.caption("Marks are medians over validation problems; bars run from the 5th to the 95th percentile.")


def setup_panel() -> None:
    st.subheader("The architectures", anchor=False)
    st.markdown("\n".join(f"- `{name}`: {description}" for name, description in ARCHITECTURES.items()))
    st.subheader("How this differs from the paper", anchor=False)
    st.table(pd.DataFrame(LAB_DIFFERENCES, columns=["What", "Here", "Reported by Ai2"]).set_index("What"))
    st.caption(CITATION)
