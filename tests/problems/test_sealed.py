from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench_core.errors import WorkbenchError
from statebench_core.hashing import digest
from statebench_core.models.baselines import LADDER, strategy
from statebench_core.problems.family import Family
from statebench_core.problems.guessers import guesses
from statebench_core.problems.problem import make_problem, sealed_programs
from statebench_core.problems.spec import Spec, shortest_length
from statebench_core.problems.strategies import EVERY_KIND, follow
from statebench_core.problems.tiers import TIERS, classify
from statebench_core.problems.trace import CONSTANT, COPY
from tests.helpers import flat_spec

SEALED = Family(sealed=True)
PROBLEMS = 200
# Three standard errors of a 20% rate, at that many problems.
LUCK = 0.085


def specs(tiers=TIERS):
    return st.builds(
        Spec,
        tier=st.sampled_from(tiers),
        variables=st.integers(4, 26),
        length=st.integers(16, 40) | st.integers(16, 300),
        values=st.sampled_from([5, 6, 100, 10_000]),
        seed=st.integers(0, 1_000),
        family=st.just(SEALED),
    )


@cache
def cell(tier, length, variables=5):
    return [make_problem(Spec(tier, variables, length, index=index, family=SEALED)) for index in range(PROBLEMS)]


@given(specs())
def test_the_options_are_the_ends_of_five_programs_and_one_is_shown(spec):
    problem, programs = make_problem(spec), sealed_programs(spec)
    assert len(set(problem.options)) == 5
    assert tuple(program.final_state for program in programs) == problem.options
    assert list(programs[problem.correct_option].lines()) == list(problem.trace.lines())
    assert (problem.length, problem.trace.opening) == (spec.length, spec.variables + 1)
    assert classify(problem.trace)[0] == spec.tier
    assert problem.problem_id == Spec("general", spec.variables, spec.length, spec.values, spec.seed).problem_id


@given(specs(TIERS[1:]))
def test_the_five_differ_only_in_the_order_of_lines_before_the_last_third(spec):
    first, *others = (list(program.lines()) for program in sealed_programs(spec))
    tail = -(-spec.length // 3)
    head = spec.variables + 1 + (spec.length // 3 if spec.length >= 40 else 0)
    for lines in others:
        assert Counter(lines) == Counter(first)
        assert (lines[:head], lines[-tail:]) == (first[:head], first[-tail:])


@given(specs())
def test_a_window_of_a_third_neither_gives_the_state_nor_narrows_the_options(spec):
    problem = make_problem(spec)
    seen = follow(problem.trace, EVERY_KIND, spec.length // 3)
    assert None in seen
    assert all(value in (None, option[register]) for option in problem.options for register, value in enumerate(seen))


@given(specs(TIERS[:2]))
def test_a_variable_falls_silent_in_the_first_third(spec):
    trace = make_problem(spec).trace
    assert trace.last_writes(np.arange(len(trace))).min() < trace.registers + spec.length / 3


@given(specs(["general"]))
def test_general_is_whole_swaps_after_its_padding(spec):
    trace, scratch = make_problem(spec).trace, spec.variables
    lines = list(trace.lines(trace.registers + spec.length % 3))
    for at in range(0, len(lines), 3):
        _, left, right = lines[at + 1]
        assert lines[at : at + 3] == [(COPY, scratch, left), (COPY, left, right), (COPY, right, scratch)]
        assert left != right


@pytest.mark.slow
@pytest.mark.parametrize(("variables", "length"), [(5, 16), (26, 16), (5, 64)])
@pytest.mark.parametrize("tier", TIERS[1:])
def test_every_guesser_is_at_chance(tier, variables, length):
    problems = cell(tier, length, variables)
    for has_options in (True, False):
        scores = [guesses(problem, has_options) for problem in problems]
        means = {name: np.mean([score[name].exact for score in scores]) for name in scores[0]}
        assert means == pytest.approx(
            dict.fromkeys(means, 0.2 if has_options else 0), abs=LUCK if has_options else 0.02
        )


@given(specs(TIERS[1:]))
def test_a_guesser_is_right_on_exactly_one_of_the_five_programs(spec):
    """The claim without sampling error. Per variable, nothing beats the most central option, which needs no prompt."""
    problem = make_problem(spec)
    shown = [replace(problem, trace=program, answer=program.final_state) for program in sealed_programs(spec)]
    scores = [guesses(each, has_options=True) for each in shown]
    means = {name: np.mean([score[name] for score in scores], axis=0) for name in scores[0]}
    # Gap-and-offset reads order, and meets the stretch only if the whole tail happens to look like swaps.
    means.pop("gap-and-offset", None)
    for name, (exact, per_variable) in means.items():
        assert exact == pytest.approx(0.2), name
        assert per_variable <= means["consensus"][1] + 1e-9, name


@given(specs(["aperiodic"]))
def test_where_a_value_is_first_and_last_mentioned_is_the_same_in_all_five(spec):
    mentions = [
        [dict(zip(operands, range(len(operands)), strict=True)) for operands in (column, column[::-1])]
        for column in (program.operands.tolist() for program in sealed_programs(spec))
    ]
    assert all(each == mentions[0] for each in mentions)


@given(specs(["solvable"]))
def test_no_solvable_option_can_be_told_without_a_sum(spec):
    problem = make_problem(spec)
    last = problem.trace.last_writes(np.arange(len(problem.trace)))
    for register in np.flatnonzero(problem.trace.kinds[last] == CONSTANT):
        assert len({option[register] for option in problem.options}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("tier", TIERS)
def test_the_right_position_is_uniform(tier):
    counts = Counter(problem.correct_option for problem in cell(tier, 16))
    assert [counts[position] / PROBLEMS for position in range(5)] == pytest.approx([0.2] * 5, abs=LUCK)


@pytest.mark.parametrize(("rung", "tier"), list(enumerate(TIERS)))
def test_the_ladder_holds(rung, tier):
    def share_solved(name):
        return np.mean([tuple(strategy(name)(problem.trace)) == problem.answer for problem in cell(tier, 16)])

    assert share_solved(LADDER[rung]) == 1
    assert all(share_solved(name) < 0.05 for name in LADDER[:rung])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"length": 15}, r"length 16 or more \(not 15\)"),
        ({"variables": 3, "values": 4}, r"variables 4 or more \(not 3\) and values 5 or more \(not 4\)"),
    ],
)
def test_a_size_too_small_is_refused_with_the_smallest_that_works(settings, message):
    with pytest.raises(WorkbenchError, match=message):
        flat_spec(sealed=True, **settings)
    assert shortest_length(SEALED) == 16


@given(specs(["solvable"]), st.sampled_from([3, 4]))
def test_solvable_can_be_sealed_with_the_labs_few_values(spec, values):
    spec = replace(spec, values=values)
    problem = make_problem(spec)
    assert len(set(problem.options)) == 5
    assert tuple(program.final_state for program in sealed_programs(spec)) == problem.options


def test_sealed_deltas_are_independent_already():
    assert make_problem(flat_spec("solvable", sealed=True, strict=True)).family == Family(
        sealed=True, filler_level=None
    )


def test_stored_recipes_keep_giving_the_same_problems():
    problems = [make_problem(Spec(tier, length=length, family=SEALED)) for tier in TIERS for length in (16, 200)]
    assert (
        digest(*[(list(problem.trace.lines()), problem.options) for problem in problems]) == "bff8ad95b0383897373f35bf"
    )
