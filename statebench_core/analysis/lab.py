"""The lab's trials as points and tables."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.lab.checkpoints import TrainingLog
from statebench_core.lab.curriculum import standard_lengths
from statebench_core.lab.recipe import ARCHITECTURES, Recipe
from statebench_core.problems.family import PLAIN

NOT_RUN = "not run"


def lab_points(
    frame: pd.DataFrame, recorded: Mapping[str, TrainingLog], own: Mapping[str, TrainingLog]
) -> pd.DataFrame:
    """A row for each model and length of its standard test. Seeds are never pooled: they differ too much."""
    models = [(name, log.recipe, False) for name, log in recorded.items()]
    models += [(name, log.recipe, True) for name, log in own.items() if name not in recorded]
    keys, rows = ["model", "tier", "variables", "values", "length"], []
    for name, recipe, is_own in models:
        series = _own_label(name, recipe) if is_own else recipe.architecture
        for length in sorted(set(standard_lengths(recipe))):
            key = (f"lab/{name}", recipe.tier, recipe.variables, recipe.values, length)
            rows.append((*key, series, recipe.seed, is_own))
    expected = pd.DataFrame(rows, columns=[*keys, "series", "seed", "own"])
    plain = (frame["mode"] == "generate") & (frame["family"] == PLAIN.label) & ~frame["ad_hoc"]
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


class Reach(NamedTuple):
    """How far an architecture stays accurate, on its worst and its best seed. 0 means at no length."""

    worst: int
    best: int
    never_fails: bool


def reaches(points: pd.DataFrame, threshold: float) -> dict[Reach, list[str]]:
    """One tier's recorded architectures, grouped by their reach."""
    found: dict[Reach, list[str]] = {}
    recorded = points[~points["own"]].dropna(subset="accuracy")
    for architecture in ARCHITECTURES:
        curves = recorded[recorded["series"] == architecture].sort_values("length")
        passed = [curve["length"][(curve["accuracy"] >= threshold).cummin()] for _, curve in curves.groupby("seed")]
        if lengths := [int(max(each, default=0)) for each in passed]:
            never_fails = bool((curves["accuracy"] >= threshold).all())
            found.setdefault(Reach(min(lengths), max(lengths), never_fails), []).append(architecture)
    return found


def has_swap_eigenvalues(log: TrainingLog) -> bool:
    return any(spread.statement.startswith("swap") for spread in log.eigenvalues)
