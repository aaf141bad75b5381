"""The Learn page, without a browser. What moves is tested in tests/browser/test_lesson.py."""

import re

import pytest
import streamlit as st

from statebench_core.teaching.grid import grid_models
from statebench_core.teaching.newcomers import story
from statebench_core.teaching.race import race_rounds
from statebench_core.ui.learn.path import STEPS
from tests.helpers import page_text

EXPECTED = {
    "cups": "Where is the ball?",
    "games": "A label never changes",
    "quiz": "Which game is this program?",
    "race": "saw all the lines at once",
    "ladder": "a fixed rule, not a language model",
    "effects": "**4 different effects",
    "groups": "6 → 3 → 1",
    "eigenvalues": "never change places",
    "solve": "is a spare variable",
    "slip": "Find the first wrong line",
    "shortcuts": "of 134 lines",
    "newcomers": "Ignore anyone who comes late",
}


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception
    return app


@pytest.mark.parametrize("name", STEPS)
def test_every_step_opens_from_a_cold_deep_link(open_page, name):
    app = open_page("learn", part=STEPS[name].part, step=name)
    assert not app.error
    assert EXPECTED[name] in page_text(app)
    if STEPS[name].part == "play":
        assert not re.search("monoid|eigenvalue|sealed|scratch|family|TMP", page_text(app), re.IGNORECASE)


def test_next_leads_through_every_step(open_page):
    app = open_page("learn")
    for name in list(STEPS)[1:]:
        assert EXPECTED[name] in page_text(app.button(key="next").click().run())
    assert "next" not in [button.key for button in app.button]


@pytest.mark.parametrize(
    "query",
    [
        {"ball": "d"},
        {"shuffle": "0"},
        {"step": "games", "way": "guess"},
        {"step": "quiz", "program": "x"},
        {"step": "race", "answers": "1-2"},
        {"step": "race", "answers": ["1-2-3-4"] * 7},
        {"step": "ladder", "changes": "3"},
    ],
)
def test_a_wrong_address_is_named_and_can_be_left_out(open_page, query):
    app = open_page("learn", **query)
    assert "This link gives" in app.error[0].value
    assert not press(app, "Leave it out").error


def test_a_right_answer_leads_to_the_next_game_with_no_answer_chosen(open_page):
    app = open_page("learn", step="games")
    assert "a lazier way works too" in page_text(press(app, "Read its last line"))
    assert press(app, "Read its first line").success
    press(app, "Next game: Whiteboard")
    assert "wipes out a number" in page_text(app)
    assert not app.success
    assert "Not enough" not in page_text(app)


def test_a_finished_race_names_every_model_and_links_to_its_last_problem(open_page):
    rounds = race_rounds("solvable", 0)
    answers = ["-".join(map(str, each.prompt.problem.answer)) for each in rounds]
    app = open_page("learn", step="race", race="solvable", answers=answers, seed="5")
    for model in grid_models():
        assert re.search(f"You (beat|drew with) {re.escape(model)}", page_text(app))
    [link] = [link.proto for link in app.get("page_link") if link.proto.label.startswith("See that problem")]
    last = rounds[-1]
    size = f"variables=4&length={last.length}"
    assert link.query_string == f"simple=true&tier=solvable&{size}&format=python&index={last.index}"
    assert not press(app, "Race again").success


@pytest.mark.parametrize(("problems", "expected"), [("published", "**20 of 20**"), ("sealed", "**0 of 20**")])
def test_reading_the_end_passes_on_ai2s_problems_and_fails_on_ours(open_page, problems, expected):
    assert expected in page_text(open_page("learn", part="extras", step="shortcuts", problems=problems))


def test_a_roll_call_is_marked(open_page):
    prompt = story(0, upfront=False)
    places = map(prompt.format.spell, prompt.problem.answer)
    pairs = [f"{name} = {place}" for name, place in zip(prompt.names, places, strict=True)]
    app = open_page("learn", part="extras", step="newcomers", roll_call="; ".join(pairs))
    assert "you found everybody" in page_text(app)
    assert re.search("Ignore anyone.*?>0 of 20.*?>20 of 20", page_text(app))
    app.text_input("roll_call").set_value("; ".join([*pairs[1:], "Zoe = attic"])).run()
    assert "You left out Ada. The story never mentions Zoe." in page_text(app)
    assert "left out Ada" not in page_text(app.number_input("story").set_value(1).run())


def test_a_box_is_not_wiped_while_the_first_run_of_a_slow_page_is_cut_short(open_page, monkeypatch):
    monkeypatch.setattr("statebench_core.ui.learn.tracing.show", lambda view: st.stop())
    app = open_page("learn", part="extras", step="solve")
    app.text_input("answer_1").set_value("7").run()
    assert [app.text_input(key).proto.set_value for key in ("answer_1", "answer_2")] == [False, False]
