"""The step in which the student races the recorded models."""

import streamlit as st

from statebench_core.problems.trace import State
from statebench_core.teaching.grid import HOW_THEY_WERE_ASKED, grid_models
from statebench_core.teaching.race import PROBLEMS, Race, race_rounds, read_answer
from statebench_core.ui.learn.parts import counter, draw, game_control, show_feedback
from statebench_core.ui.learn.players import flashcards
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address, changed
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.links import link_to
from statebench_core.views.charts.lessons import race_chart
from statebench_core.views.html.lessons import race_marks

_ANSWERS = "answers"


def beat_the_models() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Beat the models", anchor=False)
        tier = game_control("race", "general", resets=(_ANSWERS,))
    attempt = counter("attempt")
    race = _race_in_the_address(tier, attempt)
    task, standings = st.columns(2, gap="medium")
    with task:
        rules = "Real language models took this test, and saw all the lines at once."
        rules += " You get one line at a time, and may use paper."
        if tier == "solvable":
            rules += " `% 100` keeps only the last two digits."
        st.markdown(rules)
        if current := race.next_round:
            given = address().choices.get(_ANSWERS, [])
            flashcards(race, current, on_answer=lambda answer: address().go({_ANSWERS: [*given, answer]}))
        else:
            with st.container(border=True):
                st.markdown(f"#### {plain(race.verdict)}", anchors=False)
                st.button("Race again", on_click=address().go, args=({"attempt": attempt + 1, _ANSWERS: None},))
        if race.answers:
            show_feedback(race.latest_feedback)
            # Nothing is carried over from other pages, since a seed chosen there would make it another problem.
            link_to("Build", changed({}, race.answered[-1].on_build), "See that problem, and what the models answered")
    with standings:
        draw(
            race_chart(race.curves(), grid_models()), "The share that each model got right at each length, and your run"
        )
        show(race_marks(race))
    st.caption(
        f"A model's dot stands for {PROBLEMS} problems, and yours for one of them. The table shows who got your"
        f" problems right. A model that had fallen to about 0 was not asked longer ones. {HOW_THEY_WERE_ASKED}"
    )


def _race_in_the_address(tier: str, attempt: int) -> Race:
    rounds = race_rounds(tier, attempt - 1)
    answers: list[State] = []
    for text in address().choices.get(_ANSWERS, []):
        if (answer := read_answer(text)) is None:
            raise bound.NotHere(_ANSWERS, "an answer", text, "and an answer is four numbers, such as 42-80-7-77")
        if len(answers) == len(rounds):
            raise bound.NotHere(_ANSWERS, "an answer", text, f"but this race has only {len(rounds)} problems")
        answers.append(answer)
    return Race(rounds, answers)
