"""The stepper with its controls, shared by Build, Learn, Program and Data."""

import streamlit as st

from statebench_core.formats.format import Format
from statebench_core.problems.trace import Trace
from statebench_core.ui.shell.display import show
from statebench_core.views.html.stepper import stepper


def stepper_panel(trace: Trace, format: Format, key: str, start: int | None = None) -> None:
    position = f"{key}_done_{len(trace)}"
    st.session_state.setdefault(position, len(trace) if start is None else start)

    def move(by: int) -> None:
        st.session_state[position] = min(len(trace), max(0, st.session_state[position] + by))

    names = format.names(trace.variables, trace.has_scratch)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        st.button(
            "Back",
            icon=":material/chevron_left:",
            on_click=move,
            args=(-1,),
            key=f"{key}_back",
            disabled=st.session_state[position] == 0,
        )
        at_end = st.session_state[position] == len(trace)
        st.button(
            "Start over" if at_end else "Step",
            icon=":material/replay:" if at_end else ":material/chevron_right:",
            on_click=move,
            args=(-len(trace) if at_end else 1,),
            key=f"{key}_step",
            type="primary",
        )
        done = st.slider("Statements run", 0, len(trace), key=position)
        followed = st.selectbox(
            "Follow a final value",
            names,
            None,
            placeholder="Pick a variable",
            key=f"{key}_followed",
            width=220,
        )
    show(stepper(trace, format, done, names.index(followed) if followed in names else None))
