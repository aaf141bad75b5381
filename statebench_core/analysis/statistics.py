"""Intervals and tests. Trials of one source problem are never treated as independent."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

Z_95 = NormalDist().inv_cdf(0.975)
SIGNIFICANCE = 0.05
# (z for a two-sided 5% test + z for 80% power) squared.
_POWER_FACTOR = 7.85
_PERMUTATIONS = 9_999
_PERMUTED_CELLS = 20_000_000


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


def sign_flip_p(differences: ArrayLike) -> float:
    """The exact two-sided chance of so large a total if each problem's difference could have either sign.

    For differences of -1, 0 and 1 this is the exact McNemar test.
    """
    from scipy.stats import binom

    values = np.asarray(differences, dtype=int)
    distribution = np.ones(1)
    for size, count in Counter(np.abs(values[values != 0]).tolist()).items():
        spaced = np.zeros(size * count + 1)
        spaced[::size] = binom.pmf(np.arange(count + 1), count, 0.5)
        distribution = np.convolve(distribution, spaced)
    smaller_side = min(values[values > 0].sum(), -values[values < 0].sum())
    return min(1.0, 2 * float(distribution[: smaller_side + 1].sum()))


def gap_interval(differences: ArrayLike, sizes: ArrayLike) -> tuple[float, float]:
    """95% interval for a paired gap, from each problem's summed difference and number of pairs.

    Bonett and Price (2012) add one flip in each direction. Here those are two whole clusters, and the variance is
    cluster-robust; with one pair a problem the two are the same.
    """
    typical = float(np.mean(np.asarray(sizes)))
    sums, counts = np.append(differences, [typical, -typical]), np.append(sizes, [typical, typical])
    centre = sums.sum() / counts.sum()
    half = Z_95 * math.sqrt(((sums - centre * counts) ** 2).sum()) / counts.sum()
    return max(-1.0, float(centre - half)), min(1.0, float(centre + half))


@dataclass(frozen=True)
class Spread:
    observed: float
    by_chance: float
    """The mean best-to-worst spread when the labels mean nothing."""
    p: float


def spread_test(correct: ArrayLike, trials_per_column: int) -> Spread:
    """Permute the columns within each row; a row holds one problem's right answers under each label."""
    counts = np.asarray(correct, dtype=np.int32)
    observed = np.ptp(counts.sum(axis=0))
    varied = counts[np.ptp(counts, axis=1) > 0]
    rounds = max(999, min(_PERMUTATIONS, _PERMUTED_CELLS // max(1, varied.size)))
    batch = max(1, 1_000_000 // max(1, varied.size))
    rng = np.random.default_rng(0)
    stacks = (np.tile(varied, (min(batch, rounds - done), 1, 1)) for done in range(0, rounds, batch))
    spreads = np.concatenate([np.ptp(rng.permuted(stack, axis=2).sum(axis=1), axis=1) for stack in stacks])
    p = (1 + int((spreads >= observed).sum())) / (1 + rounds)
    return Spread(float(observed / trials_per_column), float(spreads.mean() / trials_per_column), p)


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    adjusted: list[float] = np.minimum(1, stepped)[np.argsort(order)].tolist()
    return adjusted


def problems_needed(gap: float, disagreement: float) -> int:
    """For an 80% chance that a paired 5% test finds a true `gap`. A pair disagrees at least that often."""
    return max(6, math.ceil(_POWER_FACTOR * (max(disagreement, abs(gap)) - gap**2) / gap**2))


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"
