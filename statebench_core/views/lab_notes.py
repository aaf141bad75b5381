"""The lab's measured results, in words."""

from collections.abc import Mapping

import pandas as pd

from statebench_core.analysis.lab import NOT_RUN, Reach, reaches
from statebench_core.lab.checkpoints import TrainingLog


def holds_to(points: pd.DataFrame, threshold: float = 0.9) -> str:
    """A Markdown list of how far each architecture stays accurate on one tier."""
    groups = sorted(reaches(points, threshold).items(), reverse=True)
    lines = (f"- **{_span(reach)}**: {', '.join(architectures)}" for reach, architectures in groups)
    return "\n".join([f"Exact match stays at {threshold:.0%} or more", "", *lines])


def _span(reach: Reach) -> str:
    if not reach.best:
        return "at no length"
    if reach.worst < reach.best:
        worst = f"{reach.worst:,}" if reach.worst else "none"
        return f"to length {reach.best:,} at best, {worst} at worst"
    return f"to length {reach.best:,}" + (", the longest run" if reach.never_fails else "")


def not_run_note(points: pd.DataFrame) -> str:
    missing = points.loc[~points["own"] & (points["score"] == NOT_RUN), "length"]
    lengths = ", ".join(f"{length:,}" for length in sorted(set(missing)))
    note = f"Not run: length {lengths} for models with attention, which costs the square of the length."
    return note if lengths else ""


def budget_note(recorded: Mapping[str, TrainingLog], tier: str) -> str:
    logs = [log for log in recorded.values() if log.recipe.tier == tier]
    recipe, seconds = logs[0].recipe, [log.cpu_seconds for log in logs]
    return (
        f"{recipe.variables} variables, {recipe.values} values. Each model has about "
        f"{round(logs[0].parameters, -3):,} parameters in {recipe.layers} layers, and had {recipe.steps:,} steps of "
        f"{recipe.batch} problems, which took {min(seconds):.0f} to {max(seconds):.0f} seconds of one CPU core."
    )
