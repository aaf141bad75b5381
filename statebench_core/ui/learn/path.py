"""The lesson's parts and steps, and the way from each to the next."""

from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

from statebench_core.ui.learn import algebra, eigenvalues, games, ladder, newcomers, race, shortcuts, tracing
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.page import explained, sections
from statebench_core.views.html.markup import stylesheet
from statebench_core.views.html.worksheet import worksheet

_SHEETS = 20


class Step(NamedTuple):
    part: str
    title: str
    draw: Callable[[], None]


PARTS = {"play": "Part 1: play", "why": "Part 2: why", "extras": "Extras"}
STEPS = {
    "cups": Step("play", "Cups", games.follow_the_ball),
    "games": Step("play", "Four games", games.four_games),
    "quiz": Step("play", "Name the game", games.name_it),
    "race": Step("play", "Beat the models", race.beat_the_models),
    "ladder": Step("play", "The ladder", ladder.ladder),
    "effects": Step("why", "The tiers' names", algebra.effects),
    "groups": Step("why", "Take it apart", algebra.take_a_group_apart),
    "eigenvalues": Step("why", "A memory that swaps", eigenvalues.eigenvalues),
    "solve": Step("extras", "Solve one", tracing.solve),
    "slip": Step("extras", "Find the slip", tracing.find_the_slip),
    "shortcuts": Step("extras", "Shortcuts", shortcuts.shortcuts),
    "newcomers": Step("extras", "New people", newcomers.new_people),
}


def lesson() -> None:
    st.html(str(stylesheet("lesson.css")))
    with st.container(key="lesson"):
        name = _chosen_step()
        # The step has a container of its own, so that the buttons under it keep their place from step to step.
        with st.container(key=f"step-{name}"), explained():
            STEPS[name].draw()
        with st.container(horizontal=True, vertical_alignment="center", key="onward"):
            _next_button(name)
            if st.button("Worksheet", icon=":material/print:", type="tertiary"):
                _offer_worksheet()


def _chosen_step() -> str:
    with st.container(horizontal=True, key="steps"):
        steps = st.container(width="content")
        with st.container(width="content"):
            part = sections(*PARTS, key="part", labels=PARTS, resets=("step",))
    names = [name for name, step in STEPS.items() if step.part == part]
    labels = {name: f"{number}. {STEPS[name].title}" for number, name in enumerate(names, 1)}
    with steps:
        return sections(*names, key="step", labels=labels)


def _next_button(name: str) -> None:
    later = list(STEPS)[list(STEPS).index(name) + 1 :]
    if not later:
        return
    following = STEPS[later[0]]

    def go() -> None:
        address().go({"part": following.part, "step": later[0]})
        st.session_state.scroll_to_top = True

    label = f"Next: {following.title}" if following.part == STEPS[name].part else f"On to {PARTS[following.part]}"
    st.button(label, key="next", icon=":material/arrow_forward:", on_click=go)


@st.dialog("Printable worksheet")
def _offer_worksheet() -> None:
    st.markdown("Three pages: four programs to do in class, homework on the Build page, and the answer key.")
    sheet = st.selectbox("Sheet", range(1, _SHEETS + 1), help="Each sheet has other programs.")
    name = f"worksheet-{sheet}.html"
    st.download_button(f"Save sheet {sheet}", worksheet(sheet), name, "text/html", on_click="ignore", type="primary")
