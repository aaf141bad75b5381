"""The lab's trials as points, horizons and tables."""

from collections.abc import Mapping

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.horizon.fit import Fit, Tally
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.lab.checkpoints import TrainingLog
from statebench_core.lab.curriculum import standard_lengths
from statebench_core.lab.recipe import Recipe
from statebench_core.problems.family import Family

NOT_RUN = "not run"
# For readers who have not met the architectures.
DESIGNS = {
    "transformer-rope": "Transformer, with positions",
    "transformer-nope": "Transformer, no positions",
    "gdn-positive": "Memory that only fades",
    "gdn-signed": "Memory that can flip",
    "hybrid-positive": "Hybrid that only fades",
    "hybrid-signed": "Hybrid that can flip",
    "deltaproduct": "Memory that flips twice",
}
_LONGER = ", trained longer"


def lab_points(
    frame: pd.DataFrame, recorded: Mapping[str, TrainingLog], own: Mapping[str, TrainingLog], sealed: bool = False
) -> pd.DataFrame:
    """A row for each model and length of its standard test. Seeds are never pooled: they differ too much."""
    models = [(name, log.recipe, False) for name, log in recorded.items()]
    models += [(name, log.recipe, True) for name, log in own.items() if name not in recorded]
    keys, rows = ["model", "tier", "variables", "values", "length"], []
    for name, recipe, is_own in models:
        series = _own_label(name, recipe) if is_own else design_label(recipe)
        for length in sorted(set(standard_lengths(recipe))):
            key = (f"lab/{name}", recipe.tier, recipe.variables, recipe.values, length)
            rows.append((*key, series, recipe.seed, recipe.length, is_own))
    expected = pd.DataFrame(rows, columns=[*keys, "series", "seed", "trained_to", "own"])
    plain = (frame["mode"] == "generate") & (frame["family"] == Family(sealed=sealed).label) & ~frame["ad_hoc"]
    trials = frame[plain & frame["scored"] & frame["format"].str.startswith(BUILTIN_FORMATS[0])]
    cells = accuracy_by(trials.merge(expected[keys]), keys)
    points = expected.merge(cells, how="left", on=keys)
    points["score"] = [
        NOT_RUN if pd.isna(scored) else f"{right:.0f}/{scored:.0f}"
        for right, scored in zip(points["right"], points["scored"], strict=True)
    ]
    # A model of the user's that was never tested has no curve to show.
    return points[~points["own"] | points.groupby("model")["scored"].transform("count").gt(0)]


def design_label(recipe: Recipe) -> str:
    is_long = recipe.polish > Recipe.of(recipe.architecture, recipe.tier).polish
    return DESIGNS[recipe.architecture] + (_LONGER if is_long else "")


def network_label(recipe: Recipe) -> str:
    """A recorded network, by its design and by what sets it apart from others of that design."""
    notes = [design_label(recipe)]
    if not recipe.polish:
        notes.append("not polished")
    if recipe.seed:
        notes.append(f"seed {recipe.seed}")
    return ", ".join(notes)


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
    return list(dict.fromkeys([*DESIGNS.values(), *points["series"]]))


def lab_horizons(points: pd.DataFrame) -> pd.DataFrame:
    """A row for each model. `length` is its horizon, or the bound on it where that lies outside the lengths tested."""
    about, rows = ["model", "series", "tier", "seed", "trained_to"], []
    for key, curve in points.dropna(subset="accuracy").groupby(about, sort=False):
        fit = Fit(map(Tally, curve["length"], curve["scored"].astype(int), curve["right"], curve["chance"]))
        found = fit.estimate
        tested = {"shortest": fit.shortest, "longest": fit.longest, "calls": fit.problems}
        length = found.horizon or found.low or found.high
        rows.append(dict(zip(about, key, strict=True)) | vars(found) | tested | {"length": length})
    table = pd.DataFrame(rows).astype(dict.fromkeys(("horizon", "low", "high", "length"), "float64"))
    return table.assign(multiple=table["length"] / table["trained_to"])


def score_table(points: pd.DataFrame) -> pd.DataFrame:
    """Right over scored for one tier, with a row for each seed."""
    table = points.pivot(index=["series", "seed"], columns="length", values="score").fillna(NOT_RUN)
    table = table.reindex(series_order(points), level="series").rename(columns="{:,}".format)
    return table.rename_axis(index=["model", "seed"], columns=None).reset_index().astype({"seed": str})


def has_swap_eigenvalues(log: TrainingLog) -> bool:
    return any(spread.statement.startswith("swap") for spread in log.eigenvalues)
