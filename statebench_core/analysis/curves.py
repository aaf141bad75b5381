"""Accuracy along an axis of difficulty."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statebench_core.analysis.accuracy import METRICS, accuracy_by
from statebench_core.errors import unknown
from statebench_core.problems.tiers import TIERS

AXES = {
    "length": "Assignments",
    "tokens": "Prompt tokens",
    "variables": "Variables",
    "filler": "Filler share",
    "dependency": "Dependency length",
    "sensitivity": "Sensitivity (coverage)",
}
GROUPINGS = {"model": "setup", "tier": "tier", "format": "format"}
_MAX_EXACT_LENGTHS = 40


@dataclass(frozen=True)
class Layout:
    x: str = "length"
    color: str = "tier"
    facet: str | None = None
    metric: str = "exact"

    def __post_init__(self) -> None:
        choices = {"axis": (self.x, AXES), "color": (self.color, GROUPINGS), "metric": (self.metric, METRICS)}
        for kind, (given, known) in (choices | {"facet": (self.facet or self.color, GROUPINGS)}).items():
            if given not in known:
                raise unknown(kind, given, known)


def natural_facet(frame: pd.DataFrame, color: str) -> str | None:
    """The first grouping, other than the colour's, that would otherwise be mixed together."""
    return next((name for name, column in GROUPINGS.items() if name != color and frame[column].nunique() > 1), None)


def placed(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Give each trial its `panel`, `series`, `variant` and `x`.

    A variant is a line of its own within a series. It keeps apart what must never be pooled: models and their
    settings, filler and strictness.
    """
    frame = frame[~frame["ad_hoc"]]
    if layout.x == "filler":
        frame = _on_every_level(frame)
    shown = (layout.color, layout.facet)
    variant = pd.Series("", frame.index, dtype="str")
    if "model" not in shown and frame["setup"].nunique() > 1:
        variant += frame["setup"] + ", "
    if layout.x == "filler":
        if frame["filler_level"].nunique() > 1:
            variant += frame["filler_level"] + " filler, "
    elif frame["filler"].nunique() > 1 or frame["filler_level"].nunique() > 1:
        variant += filler_labels(frame) + ", "
    if frame["strict"].any():
        variant += frame["strict"].map({True: "strict, ", False: ""}).astype("str")
    return frame.assign(
        panel=frame[GROUPINGS[layout.facet]] if layout.facet else "",
        series=frame[GROUPINGS[layout.color]],
        variant=variant.str.removesuffix(", ").replace("", "standard"),
        x=_binned(frame[layout.x], layout.x),
    )


def filler_labels(frame: pd.DataFrame) -> "pd.Series[str]":
    shares = frame["filler"].map({share: f"{share:.0%} " for share in frame["filler"].unique()}).astype("str")
    return (shares + frame["filler_level"] + " filler").where(frame["filler"] > 0, "no filler")


def condition_labels(frame: pd.DataFrame) -> "pd.Series[str]":
    return filler_labels(frame) + frame["strict"].map({True: ", strict", False: ""}).astype("str")


def _on_every_level(frame: pd.DataFrame) -> pd.DataFrame:
    """No filler is where the curve of each level starts."""
    plain, filled = frame[frame["filler"] == 0], frame[frame["filler"] > 0]
    starts = [plain.assign(filler_level=level) for level in filled["filler_level"].unique()]
    return pd.concat([filled, *starts], ignore_index=True) if starts else frame


def _binned(values: "pd.Series[float]", axis: str) -> "pd.Series[float]":
    if axis == "sensitivity":
        return (values * 10).round() / 10
    if axis in ("tokens", "dependency") or (axis == "length" and values.nunique() > _MAX_EXACT_LENGTHS):
        nearest_power = 2 ** np.log2(values.clip(lower=1).to_numpy()).round()
        return pd.Series(nearest_power, values.index).where(values > 0, 0.0)
    return values.astype(float)


POINT = ["panel", "series", "variant", "x"]


def curve_points(trials: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """`trials` come from `placed`."""
    return accuracy_by(trials, POINT, layout.metric)


def pooling_note(trials: pd.DataFrame) -> str:
    """Says what the points mix together; empty if nothing."""
    nouns = {
        "tier": "tiers",
        "format": "formats",
        "variables": "variable counts",
        "length": "lengths",
        "values": "value counts",
    }
    mixed = trials.drop_duplicates([*POINT, *nouns]).groupby(POINT)[list(nouns)].nunique().max()
    pooled = [f"{mixed[column]} {noun}" for column, noun in nouns.items() if mixed[column] > 1]
    return f"Points pool up to {', '.join(pooled)}; intervals cluster on the source problem." if pooled else ""


def outcome_mix(trials: pd.DataFrame) -> pd.DataFrame:
    mix = trials.groupby([*POINT, "outcome"]).size().rename("trials").reset_index()
    return mix.assign(share=mix["trials"] / mix.groupby(POINT)["trials"].transform("sum"))


def heat_cells(frame: pd.DataFrame, metric: str = "exact") -> pd.DataFrame:
    """Length by variables, in a panel for each model, tier and condition."""
    trials = placed(frame, Layout(facet="model"))
    return accuracy_by(trials, [*POINT, "variables"], metric)


def effective_lengths(frame: pd.DataFrame, threshold: float, metric: str = "exact") -> pd.DataFrame:
    """The last length before the first one whose accuracy is under `threshold`."""
    trials = frame[~frame["ad_hoc"]]
    trials = trials.assign(condition=condition_labels(trials), tier=pd.Categorical(trials["tier"], TIERS))
    keys = ["setup", "tier", "format", "variables", "values", "condition"]
    cells = accuracy_by(trials, [*keys, "length"], metric).dropna(subset="accuracy")
    rows = []
    for key, curve in cells.groupby(keys, observed=True):
        lengths, failing = curve["length"].tolist(), (curve["accuracy"] < threshold - 1e-9).tolist()
        first = failing.index(True) if any(failing) else None
        verdict = f"≥ {lengths[-1]:,}" if first is None else f"{lengths[first - 1]:,}" if first else f"< {lengths[0]:,}"
        rows.append((*key, verdict, f"{lengths[0]:,} to {lengths[-1]:,}", int(curve["scored"].min())))
    return pd.DataFrame(rows, columns=["model", *keys[1:], "effective length", "lengths tested", "fewest scored"])


def summary_table(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every cell in words, for a terminal, and the cells themselves."""
    keys = ["setup", "tier", "format", "variables", "values", "condition", "length"]
    trials = frame.assign(condition=condition_labels(frame), tier=pd.Categorical(frame["tier"], TIERS))
    cells = accuracy_by(trials, keys)

    def percent(column: str) -> "pd.Series[str]":
        return cells[column].map(lambda share: "–" if pd.isna(share) else f"{share:.0%}")

    shown = [key for key in keys if key not in ("values", "condition") or cells[key].nunique() > 1]
    table = (
        cells[shown]
        .rename(columns={"setup": "model"})
        .assign(
            right=cells["right"].astype(str) + "/" + cells["scored"].astype(str),
            accuracy=percent("accuracy"),
            interval=(percent("low") + " to " + percent("high")).where(cells["scored"] > 0, "–"),
            chance=percent("chance"),
        )
    )
    return table.join(cells[["unparsed", "cut_off", "too_long", "errors"]]), cells
