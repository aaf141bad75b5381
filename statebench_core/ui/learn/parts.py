"""What the steps of the Learn page share."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal

import streamlit as st

from statebench_core.problems.spec import MAX_SEED
from statebench_core.teaching.feedback import Feedback
from statebench_core.teaching.games import GAME_NAMES
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import plain

if TYPE_CHECKING:
    from statebench_core.views.charts.style import Chart


def game_control(key: str, default: str, resets: Sequence[str] = ()) -> str:
    """Returns the game's tier."""
    return bound.segments("Game", GAME_NAMES, default, key=key, resets=resets, label_visibility="collapsed")


def example_control(key: str, resets: Sequence[str]) -> int:
    return int(bound.number("Example", 0, MAX_SEED, 0, key=key, resets=resets, width=140))


def counter(key: str) -> int:
    """A number from 1 up, which the address holds and a button raises."""
    asked = address().get(key) or "1"
    if not re.fullmatch("[1-9][0-9]{0,8}", asked):
        raise bound.NotHere(key, f"the {key}", asked, "and here it is a whole number from 1 up")
    return int(asked)


def answer_buttons(label: str, options: Mapping[str, str], key: str) -> str | None:
    """Returns the option that was pressed last. Unlike a control of `bound`, it starts with none chosen."""

    def answer(option: str) -> None:
        address().go({key: option})
        # On a phone the reply can lie below the edge of the screen.
        st.session_state.scroll_to = "feedback", "nearest"

    chosen = address().get(key)
    with st.container(horizontal=True, gap="xsmall", key=f"answers-{key}"):
        for option, text in options.items():
            kind: Literal["primary", "secondary"] = "primary" if option == chosen else "secondary"
            st.button(text, key=f"{key}-{option}", type=kind, on_click=answer, args=(option,))
    if chosen and chosen not in options:
        raise bound.NotHere(key, label, chosen)
    return chosen


def show_feedback(feedback: Feedback) -> None:
    with st.container(key="feedback"):
        (st.success if feedback.correct else st.warning)(plain(feedback.message))


def draw(chart: "Chart", description: str) -> None:
    """Without the buttons that save a chart, which a lesson has no room for."""
    st.altair_chart(chart, width="stretch", alt=description)


def formally(text: str) -> None:
    with st.expander("The formal version"):
        st.markdown(text)
