"""Everything that fixes one training run. Needs no torch."""

from dataclasses import dataclass
from typing import Any

from statebench_core.errors import WorkbenchError, check_range, unknown
from statebench_core.problems.spec import MAX_SEED
from statebench_core.problems.tiers import parse_tier

ARCHITECTURES = {
    "transformer-rope": "Attention with rotary positions.",
    "transformer-nope": "Attention with no positions.",
    "gdn-positive": "Gated DeltaNet with eigenvalues in [0, 1].",
    "gdn-signed": "Gated DeltaNet with eigenvalues in [−1, 1].",
    "hybrid-positive": "Gated DeltaNet with eigenvalues in [0, 1], then attention with no positions.",
    "hybrid-signed": "Gated DeltaNet with eigenvalues in [−1, 1], then attention with no positions.",
    "deltaproduct": "DeltaProduct: two delta-rule steps for each statement. Our addition, and not in the paper.",
}
SHORTEST = 8
HYBRID_PERIOD = 5

# Chosen on validation problems; docs/lab.md says how.
_BY_TIER = {
    "r-trivial": {"values": 8, "steps": 1000, "layers": 2},
    "aperiodic": {"values": 8, "steps": 1000, "layers": 5},
    "solvable": {"values": 3, "steps": 2000, "layers": 5},
    "general": {"values": 8, "steps": 1500, "layers": 2},
}
_LAYERS = {
    ("hybrid-positive", "general"): 5,
    ("hybrid-signed", "general"): 5,
    ("deltaproduct", "aperiodic"): 2,
    ("deltaproduct", "solvable"): 1,
}
_LEARNING_RATES = {
    "transformer-rope": 0.01,
    "transformer-nope": 0.02,
    "gdn-positive": 0.01,
    "gdn-signed": 0.005,
    "hybrid-positive": 0.02,
    "hybrid-signed": 0.01,
    "deltaproduct": 0.01,
}
_SOLVABLE_LEARNING_RATES = _LEARNING_RATES | {"gdn-signed": 0.02, "hybrid-positive": 0.01, "hybrid-signed": 0.02}

_RANGES = {
    "variables": (2, 26),
    "values": (2, 1_000),
    "length": (SHORTEST, 4_000),
    "steps": (1, 10_000_000),
    "polish": (0, 10_000_000),
    "batch": (1, 4_096),
    "layers": (1, 48),
    "width": (8, 2_048),
    "heads": (1, 64),
    "seed": (0, MAX_SEED),
}


@dataclass(frozen=True)
class Recipe:
    architecture: str
    tier: str
    values: int
    steps: int
    layers: int
    learning_rate: float
    variables: int = 5
    length: int = 64
    """The longest training problem."""
    batch: int = 16
    width: int = 48
    heads: int = 6
    seed: int = 0
    # The first release had neither of these, so a log that does not name them means 0.
    polish: int = 0
    """Further steps, small ones and at the training length only."""
    sealed_share: float = 0.0
    """How much of each batch is sealed problems, where their size allows it."""

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            check_range(name.capitalize(), getattr(self, name), low, high)
        if self.architecture not in ARCHITECTURES:
            raise unknown("architecture", self.architecture, ARCHITECTURES)
        if not 0 < self.learning_rate <= 1:
            raise WorkbenchError(f"The learning rate must be above 0 and at most 1; got {self.learning_rate}.")
        if not 0 <= self.sealed_share <= 1:
            raise WorkbenchError(f"The sealed share must be from 0 to 1; got {self.sealed_share}.")
        if self.width % (2 * self.heads):
            raise WorkbenchError(
                f"A width of {self.width} does not give {self.heads} heads an even size each. "
                f"Use a multiple of {2 * self.heads}, or change the number of heads."
            )
        if self.architecture.startswith("hybrid") and self.layers < 2:
            raise WorkbenchError("A hybrid has two kinds of layer. Give it at least 2 layers.")

    @classmethod
    def of(cls, architecture: str, tier: str, **changes: Any) -> "Recipe":
        """The tuned recipe, with any changes that are not None."""
        architecture, tier = architecture.strip().lower().replace("_", "-"), parse_tier(tier)
        if architecture not in ARCHITECTURES:
            raise unknown("architecture", architecture, ARCHITECTURES)
        rates = _SOLVABLE_LEARNING_RATES if tier == "solvable" else _LEARNING_RATES
        tuned: dict[str, Any] = {**_BY_TIER[tier], "learning_rate": rates[architecture], "sealed_share": 0.5}
        tuned["layers"] = _LAYERS.get((architecture, tier), tuned["layers"])
        tuned |= {name: value for name, value in changes.items() if value is not None}
        return cls(architecture, tier, **{"polish": tuned["steps"] // 2} | tuned)

    @property
    def registers(self) -> int:
        return self.variables + 1

    @property
    def total_steps(self) -> int:
        return self.steps + self.polish

    @property
    def writes(self) -> int:
        """Delta-rule steps for each statement."""
        return 2 if self.architecture == "deltaproduct" else 1

    @property
    def attention_layers(self) -> tuple[bool, ...]:
        """Which layers are attention. A hybrid's are every fifth and the last, which fits the paper's ten."""
        family = self.architecture.partition("-")[0]
        if family != "hybrid":
            return (family == "transformer",) * self.layers
        return tuple(n % HYBRID_PERIOD == 0 or n == self.layers for n in range(1, self.layers + 1))

    @property
    def recurrent(self) -> bool:
        return not any(self.attention_layers)
