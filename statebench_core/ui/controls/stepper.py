"""The stepper with its controls, shared by Build, Learn, Program and Data."""

import streamlit as st

from statebench_core.formats.format import Format
from statebench_core.problems.trace import Trace
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import show
from statebench_core.views.html.stepper import stepper


def stepper_panel(trace: Trace, format: Format, key: str, start: int | None = None) -> None:
    # A place in one program means nothing in a program of another size, so the size is part of the parameter.
    names = format.names(trace.variables, trace.has_scratch)
    position, following = f"{key}_done_{len(trace)}", f"{key}_followed_{len(names)}"
    own = [name for name in address().choices if name.startswith((f"{key}_done_", f"{key}_followed_"))]
    address().pin({name: None for name in own if name not in (position, following)})

    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        buttons = st.container(horizontal=True, gap="medium", width="content")
        done = bound.slider("Statements run", 0, len(trace), len(trace) if start is None else start, key=position)
        variables = {0: "(none)"} | dict(enumerate(names, 1))
        followed = bound.select("Follow a final value", variables, key=following, width=220)

    def move(to: int) -> None:
        address().go({position: to})

    at_end = done == len(trace)
    buttons.button(
        "Back", icon=":material/chevron_left:", on_click=move, args=(done - 1,), key=f"{key}_back", disabled=done == 0
    )
    buttons.button(
        "Start over" if at_end else "Step",
        icon=":material/replay:" if at_end else ":material/chevron_right:",
        on_click=move,
        args=(0 if at_end else done + 1,),
        key=f"{key}_step",
        type="primary",
    )
    show(stepper(trace, format, done, followed - 1 if followed else None))
