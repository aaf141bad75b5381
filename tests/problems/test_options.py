from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench_core.problems.guessers import GUESSERS, guess_scores
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS
from tests.helpers import flat_spec

seeds, lengths = st.integers(0, 10_000), st.integers(3, 100)
PROBLEMS = 300
# Over three standard errors of a 20% rate, at that many problems.
LUCK = 0.075


def mean_scores(**settings):
    scores = [guess_scores(make_problem(flat_spec(index=index, **settings))) for index in range(PROBLEMS)]
    return {name: sum(score[name] for score in scores) / PROBLEMS for name in GUESSERS}


@given(st.sampled_from(TIERS), st.integers(2, 26), lengths, st.sampled_from([3, 4, 100]), seeds, st.booleans())
def test_there_are_five_different_states_and_one_is_right(tier, variables, length, values, seed, strict):
    problem = make_problem(flat_spec(tier, variables, length, values, seed, strict=strict))
    assert len(set(problem.options)) == 5
    assert problem.options[problem.correct_option] == problem.answer
    assert all(len(option) == variables + 1 and set(option) <= set(range(values)) for option in problem.options)


@given(st.integers(3, 26), lengths, seeds)
def test_options_rearrange_the_answer_and_keep_the_scratch_register_consistent(variables, length, seed):
    trivial, *others = (make_problem(Spec(tier, variables, length, seed=seed)) for tier in TIERS)
    general = others[-1]
    assert {problem.options for problem in others} == {general.options}
    for problem in (trivial, general):
        assert all(sorted(option[:-1]) == sorted(problem.answer[:-1]) for option in problem.options)
    assert {option[-1] for option in trivial.options} == {trivial.answer[-1]}
    assert all(option[-1] == option[general.trace.targets[-1]] for option in general.options)


@given(st.integers(4, 100), seeds)
def test_two_variables_borrow_a_value_that_the_program_held(length, seed):
    problem = make_problem(Spec("general", 2, length, seed=seed))
    assert {value for option in problem.options for value in option} <= set(problem.trace.written.tolist())


def test_two_variables_of_two_values_have_no_options():
    problem = make_problem(Spec(variables=2, values=2))
    assert (problem.options, problem.correct_option) == ((), None)


@pytest.mark.parametrize("settings", [{}, {"tier": "r-trivial"}, {"tier": "solvable", "strict": True}])
def test_the_right_position_is_uniform(settings):
    counts = Counter(
        make_problem(flat_spec(length=3, index=index, **settings)).correct_option for index in range(PROBLEMS)
    )
    assert [counts[position] / PROBLEMS for position in range(5)] == pytest.approx([0.2] * 5, abs=LUCK)


@pytest.mark.parametrize(
    "settings", [{"variables": 5}, {"variables": 16}, {"tier": "solvable", "strict": True, "variables": 5}]
)
def test_every_guesser_is_at_chance_on_long_problems(settings):
    assert mean_scores(length=1_024, **settings) == pytest.approx(dict.fromkeys(GUESSERS, 0.2), abs=LUCK)


def test_four_variables_yield_only_to_the_guesser_that_knows_their_pairing():
    scores = mean_scores(variables=4, length=1_024)
    assert [scores[name] for name in ("consensus", "scratch", "last-two-lines")] == pytest.approx([0.2] * 3, abs=LUCK)
    assert scores["paired-swaps"] > 0.2 + LUCK


def test_the_leaks_that_no_options_cure_are_found():
    assert mean_scores(tier="solvable", variables=8, length=64)["last-two-lines"] > 0.85
    assert mean_scores(length=8)["ignoring-copies"] > 0.5
    assert mean_scores(tier="solvable", strict=True, length=8)["values-seen"] > 0.7
