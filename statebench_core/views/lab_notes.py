"""The lab's measured results, in words."""

from collections.abc import Mapping

import pandas as pd

from statebench_core.lab.checkpoints import TrainingLog
from statebench_core.lab.recipe import ARCHITECTURES

NOT_RUN_NOTE = (
    "The test of a recorded model stopped after two lengths in a row under 10%; that of your own goes on. For a "
    "model with attention, both end at 2,560, since attention costs the square of the length."
)


def holds_to(points: pd.DataFrame, threshold: float = 0.9) -> str:
    """A Markdown list of how far each recorded architecture stays accurate on one tier, on its best and worst seed."""
    spans: dict[tuple[int, int, bool], list[str]] = {}
    recorded = points[~points["own"]].dropna(subset="accuracy").sort_values("length")
    for series in sorted(set(recorded["series"]), key=lambda name: list(ARCHITECTURES).index(name.partition(",")[0])):
        curves = recorded[recorded["series"] == series]
        passed = [curve["length"][(curve["accuracy"] >= threshold).cummin()] for _, curve in curves.groupby("seed")]
        lengths = [int(max(each, default=0)) for each in passed]
        never_fails = bool((curves["accuracy"] >= threshold).all())
        spans.setdefault((min(lengths), max(lengths), never_fails), []).append(f"`{series}`")
    lines = (f"- **{_span(*span)}**: {', '.join(names)}" for span, names in sorted(spans.items(), reverse=True))
    return "\n".join([f"Exact match stays at {threshold:.0%} or more", "", *lines])


def _span(worst: int, best: int, never_fails: bool) -> str:
    if not best:
        return "at no length"
    if worst < best:
        return f"to length {best:,} at best, {f'{worst:,}' if worst else 'none'} at worst"
    return f"to length {best:,}" + (", the longest run" if never_fails else "")


def budget_note(recorded: Mapping[str, TrainingLog], tier: str) -> str:
    logs = [log for log in recorded.values() if log.recipe.tier == tier]

    def span(numbers: list[float]) -> str:
        return " to ".join(f"{number:,.0f}" for number in sorted({min(numbers), max(numbers)}))

    recipe = logs[0].recipe
    return (
        f"{recipe.variables} variables, {recipe.values} values. The models have "
        f"{span([round(log.parameters, -3) for log in logs])} parameters, and had "
        f"{span([log.recipe.total_steps for log in logs])} steps of {recipe.batch} problems, which took "
        f"{span([log.cpu_seconds for log in logs])} seconds of one CPU core."
    )
