"""The two parts of the lesson that move in the browser: the cups, and the cards that show one line at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import streamlit as st

from statebench_core.teaching.race import VARIABLES, Race, Round
from statebench_core.teaching.scenes import PLACES, Scene
from statebench_core.views.colors import TIER_COLORS
from statebench_core.views.html.markup import from_template


def _mount(name: str, data: Mapping[str, object], event: str, on_event: Callable[[Any], None]) -> None:
    """`name` is that of three templates: the player's HTML, its CSS and its script."""
    html, css, js = (str(from_template(f"{name}.{kind}", places=PLACES)) for kind in ("html", "css", "js"))
    key = f"player-{name}"
    callback: dict[str, Any] = {f"on_{event}_change": lambda: on_event(st.session_state[key].get(event))}
    st.components.v2.component(name, html=html, css=css, js=js)(key=key, data=data, **callback)


def cups_player(scene: Scene, lit: Sequence[int] = (), on_pick: Callable[[str], None] | None = None) -> None:
    """`lit` are lines to highlight. `on_pick` gets the place of a cup that is clicked at the end of a shell game."""

    def picked(place: object) -> None:
        if on_pick and place in PLACES:
            on_pick(str(place))

    data = {"scene": asdict(scene), "tint": TIER_COLORS[scene.tier], "lit": list(lit), "places": PLACES}
    _mount("cups", data, "picked", picked)


def flashcards(race: Race, current: Round, on_answer: Callable[[str], None]) -> None:
    """`on_answer` gets the numbers in the form that an address holds."""
    done = len(race.answers)

    def answered(answer: Any) -> None:
        # A double click sends an answer twice, and the second must not count for the next problem.
        if answer and answer["round"] == done:
            on_answer(str(answer["values"]))

    changes = "1 change" if current.length == 1 else f"{current.length} changes"
    data = {
        "round": done,
        "title": f"Problem {done + 1} of {len(race.rounds)}: {changes}",
        "tint": TIER_COLORS[current.tier],
        "names": current.prompt.names,
        "opening": current.lines[:VARIABLES],
        "changes": current.lines[VARIABLES:],
    }
    _mount("flashcards", data, "answer", answered)
