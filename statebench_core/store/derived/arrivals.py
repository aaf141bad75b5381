"""A trial's per-variable accuracy, by when each variable arrived."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from statebench_core.scoring.score import AnswerKey, Score

PARTS = 4


def by_arrival(
    shares: Sequence[float], key: AnswerKey, score: Score, values: int | None
) -> list[tuple[float, float, float]]:
    """For the opening cast, and each quarter of the program in which somebody arrives: its end, accuracy and chance."""
    groups = defaultdict(list)
    reading, truth = score.reading or [None] * len(shares), key.spelled(key.answer)
    for register, share in enumerate(shares):
        is_right = [option[register] == key.answer[register] for option in key.options]
        chance = fmean(is_right) if is_right else 1 / values if values else 0.0
        groups[math.ceil(share * PARTS) / PARTS].append((reading[register] == truth[register], chance))
    return [
        (end, round(fmean(right for right, _ in group), 4), round(fmean(chance for _, chance in group), 4))
        for end, group in sorted(groups.items())
    ]
