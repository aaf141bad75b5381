"""Who is in a program from the start, and when each newcomer arrives."""

from dataclasses import dataclass
from random import Random

import numpy as np

from statebench_core.problems.trace import Trace


@dataclass(frozen=True)
class Size:
    """`variables` counts the opening cast, without the scratch register."""

    variables: int
    values: int
    length: int
    newcomers: int = 0

    @property
    def scratch(self) -> int:
        return self.variables + self.newcomers


def draw_cast(rng: Random, size: Size) -> tuple[list[int], list[int]]:
    """The opening's registers and then the newcomers, each in order of appearance. A name says nothing of which."""
    everyone = rng.sample(range(size.scratch), size.scratch)
    opening = everyone[: size.variables]
    opening.insert(rng.randrange(size.variables + 1), size.scratch)
    return opening, everyone[size.variables :]


def different_values(rng: Random, count: int, values: int) -> list[int]:
    """Values repeat only once all have been used."""
    distinct = rng.sample(range(values), min(count, values))
    return [distinct[index % len(distinct)] for index in range(count)]


def arrival_times(rng: Random, newcomers: int, first: int, last: int) -> list[int]:
    """One time in each of `newcomers` equal parts of the span from `first` to `last`."""
    span = last + 1 - first
    return [first + (part * span + rng.randrange(span)) // newcomers for part in range(newcomers)]


def arrivals_upfront(trace: Trace) -> Trace:
    """The same statements, with every first assignment moved to the top."""
    is_update = np.ones(len(trace), dtype=bool)
    is_update[trace.first_writes] = False
    return trace.select(is_update.argsort(kind="stable"))
