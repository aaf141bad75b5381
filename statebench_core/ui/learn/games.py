"""The first three steps: the shell game, the four games, and telling them apart."""

import streamlit as st

from statebench_core.formats.loading import load_format
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.tiers import TIERS
from statebench_core.teaching import lessons, scenes
from statebench_core.teaching.feedback import Feedback
from statebench_core.teaching.games import GAME_NAMES, WAYS_OF_READING, name_the_game
from statebench_core.ui.learn.parts import answer_buttons, counter, game_control, show_feedback
from statebench_core.ui.learn.players import cups_player
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import show
from statebench_core.views.html.lessons import game_card, game_cards
from statebench_core.views.html.markup import tag
from statebench_core.views.html.problem import numbered_lines


def follow_the_ball() -> None:
    st.subheader("Follow the ball", anchor=False)
    picture, task = st.columns([5, 3], gap="medium")
    with task:
        st.markdown("Watch the cups until they stop. **Where is the ball?**")
        shuffle = counter("shuffle")
        game = scenes.shell_game(shuffle)
        guess = answer_buttons("the ball's place", {place: f"At {place}" for place in scenes.PLACES}, key="ball")
        if guess:
            show_feedback(scenes.ball_feedback(game, guess))
            st.markdown(
                "You did not need to remember the swaps, only where the ball was *now*. That one fact is the"
                " **state**, and each swap changes it.\n\nA language model has the same job when it follows a story or"
                " a program. How well does it do?"
            )
            st.button("Shuffle again", on_click=address().go, args=({"shuffle": shuffle + 1, "ball": None},))
    with picture:
        scene = scenes.with_cups_lifted(game) if guess else game
        cups_player(scene, on_pick=lambda place: address().go({"ball": place}))


def four_games() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Four games, each harder than the last", anchor=False)
        tier = game_control("game", "r-trivial", resets=("way",))
    picture, task = st.columns([5, 3], gap="medium")
    with task:
        show(game_card(tier))
        st.markdown("You want the number that `a` ends with. **What is the laziest way that works?**")
        way = answer_buttons("the laziest way", WAYS_OF_READING, key="way")
        feedback = scenes.reading_feedback(tier, way) if way else None
        if feedback:
            show_feedback(feedback)
        if feedback and feedback.correct and tier != TIERS[-1]:
            harder = TIERS[TIERS.index(tier) + 1]
            st.button(f"Next game: {GAME_NAMES[harder]}", on_click=address().go, args=({"game": harder, "way": None},))
        st.caption("Researchers call the games **tiers**, and call a, b and c **variables**.")
    with picture:
        cups_player(scenes.game_scene(tier), scenes.lines_that_settle_a(tier) if feedback and feedback.correct else ())


def name_it() -> None:
    st.subheader("Which game is this program?", anchor=False)
    format, number = load_format("python"), counter("program")
    trace = lessons.quiz_problem(number).trace
    naming = name_the_game(trace, format)
    program, task = st.columns([2, 3], gap="medium")
    with task:
        st.markdown("The cups are gone, and only the lines are left. The first four give the starting numbers.")
        guess = answer_buttons("the game", GAME_NAMES, key="guess")
        if guess:
            is_right = guess == naming.tier
            verdict = f"{'Yes' if is_right else 'No'}, it is {GAME_NAMES[naming.tier]}."
            show_feedback(Feedback(is_right, f"{verdict} {naming.reason}"))
            st.button("Another program", on_click=address().go, args=({"program": number + 1, "guess": None},))
        show(game_cards())
    with program:
        marks = ["lit" if guess and line == naming.line else "" for line in range(len(trace))]
        show(tag("div", numbered_lines(statement_lines(trace, format), marks), css="card quiz"))
