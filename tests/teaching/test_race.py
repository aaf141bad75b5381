"""The race, the ladder and the homework use the very problems that the models were recorded on."""

from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest

from statebench_core.problems.tiers import TIERS
from statebench_core.teaching import ladder, race
from statebench_core.teaching.grid import grid_models
from statebench_core.teaching.homework import homework
from statebench_core.teaching.race import PROBLEMS, YOU, Race, Round, lesson_cells, race_rounds, read_answer
from statebench_core.views.html.lessons import ladder_table
from statebench_core.views.html.worksheet import worksheet


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("attempt", [0, 3, 50])
def test_each_problem_is_longer_than_the_last_and_new_and_has_an_opponent(tier, attempt):
    rounds = race_rounds(tier, attempt)
    lengths = [each.length for each in rounds]
    assert len(rounds) > 1 and lengths == sorted(set(lengths))
    assert len({each.index for each in rounds}) == len(rounds)
    assert all(each.model_results() for each in rounds)


def test_the_models_marks_add_up_to_their_curves():
    marks = pd.DataFrame(Round("general", 2, index).model_results() for index in range(PROBLEMS))
    cells = lesson_cells().query("tier == 'general' and length == 2")
    assert marks.sum().to_dict() == dict(zip(cells["who"], cells["right"], strict=True))


def test_the_students_run_is_drawn_at_the_lengths_answered():
    rounds = race_rounds("general", 0)
    run = Race(rounds, [rounds[0].prompt.problem.answer, (0, 0, 0, 0)])
    yours = run.curves().query("who == @YOU")
    assert yours[["length", "accuracy"]].to_numpy().tolist() == [[rounds[0].length, 1], [rounds[1].length, 0]]
    assert run.results[YOU] == [True, False]
    assert run.latest_feedback.message.startswith("You missed problem 2")


def test_the_verdict_counts_only_problems_that_both_were_asked(monkeypatch):
    marks = {
        1: {"Large": True, "Middle": True, "Small": False},
        2: {"Large": True, "Middle": False},
        4: {"Large": True},
    }
    monkeypatch.setattr(race, "grid_models", lambda: ["Large", "Middle", "Small"])
    monkeypatch.setattr(Round, "model_results", lambda each: marks[each.length])
    rounds = [Round("general", length, 0) for length in marks]
    answers = [rounds[0].prompt.problem.answer, (0, 0, 0, 0), rounds[2].prompt.problem.answer]
    assert Race(rounds, answers).verdict == (
        "You lost to Large, 2 to 3. You drew with Middle, 1 to 1. You beat Small, 1 to 0."
    )


@pytest.mark.parametrize("text", ["", "1-2-3", "1-2-3-4-5", "1-2-3-x", "1-2-3--4", "1-2-3-1234"])
def test_an_answer_is_four_numbers(text):
    assert read_answer(text) is None


def test_each_algorithm_of_the_ladder_wins_one_game_more():
    won = ladder.algorithm_scores(4).query("right == scored").groupby("who", sort=False)["tier"].agg(tuple)
    assert won.tolist() == [TIERS[:count] for count in (1, 2, 3, 4)]


def test_a_length_that_a_model_was_not_asked_is_never_shown_as_a_score():
    longest = ladder.ladder_lengths()[-1]
    recorded = (lesson_cells()["length"] == longest).sum()
    table = ladder_table(ladder.algorithm_scores(longest), ladder.model_scores(longest))
    assert table.count("not asked") == len(grid_models()) * len(TIERS) - recorded


def test_the_ladders_sentences_follow_the_scores():
    rights = {"Large": [20, 20, 11, 11], "Middle": [20, 11, 10, None], "Small": [10, 0, None, None]}
    rows = [(who, tier, right, 20) for who in rights for tier, right in zip(TIERS, rights[who], strict=True)]
    assert ladder.model_remarks(pd.DataFrame(rows, columns=["who", "tier", "right", "scored"])) == [
        "Large gets most problems right in all four games.",
        "Middle gets most problems right only in Labels and Whiteboard.",
        "Small gets no more than half right in any game.",
    ]


def test_the_homework_opens_a_recorded_problem_and_its_key_follows_the_curves():
    work = homework(7)
    choices = dict(parse_qsl(urlsplit(work.address).query))
    assert work.model in Round(choices["tier"], int(choices["length"]), int(choices["index"])).model_results()
    for tier, fall in work.first_lengths_under_half().items():
        curve = lesson_cells().set_index(["who", "tier", "length"]).sort_index().loc[work.model, tier]["accuracy"]
        assert fall == next((length for length in sorted(curve.index) if curve[length] < 0.5), None)
    exercises, task, key = worksheet(7).split('class="new-page"')
    assert "TMP" not in exercises
    assert "index=7" in task
    answer = "a = {}, b = {}, c = {}, d = {}".format(*work.rounds[-1].prompt.problem.answer)
    assert answer in key and answer not in task
