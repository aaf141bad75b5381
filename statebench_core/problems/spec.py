"""The settings that fix one generated problem, and their limits."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real

from statebench_core.errors import WorkbenchError, check_range, unknown
from statebench_core.hashing import digest
from statebench_core.problems.tiers import parse_tier

MAX_VARIABLES = 26
MAX_VALUES = 10_000
MIN_LENGTH = 3
MAX_LENGTH = 1_000_000
MAX_SEED = 2**53 - 1  # The largest whole number that JSON readers and browsers keep exactly.
MAX_FILLER = 0.9
FILLER_LEVELS = ("easy", "medium", "hard")

_RANGES = {
    "variables": (2, MAX_VARIABLES),
    "values": (2, MAX_VALUES),
    "length": (MIN_LENGTH, MAX_LENGTH),
    "seed": (0, MAX_SEED),
    "index": (0, MAX_SEED),
}


@dataclass(frozen=True)
class Spec:
    """A recipe for one problem. Settings that have no effect are cleared, so equal problems compare equal."""

    tier: str = "general"
    variables: int = 5
    length: int = 16
    values: int = 100
    seed: int = 0
    index: int = 0
    filler: float = 0.0
    filler_level: str | None = "easy"
    strict: bool = False
    source_id: str | None = None
    """Stands in for the derived problem id, to rebuild a source that Ai2 named."""

    def __post_init__(self) -> None:
        settle = self.__dict__.__setitem__
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if not isinstance(value, int) and isinstance(value, Integral):
                settle(name, value := int(value))
            check_range(name.capitalize(), value, low, high)
        if not isinstance(self.filler, float | Real) or not 0 <= self.filler <= MAX_FILLER:
            raise WorkbenchError(f"Filler is a share of the lines, from 0 to {MAX_FILLER}; got {self.filler!r}.")
        level = str(self.filler_level or "easy").strip().lower()
        if level not in FILLER_LEVELS:
            raise unknown("filler level", self.filler_level, FILLER_LEVELS)
        settle("tier", parse_tier(self.tier))
        settle("filler", abs(float(self.filler)))
        settle("filler_level", level if self.filler else None)
        settle("strict", bool(self.strict) and self.tier == "solvable")

    def in_tier(self, tier: str, strict: bool = False) -> "Spec":
        """Like `dataclasses.replace`, without checking the other settings again."""
        spec, tier = object.__new__(Spec), parse_tier(tier)
        vars(spec).update(vars(self), tier=tier, strict=strict and tier == "solvable")
        return spec

    @cached_property
    def problem_id(self) -> str:
        """Shared by every tier, format and filler setting, which is what pairs them."""
        return self.source_id or digest("source", self.seed, self.index, self.variables, self.values, self.length)
