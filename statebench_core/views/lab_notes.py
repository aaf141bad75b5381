"""The lab's measured results, in words."""

from collections.abc import Mapping

import pandas as pd

from statebench_core.lab.checkpoints import TrainingLog
from statebench_core.lab.recipe import Recipe
from statebench_core.teaching.lab_results import series_order

NOT_RUN_NOTE = (
    "A recorded network's test stopped after two lengths in a row under 10%. The test of your own network goes on. For "
    "transformers and hybrids both end at 2,560, since twice the length costs them four times the work."
)
DESIGNS_NOTE = (
    "A **transformer** can look back at every line, and may be told the lines' **positions**. A **memory** reads one "
    "line at a time into a store of fixed size. One kind can only let a stored number **fade**, and another can also "
    "**flip** its sign. A **hybrid** is a memory that can also look back."
)
DESIGN_DESCRIPTIONS = {
    "transformer-rope": "Looks back at every line, and is told how far back each one is.",
    "transformer-nope": "Looks back at every line, and is not told their positions.",
    "gdn-positive": "Reads a line at a time into a memory of fixed size, in which a number can stay or fade.",
    "gdn-signed": "Reads a line at a time into a memory of fixed size, in which a number can also flip its sign.",
    "hybrid-positive": "The memory that only fades, with a last layer that looks back at every line.",
    "hybrid-signed": "The memory that can flip, with a last layer that looks back at every line.",
    "deltaproduct": "The memory that can flip, updated twice for each line. We added it; it is not in Ai2's paper.",
}


def holds_to(points: pd.DataFrame, threshold: float = 0.9) -> str:
    """A Markdown list of how far each recorded architecture stays accurate on one tier, on its best and worst seed."""
    spans: dict[tuple[int, int, bool], list[str]] = {}
    recorded = points[~points["own"]].dropna(subset="accuracy").sort_values("length")
    for series in sorted(set(recorded["series"]), key=series_order(recorded).index):
        curves = recorded[recorded["series"] == series]
        passed = [curve["length"][(curve["accuracy"] >= threshold).cummin()] for _, curve in curves.groupby("seed")]
        lengths = [int(max(each, default=0)) for each in passed]
        never_fails = bool((curves["accuracy"] >= threshold).all())
        spans.setdefault((min(lengths), max(lengths), never_fails), []).append(series)
    lines = (f"- **{_span(*span)}**: {'; '.join(names)}" for span, names in sorted(spans.items(), reverse=True))
    return "\n".join([f"At least {threshold:.0%} of the answers are right:", "", *lines])


def _span(worst: int, best: int, never_fails: bool) -> str:
    if not best:
        return "at no length"
    if worst < best:
        return f"to length {best:,} at best, {f'{worst:,}' if worst else 'none'} at worst"
    return f"to length {best:,}" + (", the longest tested" if never_fails else "")


def budget_note(recorded: Mapping[str, TrainingLog], tier: str) -> str:
    logs = [log for log in recorded.values() if log.recipe.tier == tier]

    def span(numbers: list[float]) -> str:
        return " to ".join(f"{number:,.0f}" for number in sorted({min(numbers), max(numbers)}))

    recipe = logs[0].recipe
    return (
        f"The problems have {recipe.variables} variables and {recipe.values} possible values. The networks have "
        f"{span([round(log.parameters, -3) for log in logs])} parameters, the numbers that training adjusts. Each was "
        f"trained for {span([log.recipe.total_steps for log in logs])} steps of {recipe.batch} problems, which took "
        f"{span([log.cpu_seconds for log in logs])} seconds on one processor core."
    )


def steps_note(recipe: Recipe) -> str:
    if not recipe.polish:
        return f"It learns from {recipe.batch} problems in each step."
    return (
        f"It trains for {recipe.steps:,} steps, and is then polished with {recipe.polish:,} smaller ones: "
        f"{recipe.total_steps:,} in all. In each step it learns from {recipe.batch} problems."
    )
