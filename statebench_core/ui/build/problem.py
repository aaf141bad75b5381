"""Choosing Build's problem: by four controls, by editing its lines, or by opening a stored trial."""

from typing import NamedTuple

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.typed.program import MAX_PROGRAM_CHARACTERS, edited_program, render_elsewhere
from statebench_core.poking.board import Answer
from statebench_core.problems.spec import Spec
from statebench_core.teaching.lessons import tier_reason
from statebench_core.ui.build.trials import PROBLEM_KEYS, build_view, opened_trial
from statebench_core.ui.controls.problem import format_control, further_problem_controls
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import Given, address
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.own_formats import format_by_id, format_labels
from statebench_core.ui.shell.workspace import keep_text, longest_length
from statebench_core.views.html.problem import SHOWN_CHARACTERS, prompt_block
from statebench_core.views.plain_words import TIER_NAMES, TIERS_HELP

OPENING: dict[str, Given] = {
    "simple": "true",
    "tier": "general",
    "format": "python",
    "variables": 4,
    "length": 2,
    "index": 0,
}
_PROGRAM, _BOX_HEIGHT = "program", 420
_VARIABLES, _LENGTHS = (2, 4, 8, 16), tuple(2**power for power in range(17))
_HOW_TO_WRITE = (
    "Edit any line, and ask again. You can also write your own: `x = 5`, `x = y`, `x += 5`, `x = (x + 5) % 10` or "
    "`x, y = y, x`. It is read, never executed."
)


class Chosen(NamedTuple):
    prompt: Prompt
    opened: Answer | None


def _settle_address() -> Answer | None:
    """An address that chooses no problem opens on a recorded one. A trial's sets the controls to its problem."""
    has_problem = not address().choices.keys().isdisjoint(set(PROBLEM_KEYS) - {"format"})
    opened = opened_trial()
    if not has_problem:
        address().pin({key: value for key, value in OPENING.items() if key not in address().choices})
        if opened:
            view = build_view(opened.trial, opened.is_recorded)
            address().pin({key: value for key, value in view.items() if key in PROBLEM_KEYS})
    return opened


def _generated_prompt() -> Prompt:
    leaving = ("trial", _PROGRAM)
    tier = bound.segments("Tier: the values are", TIER_NAMES, Spec.tier, key="tier", resets=leaving, help=TIERS_HELP)
    if address().get("source") is None:
        lengths = [length for length in _LENGTHS if length <= longest_length()]
        bound.steps("Variables", _VARIABLES, Spec.variables, key="variables", copy="steps", resets=leaving, width=150)
        bound.steps(
            "Length",
            lengths,
            Spec.length,
            key="length",
            copy="steps",
            resets=leaving,
            help="How many changes follow the first values.",
        )
    format = format_control(key="format", resets=leaving, width=190)
    with st.popover("More", icon=":material/tune:", key="more-of-the-problem"):
        choice = further_problem_controls(tier, format)
    return choice.prompt()


def _own_program_controls(prompt: Prompt) -> None:
    """In place of the controls that choose a generated problem."""

    def rewrite() -> None:
        key = st.session_state.rewrite_as
        try:
            text = render_elsewhere(prompt.problem, format_by_id(key)).prefix
            address().go({_PROGRAM: keep_text(_PROGRAM, text), "format": key, "trial": None})
        except WorkbenchError as error:
            st.toast(plain(str(error)), icon=":material/error:")
        st.session_state.rewrite_as = None

    tier, reason = tier_reason(prompt.problem.trace, prompt.format)
    st.markdown(f"**A program of its own**, on the {tier} tier. {plain(reason)}", width="stretch")
    labels = format_labels()
    st.selectbox(
        "Format",
        labels,
        None,
        labels.__getitem__,
        "rewrite_as",
        on_change=rewrite,
        placeholder=prompt.format.name.replace("as-typed", "as typed"),
        width=190,
    )
    leave = dict.fromkeys(("trial", _PROGRAM))
    st.button("Generated problems", icon=":material/undo:", on_click=address().go, args=(leave,))


def _earlier_format(opened: Answer | None) -> Format | None:
    key = address().get("format") or ""
    return opened.trial.format if opened else format_by_id(key) if key in format_labels() else None


def _box(text: str) -> str:
    return bound.kept_text(
        "The prompt: edit any line",
        text,
        key=_PROGRAM,
        kind=_PROGRAM,
        height=_BOX_HEIGHT,
        max_chars=MAX_PROGRAM_CHARACTERS,
        help=_HOW_TO_WRITE,
    )


def _prompt_or_box(prompt: Prompt) -> None:
    """A prompt that is long, or has lines that are shaded, is shown as it is until the user asks to edit it."""
    family = prompt.problem.family
    if len(prompt.prefix) <= SHOWN_CHARACTERS and not (family.filler or family.newcomers):
        _box(prompt.prefix)
        return
    with st.container(height=_BOX_HEIGHT - 20, border=False):
        show(prompt_block(prompt))
    with st.container(horizontal=True, vertical_alignment="center"):
        if len(prompt.prefix) <= MAX_PROGRAM_CHARACTERS and st.button(
            "Edit the lines", icon=":material/edit:", type="tertiary"
        ):
            address().go({_PROGRAM: keep_text(_PROGRAM, prompt.prefix)})
            st.rerun()
        if family.filler or family.newcomers:
            st.caption("Filler is shaded here, and arrivals are in bold. The model sees plain text.")


def chosen_prompt(controls: DeltaGenerator, box: DeltaGenerator) -> Chosen:
    opened = _settle_address()
    if address().get(_PROGRAM):
        # The box is drawn first, so that a program with a mistake can still be mended.
        try:
            with box:
                text = _box("")
            prompt = edited_program(text, _earlier_format(opened))
        except WorkbenchError:
            controls.button(
                "Generated problems", icon=":material/undo:", on_click=address().go, args=({_PROGRAM: None},)
            )
            raise
        with controls:
            _own_program_controls(prompt)
        return Chosen(prompt, None)
    with controls:
        if opened and not (opened.trial.spec and not opened.trial.spec.source_id):
            _own_program_controls(prompt := opened.trial.prompt())
        else:
            prompt = _generated_prompt()
    if opened and opened.trial.hash_of(prompt) != opened.trial.prompt_hash:
        address().pin({"trial": None})
        opened = None
    with box:
        _prompt_or_box(prompt)
    return Chosen(prompt, opened)
