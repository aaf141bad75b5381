"""The moving picture, the quiz and the picture of a group show what is true."""

import pytest

from statebench_core.formats.loading import load_format
from statebench_core.models.baselines import LADDER, strategy
from statebench_core.problems.tiers import TIERS, classify
from statebench_core.teaching import lessons, scenes
from statebench_core.teaching.games import name_the_game
from statebench_core.teaching.groups import rounds_of_leftovers
from statebench_core.views.html.lessons import group_layers


@pytest.mark.parametrize("shuffle", range(1, 9))
def test_the_ball_ends_where_the_written_swaps_take_it(shuffle):
    game = scenes.shell_game(shuffle)
    ball = scenes.PLACES[game.start.index(1)]
    for line in game.lines:
        _, one, _, other = line.split()
        ball = {one: other, other: one}.get(ball, ball)
    assert [place for place in scenes.PLACES if scenes.ball_feedback(game, place).correct] == [ball]
    assert scenes.with_cups_lifted(game).moves[-1].caption == f"The ball is at {ball}."


@pytest.mark.parametrize("tier", TIERS)
def test_the_cups_show_what_python_gives_after_each_line(tier):
    scene = scenes.game_scene(tier)
    assert classify(scenes.game_program(tier))[0] == tier
    for move in scene.moves:
        state = {}
        exec("\n".join(scene.lines[: move.line + 1]), {}, state)
        assert move.after == (state["a"], state["b"], state["c"])


@pytest.mark.parametrize("tier", TIERS)
def test_a_way_of_reading_is_said_to_work_only_if_its_algorithm_finds_a(tier):
    trace = scenes.game_program(tier)
    working = [way for way in LADDER if strategy(way)(trace)[0] == trace.final_state[0]]
    replies = {way: scenes.reading_feedback(tier, way) for way in LADDER}
    assert [way for way in LADDER if not replies[way].message.startswith("Not enough")] == working
    assert [way for way in LADDER if replies[way].correct] == working[:1]


@pytest.mark.parametrize("tier", TIERS)
def test_the_lit_lines_alone_give_the_answer(tier):
    scene, state = scenes.game_scene(tier), {}
    exec("\n".join(scene.lines[line] for line in scenes.lines_that_settle_a(tier)), {}, state)
    assert state["a"] == scene.moves[-1].after[0]


def test_every_four_programs_of_the_quiz_have_one_of_each_game():
    tiers = [name_the_game(lessons.quiz_problem(number).trace, load_format("python")).tier for number in range(1, 41)]
    assert all(sorted(tiers[start : start + 4]) == sorted(TIERS) for start in range(0, 40, 4))


@pytest.mark.parametrize(("cups", "sizes"), [(3, [6, 3, 1]), (4, [24, 12, 4, 1]), (5, [120, 60])])
def test_a_group_comes_apart_only_up_to_four_cups(cups, sizes):
    rounds = rounds_of_leftovers(cups)
    assert list(map(len, rounds)) == sizes
    picture = group_layers(rounds)
    assert picture.count("<span") == sizes[0]
    assert ("stuck" in picture) == (cups == 5)


def test_the_moving_leftover_is_among_those_left_after_one_round():
    leftover = tuple(ball - 1 for ball in scenes.leftover_scene().moves[-1].after)
    rounds = rounds_of_leftovers(3)
    assert leftover in rounds[1] - rounds[2]
