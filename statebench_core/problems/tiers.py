"""The four tiers, each a line-by-line rewrite of one source trace."""

import numpy as np

from statebench_core.errors import unknown
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Column, Trace

TIERS = ("r-trivial", "aperiodic", "solvable", "general")
TIER_RULES = {
    "r-trivial": "Every update restates a variable's first value.",
    "aperiodic": "Every update overwrites a variable with a constant.",
    "solvable": "Updates add to a variable's own value, wrapping around.",
    "general": "Updates copy between variables, so values swap places.",
}
TIER_WORDS = {
    "r-trivial": "Values never change",
    "aperiodic": "Values are overwritten",
    "solvable": "Values are added to",
    "general": "Values swap places",
}
_ALIASES = {"soluble": "solvable", "periodic": "general", "general-finite": "general"}


def parse_tier(name: str) -> str:
    spelling = "-".join(str(name).lower().replace("_", " ").split())
    tier = _ALIASES.get(spelling, spelling)
    if tier not in TIERS:
        raise unknown("tier", name, TIERS)
    return tier


def ai2_tier_id(tier: str) -> str:
    return "periodic" if tier == "general" else tier


def derive_tier(source: Trace, tier: str) -> Trace:
    """Rewrite a general-tier trace. All tiers but r-trivial pass through the same states."""
    if tier == "general":
        return source
    if tier == "solvable":
        deltas = source.written - source.overwritten
        return with_increments(source, deltas % source.modulus if source.modulus else deltas)
    operands = source.written
    if tier == "r-trivial":
        operands = source.written[source.first_writes][source.targets]
    return _rewritten(source, np.full(len(source), CONSTANT), operands)


def with_increments(source: Trace, deltas: Column) -> Trace:
    """Turn each copy into an increment by that line's delta."""
    copies = source.kinds == COPY
    return _rewritten(source, np.where(copies, INCREMENT, source.kinds), np.where(copies, deltas, source.operands))


def _rewritten(source: Trace, kinds: Column, operands: Column) -> Trace:
    return Trace(
        kinds, source.targets, operands, source.variables, source.modulus, source.has_scratch, source.newcomers
    )


def classify(trace: Trace) -> tuple[str, int | None]:
    """The tier that a program's operations put it in, and the first line that needs that tier."""
    copies = (trace.kinds == COPY) & (trace.operands != trace.targets)
    changes = trace.written != trace.written[trace.first_writes][trace.targets]
    for tier, lines in (("general", copies), ("solvable", trace.kinds == INCREMENT), ("aperiodic", changes)):
        if lines.any():
            return tier, int(lines.argmax())
    return "r-trivial", None
