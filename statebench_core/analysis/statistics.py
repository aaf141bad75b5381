"""Intervals and tests. Trials of one source problem are never treated as independent."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

Z_95 = NormalDist().inv_cdf(0.975)
SIGNIFICANCE = 0.05
# (z for a two-sided 5% test + z for 80% power) squared.
_POWER_FACTOR = 7.85
# With no slips observed, assume that they would come in pairs, which widens the interval. That assumption weighs as
# much as two problems that do have some.
_BURST, _BURST_WEIGHT = 2, 2


def wilson(share: ArrayLike, count: ArrayLike, z: float = Z_95) -> tuple[Floats, Floats]:
    """The score interval (Wilson 1927). `count` may be an effective, fractional one."""
    p, n = np.asarray(share, dtype=float), np.asarray(count, dtype=float)
    centre = (p * n + z**2 / 2) / (n + z**2)
    half = z * np.sqrt(n * p * (1 - p) + z**2 / 4) / (n + z**2)
    return np.clip(centre - half, 0, p), np.clip(centre + half, p, 1)


def effective_count(share: ArrayLike, variance: ArrayLike, clusters: ArrayLike, distinct: ArrayLike) -> Floats:
    """How many independent trials would give this cluster-robust variance (after Korn and Graubard 1998).

    With one right-or-wrong trial a cluster, it is the number of trials. It never exceeds the number of distinct
    prompts, and where the data show no variance each cluster counts once.
    """
    p, variance, clusters = (np.asarray(values, dtype=float) for values in (share, variance, clusters))
    matching = np.divide(p * (1 - p), variance, out=clusters.copy(), where=variance > 1e-15)
    corrected = matching * (clusters - 1) / clusters
    return np.asarray(np.clip(corrected, np.minimum(clusters, matching), np.asarray(distinct)), dtype=float)


def clustered_rate(events: ArrayLike, sizes: ArrayLike) -> tuple[float, float, float]:
    """A rate of rare events with its 95% interval, from each problem's events and its number of chances for one.

    A few events cannot show whether they come in bursts, so until there are many the interval allows for that.
    """
    from scipy.special import stdtrit

    hits, chances = np.asarray(events, dtype=float), np.asarray(sizes, dtype=float)
    if not chances.any():
        return math.nan, math.nan, math.nan
    rate, problems, seen = hits.sum() / chances.sum(), int((chances > 0).sum()), int((hits > 0).sum())
    independent = chances.sum() * rate * (1 - rate)
    spread = ((hits - rate * chances) ** 2).sum() * problems / max(1, problems - 1)
    design_effect = max(1.0, spread / independent) if independent else 1.0
    design_effect *= (seen + _BURST * _BURST_WEIGHT) / (seen + _BURST_WEIGHT)
    count = max(problems, chances.sum() / design_effect)
    low, high = wilson(rate, count, float(stdtrit(max(1, problems - 1), 0.975)))
    return float(rate), float(low), float(high)


def _binomial(count: int, chance: float) -> Floats:
    """The chance of each number of successes. `scipy.stats` has this too, but takes a second to import."""
    from scipy.special import betaln, xlog1py, xlogy

    hits, misses = np.arange(count + 1), np.arange(count, -1, -1)
    ways = -betaln(hits + 1, misses + 1) - np.log(count + 1)
    return np.asarray(np.exp(ways + xlogy(hits, chance) + xlog1py(misses, -chance)))


def _chance_of_at_least(differences: NDArray[np.int64], favour: float) -> float:
    """The chance of so large a total, if each problem's difference kept its size and was positive by `favour`."""
    distribution = np.ones(1)
    for size, count in Counter(np.abs(differences[differences != 0]).tolist()).items():
        spaced = np.zeros(size * count + 1)
        spaced[::size] = _binomial(count, favour)
        distribution = np.convolve(distribution, spaced)
    return float(distribution[differences[differences > 0].sum() :].sum())


def sign_flip_p(differences: ArrayLike) -> float:
    """The exact two-sided chance of so large a total if each problem's difference could have either sign.

    For differences of -1, 0 and 1 this is the exact McNemar test.
    """
    values = np.asarray(differences, dtype=np.int64)
    return min(1.0, 2 * _chance_of_at_least(values if values.sum() > 0 else -values, 0.5))


def gap_interval(differences: ArrayLike, sizes: ArrayLike, level: float = SIGNIFICANCE) -> tuple[float, float]:
    """For a paired gap, from each problem's summed difference and number of pairs.

    It leaves out zero exactly when `sign_flip_p` is under `level`.
    """
    values, pairs = np.asarray(differences, dtype=np.int64), np.asarray(sizes, dtype=np.int64)
    return _lowest_gap(values, pairs, level), -_lowest_gap(-values, pairs, level)


def _lowest_gap(differences: NDArray[np.int64], sizes: NDArray[np.int64], level: float) -> float:
    """A gap is the share of pairs that differ, times how far those lean one way, from -1 to 1.

    The lean's bound is where the sign-flip test begins to reject; with one pair a problem that is Clopper and
    Pearson's. The share has Wilson's. The two margins add in quadrature, the second taken at the lean's bound.
    """
    from scipy.optimize import brentq

    pairs = sizes.sum()
    gap, share = differences.sum() / pairs, np.abs(differences).sum() / pairs
    favour = 0.0
    if (differences > 0).any():
        favour = brentq(lambda favour: _chance_of_at_least(differences, favour) - level / 2, 0, 1, xtol=1e-9)
    lean = 2 * favour - 1
    variance = ((np.abs(differences) - share * sizes) ** 2).sum() / pairs**2
    count = effective_count(share, variance, len(sizes), pairs)
    low, high = wilson(share, count, -NormalDist().inv_cdf(level / 2))
    margin_of_share = share - low if lean > 0 else high - share
    return max(-1.0, float(gap - math.hypot(gap - share * lean, lean * margin_of_share)))


def holm_factors(p_values: Sequence[float]) -> list[float]:
    """What Holm's correction multiplies each p by. Dividing an interval's level by it keeps the two in step."""
    raw = np.maximum(p_values, 1e-300)
    order = np.argsort(raw)
    stepped = np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1))
    factors: list[float] = (stepped[np.argsort(order)] / raw).tolist()
    return factors


def problems_needed(gap: float, disagreement: float) -> int:
    """For an 80% chance that a paired 5% test finds a true `gap`. A pair disagrees at least that often."""
    return max(6, math.ceil(_POWER_FACTOR * (max(disagreement, abs(gap)) - gap**2) / gap**2))


def points(share: float) -> str:
    """A share in percentage points. One that is not quite zero is never shown as zero."""
    return f"{share * 100:.0f}" if abs(share) >= 0.005 else f"{share * 100 + 0.0:.1g}"


def with_unit(amount: str) -> str:
    return f"{amount} {'point' if amount.lstrip('+-−') == '1' else 'points'}"


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"
