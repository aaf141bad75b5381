"""Accuracy along an axis of difficulty."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import orjson
import pandas as pd

from statebench_core.analysis.accuracy import METRICS, accuracy_by
from statebench_core.analysis.checkpoints import NAMED_AXES, along
from statebench_core.analysis.results import family_of, labels
from statebench_core.errors import WorkbenchError, unknown
from statebench_core.models.judging import is_another
from statebench_core.problems.family import Family
from statebench_core.problems.tiers import TIERS
from statebench_core.running.rounds import Cell
from statebench_core.store.columns import FAMILY_COLUMNS

AXES = {
    "length": "Changes",
    "tokens": "Prompt tokens",
    "variables": "Variables",
    "filler": "Filler share",
    "dependency": "Dependency length",
    "sensitivity": "Sensitivity (coverage)",
    "arrival": "Time of arrival (0%: opening cast)",
    **NAMED_AXES,
}
GROUPINGS = {"model": "setup", "tier": "tier", "format": "format"}
USUAL_VARIANT = "standard"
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
        if self.x == "arrival":
            object.__setattr__(self, "metric", "per-variable")


def natural_facet(frame: pd.DataFrame, color: str) -> str | None:
    """The first grouping, other than the colour's, that would otherwise be mixed together."""
    return next((name for name, column in GROUPINGS.items() if name != color and frame[column].nunique() > 1), None)


def placed(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Give each trial its `panel`, `series`, `variant` and `x`.

    A variant is a line of its own within a series. It keeps apart conditions that colour and panel do not.
    """
    frame = frame[~frame["ad_hoc"]]
    if layout.x == "filler":
        frame = _on_every_level(frame)
    if layout.x == "arrival":
        frame = _for_each_arrival(frame)
    if layout.x in NAMED_AXES:
        frame = along(frame, layout.x)
    variant = labels(frame, FAMILY_COLUMNS, lambda rows: _family_variants(list(map(family_of, rows)), layout))
    if "model" not in (layout.color, layout.facet) and frame["setup"].nunique() > 1:
        variant = frame["setup"] + (", " + variant).mask(variant == "", "")
    return frame.assign(
        panel=frame[GROUPINGS[layout.facet]] if layout.facet else "",
        series=frame[GROUPINGS[layout.color]],
        variant=variant.replace("", USUAL_VARIANT),
        x=frame["place"] if layout.x in NAMED_AXES else _binned(frame[layout.x], layout.x),
    )


def _family_variants(families: list[Family], layout: Layout) -> list[str]:
    """A label for each family. Its filler is left out where all have the same."""
    fillers = [family.filler_label for family in families]
    kinds = [", ".join(family.traits) for family in families]
    if layout.x == "filler":
        fillers = [f"{family.filler_level} filler" for family in families]
    differs = len(set(fillers)) > 1
    return [
        ", ".join(filter(None, [filler if differs else "", kind])) for filler, kind in zip(fillers, kinds, strict=True)
    ]


def _on_every_level(frame: pd.DataFrame) -> pd.DataFrame:
    """No filler is where the curve of each level starts."""
    plain, filled = frame[frame["filler"] == 0], frame[frame["filler"] > 0]
    starts = [plain.assign(filler_level=level) for level in filled["filler_level"].unique()]
    return pd.concat([filled, *starts], ignore_index=True) if starts else frame


def _for_each_arrival(frame: pd.DataFrame) -> pd.DataFrame:
    """A trial once for each time at which some of its variables arrive, scored on those alone."""
    frame = frame.dropna(subset="by_arrival")
    if frame.empty:
        raise WorkbenchError("None of these scored trials has newcomers. Run some that do, or choose another axis.")
    rows = frame.assign(group=list(map(orjson.loads, frame["by_arrival"]))).explode("group", ignore_index=True)
    arrival, accuracy, chance = np.array(rows.pop("group").tolist()).T
    return rows.assign(
        arrival=arrival,
        variable_accuracy=accuracy,
        correct=(accuracy == 1).astype(float),
        variable_chance=chance,
        variable_shortcuts="{}",
    )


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
    return accuracy_by(trials, _named_point(trials), layout.metric).assign(axis=layout.x, metric=layout.metric)


def _named_point(trials: pd.DataFrame) -> list[str]:
    return [*POINT, "tick"] if "tick" in trials else POINT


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
    mix = trials.groupby([*_named_point(trials), "outcome"]).size().rename("trials").reset_index()
    return mix.assign(share=mix["trials"] / mix.groupby(POINT)["trials"].transform("sum"))


def heat_trials(frame: pd.DataFrame) -> pd.DataFrame:
    """Placed in a panel for each model, tier and condition."""
    return placed(frame, Layout(facet="model"))


def heat_cells(frame: pd.DataFrame, metric: str = "exact") -> pd.DataFrame:
    """Length by variables."""
    return accuracy_by(heat_trials(frame), [*POINT, "variables"], metric).assign(metric=metric)


def summary_table(frame: pd.DataFrame, planned: Mapping[Cell, int] | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every cell in words, and the cells themselves. A `planned` cell is listed even if none of it was run."""
    keys = ["setup", "tier", "format", "variables", "values", "family", "length"]
    trials = frame.assign(tier=pd.Categorical(frame["tier"], TIERS))
    cells = accuracy_by(trials, keys)

    def percent(column: str) -> "pd.Series[str]":
        return cells[column].map(lambda share: "–" if pd.isna(share) else f"{share:.0%}")

    shown = [key for key in keys if key not in ("values", "family") or cells[key].nunique() > 1]
    table = (
        cells[shown]
        .rename(columns={"setup": "model", "family": "condition"})
        .assign(
            right=cells["right"].astype(str) + "/" + cells["scored"].astype(str),
            accuracy=percent("accuracy"),
            interval=(percent("low") + " to " + percent("high")).where(cells["scored"] > 0, "–"),
            chance=percent("chance"),
        )
    )
    table = table.join(cells[["unparsed", "cut_off", "too_long", "errors"]])
    if "answered_by" in trials:
        named = trials.dropna(subset="answered_by").drop_duplicates([*keys, "answered_by"])
        others = named[list(map(is_another, named["model"], named["answered_by"]))] if len(named) else named
        if len(others):
            by_cell = others.groupby(keys, observed=True)["answered_by"].agg(", ".join)
            table["answered_by"] = cells.join(by_cell, on=keys)["answered_by"].fillna("")
    if planned and sum(planned.values()) > len(frame):
        table = _with_unfinished(table.assign(attempted=cells["attempted"]), planned)
    return table, cells


def _with_unfinished(table: pd.DataFrame, planned: Mapping[Cell, int]) -> pd.DataFrame:
    keys = list(Cell._fields)
    wanted = pd.DataFrame(list(planned), columns=keys).assign(planned=list(planned.values()))
    whole = table.astype(dict.fromkeys(table.columns.difference(keys), object)).astype({"tier": str})
    whole = (
        whole.merge(wanted, how="outer", on=keys).astype({"tier": pd.CategoricalDtype(list(TIERS))}).sort_values(keys)
    )
    attempted = whole["attempted"].fillna(0).astype(int).groupby([whole[key] for key in keys]).transform("sum")
    whole["not_run"] = (whole["planned"].fillna(0) - attempted).clip(lower=0).astype(int)
    return whole.drop(columns=["attempted", "planned"]).astype({"tier": str}).fillna("–")
