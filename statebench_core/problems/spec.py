"""The settings that fix one generated problem, and their limits."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from statebench_core.errors import WorkbenchError, check_range
from statebench_core.hashing import digest
from statebench_core.problems.family import MAX_NEWCOMERS, PLAIN, Family
from statebench_core.problems.tiers import TIERS, parse_tier
from statebench_core.settings import offered

MAX_VARIABLES = 2 + MAX_NEWCOMERS
MAX_VALUES = 10_000
MIN_LENGTH = 1
# One swap, which takes three assignments.
SHORTEST_PUBLISHED = 3
MAX_LENGTH = 1_000_000
MAX_SEED = 2**53 - 1  # The largest whole number that JSON readers and browsers keep exactly.

# The least that leaves five outcomes for a shuffled stretch ahead of the last third.
SMALLEST_SEALED = {"variables": 4, "values": 5, "length": 16}
# Three counters have five outcomes even at the lab's modulus. With newcomers there may be only one that differs.
_SMALLEST_SEALED_SOLVABLE = SMALLEST_SEALED | {"values": 3}
# With three, the last copy of a simple problem leaves a guesser only two states to choose from.
SIMPLE_VARIABLES = 4

_RANGES = {
    "variables": (2, MAX_VARIABLES),
    "values": (2, MAX_VALUES),
    "length": (MIN_LENGTH, MAX_LENGTH),
    "seed": (0, MAX_SEED),
    "index": (0, MAX_SEED),
}
# The tiers of one source ask for its id one after another.
_digest = lru_cache(maxsize=8)(digest)


@dataclass(frozen=True)
class Spec:
    """A recipe for one problem."""

    tier: str = "general"
    variables: int = 5
    length: int = 16
    values: int = 100
    seed: int = 0
    index: int = 0
    family: Family = PLAIN
    source_id: str | None = None
    """Stands in for the derived problem id, to rebuild a source that Ai2 named."""

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if type(value) is not int or not low <= value <= high:
                object.__setattr__(self, name, check_range(name.capitalize(), value, low, high))
        if self.tier not in TIERS:
            object.__setattr__(self, "tier", parse_tier(self.tier))
        if self.family.sealed:
            self._check_sealable()
        if self.family.newcomers:
            self._check_room_for_newcomers()
        if self.length < SHORTEST_PUBLISHED and not self.family.simple:
            raise WorkbenchError(
                f"Length must be {SHORTEST_PUBLISHED} or more, since a swap takes three lines; got {self.length}. "
                "For shorter problems, use --simple."
            )

    def _check_room_for_newcomers(self) -> None:
        if (total := self.variables + self.family.newcomers) > MAX_VARIABLES:
            raise WorkbenchError(f"Variables and newcomers come to {total}. Ask for at most {MAX_VARIABLES} in all.")
        if self.length < (shortest := shortest_length(self.family)):
            raise WorkbenchError(f"Newcomers need a line before them and a swap after. Use length {shortest} or more.")

    def _check_sealable(self) -> None:
        needs = [
            f"{name} {least} or more (not {getattr(self, name)})"
            for name, least in smallest_sealed(self.tier, self.family.newcomers).items()
            if getattr(self, name) < least
        ]
        if needs:
            raise WorkbenchError(
                f"This problem is too small to seal. Ask for {' and '.join(needs)}, or leave it unsealed."
            )

    @classmethod
    def from_flat(cls, settings: Mapping[str, Any]) -> "Spec":
        """From the spec's own settings and its family's, side by side."""
        family = {field.name: settings[field.name] for field in offered(Family) if field.name in settings}
        own = {name: value for name, value in settings.items() if name not in family}
        return cls(**own, family=Family(**family))

    def in_tier(self, tier: str) -> "Spec":
        settings: dict[str, Any] = vars(self) | {"tier": tier}
        return Spec(**settings)

    @property
    def problem_id(self) -> str:
        """Shared by every tier and format, which is what pairs them.

        A simple problem keeps its id at every length. Its lengths share their opening lines, so every statistic must
        treat them as one problem, and the statistics group trials by this id.
        """
        if self.source_id:
            return self.source_id
        if self.family.simple:
            return _digest("simple", self.seed, self.index, self.variables, self.values)
        return _digest("source", self.seed, self.index, self.variables, self.values, self.length)


def smallest_sealed(tier: str, newcomers: int = 0) -> dict[str, int]:
    return _SMALLEST_SEALED_SOLVABLE if tier == "solvable" and not newcomers else SMALLEST_SEALED


def shortest_length(family: Family) -> int:
    """The same on every tier."""
    if family.sealed:
        return SMALLEST_SEALED["length"]
    if family.simple:
        return MIN_LENGTH
    return SHORTEST_PUBLISHED + 1 if family.newcomers else SHORTEST_PUBLISHED
