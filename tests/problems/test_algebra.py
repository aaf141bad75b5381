from math import factorial

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.problems.algebra import MAX_ALGEBRA_VALUES, transition_monoid


def verdicts(monoid):
    return monoid.r_trivial.holds, monoid.aperiodic.holds, monoid.solvable.holds


@pytest.mark.parametrize("values", range(2, MAX_ALGEBRA_VALUES + 1))
@pytest.mark.parametrize("variables", [1, 2])
def test_each_tier_loses_one_more_property(variables, values):
    monoids = [transition_monoid(tier, variables, values) for tier in ("r-trivial", "aperiodic", "solvable")]
    assert [monoid.size for monoid in monoids] == [size**variables for size in (values + 1, values + 1, 2 * values)]
    assert list(map(verdicts, monoids)) == [(True, True, True), (False, True, True), (False, False, True)]


@pytest.mark.parametrize("variables", [2, 3, 4, 5, 6])
def test_swaps_are_solvable_up_to_four_variables(variables):
    monoid = transition_monoid("general", variables)
    assert monoid.size == factorial(variables)
    assert verdicts(monoid) == (False, False, variables < 5)


def test_witnesses_name_the_programs_and_the_groups():
    assert "“a = 0”" in transition_monoid("aperiodic", 1).r_trivial.witness
    assert "“a += 1” never settles: it goes round a cycle of 3" in transition_monoid("soluble", 1, 3).aperiodic.witness
    assert "24 → 12 → 4 → 1" in transition_monoid("general", 4).solvable.witness
    assert "120 → 60 → 60" in transition_monoid("general", 5).solvable.witness


@pytest.mark.parametrize("arguments", [("general", 7), ("solvable", 3), ("aperiodic", 1, 6), ("cyclic", 1)])
def test_sizes_are_bounded(arguments):
    with pytest.raises(WorkbenchError, match=r"must be a whole number from|Unknown tier"):
        transition_monoid(*arguments)
