"""What the steps of the Learn page share. Each has one idea, something to poke, and the formal version folded away."""

from collections.abc import Sequence

import streamlit as st

from statebench_core.formats.format import Format
from statebench_core.problems.spec import MAX_SEED
from statebench_core.problems.tiers import TIERS
from statebench_core.ui.controls.problem import format_control
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import plain

# Steps 6 and 7 keep these in the address, and they belong to one example.
ANSWERS = ("answer_1", "answer_2", "answer_3", "answer_4")
CHECKED, GUESS, ROLL_CALL = "checked", "guess", "roll_call"


def example_control() -> int:
    answers = (*ANSWERS, CHECKED, GUESS, ROLL_CALL)
    return int(bound.number("Example", 0, MAX_SEED, 0, key="example", resets=answers, width=150))


def tier_control(key: str, default: str = "general", resets: Sequence[str] = ()) -> str:
    return bound.segments("Tier", TIERS, default, key=key, resets=resets)


def lesson_format() -> Format:
    return format_control(default="python", key="lesson_format", width=220)


def show_remarks(*sentences: str) -> None:
    st.markdown("\n".join(f"- {plain(sentence)}" for sentence in sentences if sentence))


def formally(text: str) -> None:
    with st.expander("The formal version"):
        st.markdown(text)
