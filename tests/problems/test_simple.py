"""The simple family."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import statebench_core as sb
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT
from tests.planted import wrong_when

KINDS = {"r-trivial": CONSTANT, "aperiodic": CONSTANT, "solvable": INCREMENT, "general": COPY}
SIZES = {"variables": st.integers(2, 9), "length": st.integers(1, 40), "index": st.integers(0, 999)}


@given(st.sampled_from(sb.TIERS), st.sampled_from([6, 100]), *SIZES.values())
def test_each_line_is_one_change_of_its_tier_and_ignoring_them_is_never_right(tier, values, variables, length, index):
    size = {"variables": variables, "values": values, "index": index}
    problem = sb.problem(tier, simple=True, length=length, **size)
    trace, lines = problem.trace, list(problem.trace.lines())
    assert (trace.has_scratch, len(lines)) == (False, variables + length)
    assert {kind for kind, _, _ in lines[variables:]} == {KINDS[tier]}
    assert all(1 <= delta <= 9 for kind, _, delta in lines if kind == INCREMENT)
    assert (trace.state_after(variables) == problem.answer) == (tier == "r-trivial")
    longer = sb.problem(tier, simple=True, length=length + 7, **size)
    assert list(longer.trace.lines())[: len(lines)] == lines


@given(*SIZES.values())
def test_copies_lose_only_the_value_that_the_first_one_destroys(variables, length, index):
    problem = sb.problem("general", simple=True, variables=variables, length=length, index=index)
    assert len(set(problem.answer)) == variables - 1


@pytest.mark.parametrize("mode", ["generate", "choice", "likelihood"])
def test_every_format_and_mode_can_ask_them(mode):
    grid = sb.Grid(simple=True, formats=sb.FORMATS, variables=4, lengths=[1, 4], problems=1)
    assert set(sb.run("baseline/exact", grid, mode=mode)["outcome"]) == {"correct"}


def test_they_can_be_told_in_turns_and_after_examples():
    grid = sb.Grid(simple=True, formats="python", variables=4, lengths=8, problems=2)
    assert set(sb.run("baseline/exact", grid, turns=3, shots=2)["outcome"]) == {"correct"}


def test_the_audit_finds_their_shortcuts():
    report = sb.audit(sb.Grid(simple=True, tiers="general", variables=4, lengths=4, problems=100), mode="generate")
    assert report["beats_chance"].any()


def test_a_search_steps_down_to_them_and_says_so():
    table = sb.horizon("baseline/window-10", tiers=["general", "r-trivial"], variables=4, max_length=64).table
    row = table.set_index("tier").loc["general"]
    assert (row["simple"], row["status"]) == (True, "found") and 4 < row["horizon"] < 12


def test_a_search_is_content_with_one_to_three_changes():
    gentle = wrong_when(lambda trace, _, rng: rng.random() > 0.7**trace.length)
    [row] = sb.horizon(gentle, tiers="aperiodic", simple=True, version="1").table.itertuples()
    assert (row.low, row.high) == (1, 3) and row.calls < 150


def test_lengths_of_one_problem_count_for_less_than_independent_problems():
    def width(grids):
        frames = [sb.run(by_problem, grid, version="1") for grid in grids]
        row = sb.scorecard(pd.concat(frames)).table.iloc[0]
        return row["high"] / row["low"]

    def fails_by_its_first_value(trace, *_):
        return trace.length > 2 ** (trace.operands[0] / 20)

    by_problem = wrong_when(fails_by_its_first_value)
    kind, lengths = {"simple": True, "tiers": "aperiodic", "variables": 4, "problems": 30}, [1, 2, 4, 8, 16, 32]
    nested = width([sb.Grid(**kind, lengths=lengths)])
    assert nested > width(sb.Grid(**kind, lengths=length, seed=length) for length in lengths)
