import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench_core.analysis.horizon.fit import Estimate, Fit, Tally


def fit(right_by_length, problems=20, chance=0.0):
    return Fit(Tally(length, problems, right, chance) for length, right in right_by_length.items())


@pytest.mark.parametrize("chance", [0.0, 0.2])
@pytest.mark.parametrize("ceiling", [1.0, 0.8])
def test_the_horizon_is_halfway_from_100_percent_to_chance_whatever_the_ceiling(chance, ceiling):
    def accuracy(length):
        return chance + (1 - chance) * ceiling / (1 + (2 * ceiling - 1) * (length / 100) ** 2.3)

    found = fit({2**power: 500 * accuracy(2**power) for power in range(3, 12)}, 500, chance).estimate
    assert found.status == "found"
    assert found.low <= 100 <= found.high < 1.3 * found.low


def test_a_horizon_outside_the_lengths_tested_is_only_bounded():
    assert fit({8: 20, 64: 20}).estimate == Estimate("beyond", low=64)
    assert fit({8: 0, 64: 0}).estimate == Estimate("below", high=8)
    assert fit({8: 4, 64: 4}, chance=0.2).estimate == Estimate("below", high=8)


def test_a_steady_middling_model_is_not_given_a_horizon():
    assert fit({8: 150, 64: 150, 512: 150}, problems=200).estimate == Estimate("beyond", low=512)
    assert fit({8: 60, 64: 60, 512: 60}, problems=200).estimate == Estimate("below", high=8)


def test_too_few_trials_give_no_verdict():
    assert fit({8: 1, 64: 0}, problems=1).estimate == Estimate("too few")
    assert fit({16: 10}).estimate == Estimate("too few")


@given(st.dictionaries(st.integers(1, 1_000_000), st.integers(0, 6), min_size=1, max_size=6), st.floats(0, 1))
def test_nothing_is_ever_extrapolated(right_by_length, chance):
    found = fit(right_by_length, 6, chance).estimate
    numbers = [number for number in (found.low, found.horizon, found.high) if number is not None]
    bounded = [min(right_by_length), *numbers, max(right_by_length)]
    assert bounded == sorted(bounded)
    assert (found.horizon is not None) == (found.status == "found")
