from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench_core.problems.guessers import guesses
from statebench_core.problems.problem import Problem, make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.problems.trace import CONSTANT, Trace
from tests.helpers import flat_spec

seeds, lengths = st.integers(0, 10_000), st.integers(3, 100)
PROBLEMS = 300
# Over three standard errors of a 20% rate, at that many problems.
LUCK = 0.075


def mean_scores(has_options=True, problems=PROBLEMS, **settings):
    scores = [guesses(make_problem(flat_spec(index=index, **settings)), has_options) for index in range(problems)]
    return {name: sum(score[name].exact for score in scores) / problems for name in scores[0]}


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


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{"variables": 5}, {"variables": 16}, {"tier": "solvable", "strict": True, "variables": 5}]
)
def test_every_guesser_is_at_chance_on_long_problems(settings):
    scores = mean_scores(length=1_024, **settings)
    assert scores == pytest.approx(dict.fromkeys(scores, 0.2), abs=LUCK)


def test_four_variables_yield_only_to_the_guesser_that_knows_their_pairing():
    scores = mean_scores(variables=4, length=1_024)
    assert [scores[name] for name in ("consensus", "scratch", "last-two-lines")] == pytest.approx([0.2] * 3, abs=LUCK)
    assert scores["paired-swaps"] > 0.2 + LUCK


@pytest.mark.slow
def test_the_leaks_that_no_options_cure_are_found():
    assert mean_scores(tier="solvable", variables=8, length=64)["last-two-lines"] > 0.85
    assert mean_scores(length=8)["ignoring-copies"] > 0.5
    assert mean_scores(tier="solvable", strict=True, length=8)["values-seen"] > 0.7
    assert mean_scores(tier="aperiodic", variables=4, length=16)["order-blind"] > 0.75


def test_the_published_tiers_leak_with_no_options_too():
    def generated(tier, **settings):
        return mean_scores(has_options=False, problems=20, tier=tier, length=2_048, **settings)

    assert generated("r-trivial")["order-blind"] == generated("aperiodic")["window"] == 1
    assert generated("solvable")["gap-and-offset"] >= 0.9
    assert max(generated("solvable", strict=True).values()) < 0.01


def test_a_tiers_own_rule_is_no_shortcut():
    assert "first-values" not in guesses(make_problem(Spec("r-trivial")), has_options=True)
    assert "ignoring-copies" not in guesses(make_problem(Spec("aperiodic")), has_options=True)


@given(st.sampled_from(TIERS), lengths, seeds, st.booleans())
def test_order_blind_is_blind_to_order(tier, length, seed, has_options):
    problem = make_problem(Spec(tier, length=length, seed=seed))
    backwards = replace(problem, trace=Trace.from_lines(list(problem.trace.lines())[::-1], 5, 100))
    assert guesses(backwards, has_options)["order-blind"] == guesses(problem, has_options)["order-blind"]


def test_values_left_open_go_by_lot():
    trace = Trace.from_lines([(CONSTANT, register, 1) for register in [0, 1, 2, 0, 0, 0, 0]], 2, 4)
    problem = Problem("own", "r-trivial", trace, (1, 1, 1), values=4)
    assert guesses(problem, has_options=False)["window"] == (1 / 16, (1 + 2 / 4) / 3)
