import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import binomtest

from statebench_core.analysis.statistics import (
    gap_interval,
    holm_factors,
    problems_needed,
    sign_flip_p,
    wilson,
    with_unit,
)


@pytest.mark.parametrize(
    ("right", "count", "interval"), [(17, 20, (0.640, 0.948)), (20, 20, (0.839, 1)), (0, 10, (0, 0.278))]
)
def test_wilson(right, count, interval):
    assert wilson(right / count, count) == pytest.approx(interval, abs=5e-4)


@pytest.mark.parametrize(("ahead", "behind", "p"), [(5, 0, 0.0625), (6, 0, 0.031), (9, 1, 0.021), (0, 0, 1), (4, 4, 1)])
def test_one_pair_a_problem_is_exact_mcnemar(ahead, behind, p):
    assert sign_flip_p([1] * ahead + [-1] * behind + [0] * 7) == pytest.approx(p, abs=5e-4)


def test_mcnemar_agrees_with_scipy_on_many_flips():
    assert sign_flip_p([1] * 530 + [-1] * 470) == pytest.approx(binomtest(470, 1000).pvalue)


def test_copied_pairs_add_no_evidence():
    differences = np.array([1] * 9 + [-1] + [0] * 10)
    assert sign_flip_p(3 * differences) == pytest.approx(sign_flip_p(differences))
    assert gap_interval(3 * differences, [3] * 20) == pytest.approx(gap_interval(differences, [1] * 20))


@pytest.mark.slow
@pytest.mark.parametrize(("ahead", "behind", "pairs"), [(0.25, 0.05, 1), (0.7, 0.0, 1), (0.3, 0.2, 3)])
def test_the_gaps_interval_covers_the_truth(ahead, behind, pairs):
    chances = [ahead, behind, 1 - ahead - behind]
    draws = np.random.default_rng(0).choice([1, -1, 0], size=(200, 40, pairs), p=chances).sum(axis=2)
    covered = [low <= ahead - behind <= high for low, high in (gap_interval(draw, [pairs] * 40) for draw in draws)]
    assert 0.93 < np.mean(covered) < 1


@pytest.mark.slow
@given(st.lists(st.integers(-3, 3), min_size=1, max_size=25), st.sampled_from([0.05, 0.01]), st.booleans())
@example([1, 1, 1, 1, 1, 0], 0.05, True)
def test_the_interval_and_the_verdict_agree(differences, level, is_single):
    differences, pairs = (np.sign(differences), 1) if is_single else (np.array(differences), 3)
    low, high = gap_interval(differences, [pairs] * len(differences), level)
    assert -1 <= low <= differences.mean() / pairs + 1e-12 <= high + 2e-12 <= 1 + 2e-12
    assert (low > 0 or high < 0) == (sign_flip_p(differences) < level)


def test_holm():
    raw = np.array([0.04, 0.01, 0.03, 0.9])
    assert raw * holm_factors(raw) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_problems_needed():
    assert (problems_needed(0.2, 0.3), problems_needed(0.1, 0.3)) == (52, 228)


def test_one_point_is_singular():
    assert list(map(with_unit, ["1", "−1", "11", "0.1"])) == ["1 point", "−1 point", "11 points", "0.1 points"]
