"""The lab's trials as points and tables, beside what Ai2 reports."""

from collections.abc import Mapping

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.lab.checkpoints import TrainingLog
from statebench_core.lab.curriculum import standard_lengths
from statebench_core.lab.recipe import ARCHITECTURES, Recipe

NOT_RUN = "not run"
_EASIER = (
    "Gated DeltaNets and hybrids stay almost perfect far past their training length. Transformers learn the "
    "easier tiers, then degrade beyond it."
)
REPORTED_BY_AI2 = {
    "r-trivial": _EASIER,
    "aperiodic": _EASIER,
    "solvable": _EASIER,
    "general": (
        "Transformers never learn this tier. Gated DeltaNet with signed eigenvalues holds to about 10× its "
        "training length; with non-negative ones it degrades at once."
    ),
}
DIFFERENCES = (
    ("Size", "55,000 parameters in 2 layers; about 120,000 in 5 on aperiodic and solvable", "275 million parameters"),
    ("Input", "one token per statement, parsed from the prompt", "training rows that hold the program as text"),
    ("Training signal", "the whole state after every statement", "training rows that state only the final one"),
    ("Lengths", "trained up to 64, tested up to 16,000", "trained up to 256, tested up to 64,000"),
    ("Problems", "5 variables; 8 values, or 3 on solvable", "2 to 16 variables and 100 values in the test set"),
    ("Hybrids", "the last layer is attention: one of two, or of five", "two of ten layers are attention"),
)


def lab_points(
    frame: pd.DataFrame, recorded: Mapping[str, TrainingLog], own: Mapping[str, TrainingLog]
) -> pd.DataFrame:
    """A row for each model and length of its standard test. Seeds are never pooled: they differ too much."""
    models = [(name, log.recipe, False) for name, log in recorded.items()]
    models += [(name, log.recipe, True) for name, log in own.items() if name not in recorded]
    expected = pd.DataFrame(
        [
            (f"lab/{name}", recipe.tier, recipe.variables, recipe.values, length, label, recipe.seed, is_own)
            for name, recipe, is_own in models
            for label in [_own_label(name, recipe) if is_own else recipe.architecture]
            for length in sorted(set(standard_lengths(recipe)))
        ],
        columns=[*(keys := ["model", "tier", "variables", "values", "length"]), "series", "seed", "own"],
    )
    plain = (frame["mode"] == "generate") & (frame["filler"] == 0) & ~frame["strict"] & ~frame["ad_hoc"]
    trials = frame[plain & frame["scored"] & frame["format"].str.startswith(BUILTIN_FORMATS[0])]
    cells = accuracy_by(trials.merge(expected[keys]), keys)
    points = expected.merge(cells, how="left", on=keys)
    points["score"] = [
        NOT_RUN if pd.isna(scored) else f"{right:.0f}/{scored:.0f}"
        for right, scored in zip(points["right"], points["scored"], strict=True)
    ]
    # A model of the user's that was never tested has no curve to show.
    return points[~points["own"] | points.groupby("model")["scored"].transform("count").gt(0)]


def _own_label(name: str, recipe: Recipe) -> str:
    """Says where the model's problems differ from those of the recorded models beside it."""
    usual = Recipe.of(recipe.architecture, recipe.tier)
    notes = {"variables": "{} variables", "values": "{} values", "length": "trained to {}"}
    changed = [
        note.format(getattr(recipe, field))
        for field, note in notes.items()
        if getattr(recipe, field) != getattr(usual, field)
    ]
    return name + (f" ({', '.join(changed)})" if changed else "")


def series_order(points: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys([*ARCHITECTURES, *points["series"]]))


def score_table(points: pd.DataFrame) -> pd.DataFrame:
    """Right over scored for one tier, with a row for each seed."""
    table = points.pivot(index=["series", "seed"], columns="length", values="score").fillna(NOT_RUN)
    table = table.reindex(series_order(points), level="series").rename(columns="{:,}".format)
    return table.rename_axis(index=["model", "seed"], columns=None).reset_index().astype({"seed": str})


def holds_to(points: pd.DataFrame, threshold: float = 0.9) -> str:
    """What one tier's recorded points show, as a Markdown list: how far each architecture stays accurate."""
    reach: dict[tuple[int, int, bool], list[str]] = {}
    recorded = points[~points["own"]].dropna(subset="accuracy")
    for architecture in ARCHITECTURES:
        curves = recorded[recorded["series"] == architecture].sort_values("length")
        passed = [curve["length"][(curve["accuracy"] >= threshold).cummin()] for _, curve in curves.groupby("seed")]
        if lengths := [int(max(each, default=0)) for each in passed]:
            never_fails = bool((curves["accuracy"] >= threshold).all())
            reach.setdefault((min(lengths), max(lengths), never_fails), []).append(architecture)

    def span(worst: int, best: int, never_fails: bool) -> str:
        if not best:
            return "at no length"
        if worst < best:
            return f"to length {best:,} at best, {f'{worst:,}' if worst else 'none'} at worst"
        return f"to length {best:,}" + ", the longest run" * never_fails

    lines = (f"- **{span(*key)}**: {', '.join(reach[key])}" for key in sorted(reach, reverse=True))
    return "\n".join([f"Exact match stays at {threshold:.0%} or more", "", *lines])


def not_run_note(points: pd.DataFrame) -> str:
    missing = points.loc[~points["own"] & (points["score"] == NOT_RUN), "length"]
    lengths = ", ".join(f"{length:,}" for length in sorted(set(missing)))
    return lengths and f"Not run: length {lengths} for models with attention, which costs the square of the length."


def budget_note(recorded: Mapping[str, TrainingLog], tier: str) -> str:
    logs = [log for log in recorded.values() if log.recipe.tier == tier]
    recipe, seconds = logs[0].recipe, [log.cpu_seconds for log in logs]
    return (
        f"{recipe.variables} variables, {recipe.values} values. Each model has about "
        f"{round(logs[0].parameters, -3):,} parameters in {recipe.layers} layers, and had {recipe.steps:,} steps of "
        f"{recipe.batch} problems, which took {min(seconds):.0f} to {max(seconds):.0f} seconds of one CPU core."
    )


def has_swap_eigenvalues(log: TrainingLog) -> bool:
    return any(spread.statement.startswith("swap") for spread in log.eigenvalues)
