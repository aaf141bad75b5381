"""Type or paste a program, and treat it like any other problem."""

import streamlit as st

from statebench_core.formats.typed.program import MAX_PROGRAM_CHARACTERS, parse_program, render_elsewhere
from statebench_core.teaching.lessons import tier_reason
from statebench_core.teaching.remarks import renaming_remark
from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.controls.stepper import stepper_panel
from statebench_core.ui.probe.panels import ask_panel
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import hint, plain, show
from statebench_core.ui.shell.own_formats import format_by_id, format_labels
from statebench_core.ui.shell.page import page
from statebench_core.ui.why.maps import problem_map_panel
from statebench_core.views.html.markup import badge, tag
from statebench_core.views.html.problem import prompt_block

EXAMPLE = """\
# Three cups, and a coin under the first
left = 1
middle = 0
right = 0

left, middle = middle, left
middle, right = right, middle
"""

with page(
    "Program",
    "Bring your own: type or paste a program, in everyday code or any built-in format. It is read, never executed.",
):
    left, right = st.columns(2)
    shapes = "`x = 5`, `x = y`, `x += 5`, `x = (x + 5) % 10` and `x, y = y, x`, with `=`, `:=`, `<-` or `←`."
    with left:
        text = bound.kept_text(
            "Your program",
            EXAMPLE,
            key="program",
            kind="program",
            height=260,
            max_chars=MAX_PROGRAM_CHARACTERS,
            help=shapes,
        )
    left.caption("Press Ctrl+Enter, or click outside the box, to read it.")
    with right:
        typed = parse_program(text)
        tier, reason = tier_reason(typed.problem.trace, typed.format)
        show(tag("div", "Its tier is", badge(tier), css="heading"))
        st.markdown(plain(reason))
        if tier == "general":
            st.caption("A swap written in one line is shown as three copies, through a spare variable.")

    name = bound.select("Format", {"own": "its own notation"} | format_labels(), key="program_format", width=260)
    prompt = typed if name == "own" else render_elsewhere(typed.problem, format_by_id(name))
    if renaming := renaming_remark(typed, prompt):
        hint(renaming)

    st.subheader("Step through it", anchor=False)
    stepper_panel(prompt.problem.trace, prompt.format, "program")

    st.subheader("Send it to a model", anchor=False)
    show(prompt_block(prompt, "generate"))
    [order] = model_controls(mode="generate")
    ask_panel("program", [order], prompt)
    st.subheader("Where does it lose track?", anchor=False)
    problem_map_panel("program-map", order.changed(mode=None), prompt)
