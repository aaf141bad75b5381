"""What all charts share."""

import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import Any, TypeAlias

import altair as alt
import pandas as pd
from altair.utils.schemapi import disable_debug_mode

from statebench_core.analysis.ordering import natural_key
from statebench_core.errors import WorkbenchError
from statebench_core.models.baselines import LADDER
from statebench_core.views.charts.screen import by_screen
from statebench_core.views.colors import CATEGORICAL, MUTED, TIER_COLORS

Chart: TypeAlias = alt.Chart | alt.LayerChart | alt.FacetChart

# Otherwise Altair checks every part of a chart as it is made, and the whole again when it is drawn.
disable_debug_mode()

MAX_ROWS = 5_000
MAX_PANELS = 30


def on_a_phone(narrow: int, otherwise: int) -> alt.ExprRef:
    return alt.ExprRef(by_screen(narrow, otherwise))


CONFIG = alt.Config(
    axis=alt.AxisConfig(labelFontSize=13, titleFontSize=14, titleFontWeight="normal", labelLimit=260),
    legend=alt.LegendConfig(
        orient="top", columns=on_a_phone(2, 0), labelFontSize=14, labelLimit=340, symbolSize=130, symbolOpacity=1
    ),
    view=alt.ViewConfig(stroke=None),
)
_RANKS = {name: rank for rank, name in enumerate([*LADDER, *TIER_COLORS])}
_WORD = re.compile(r"[\w.-]+")
_SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross")


def share_axis(title: str) -> dict[str, Any]:
    """The settings of an x or y channel that runs from 0 to 100%."""
    return {"title": title, "scale": alt.Scale(domain=[0, 1]), "axis": alt.Axis(format=".0%", tickCount=5)}


def share_tooltips(*columns: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{column}:Q", format=".1%") for column in columns]


def cycling_scale(names: Sequence[str], styles: Sequence[str]) -> alt.Scale:
    return alt.Scale(domain=names, range=list(islice(cycle(styles), len(names))))


def series_scales(names: Iterable[str]) -> tuple[alt.Scale, alt.Scale]:
    """Colour and shape, so that colour is never the only cue. A tier looks the same in every chart."""
    present = sorted(set(names))
    tiers = [tier for tier in TIER_COLORS if tier in present]
    if not tiers or len(tiers) < len(present):
        return cycling_scale(present, CATEGORICAL), cycling_scale(present, _SHAPES)
    shapes = dict(zip(TIER_COLORS, _SHAPES, strict=False))
    return cycling_scale(tiers, [TIER_COLORS[t] for t in tiers]), cycling_scale(tiers, [shapes[t] for t in tiers])


def drawable(table: pd.DataFrame) -> pd.DataFrame:
    if len(table) > MAX_ROWS:
        raise WorkbenchError(f"This chart would have {len(table):,} marks, too many to read. Filter the trials.")
    return table


def base_chart(table: pd.DataFrame) -> alt.Chart:
    return alt.Chart(drawable(table))


def _panel_order(name: str) -> tuple[bool, list[object]]:
    """Models go from small to large, and before algorithms. Tiers, and the algorithms that they defeat, get harder."""
    words = _WORD.findall(name.replace(",", ""))
    return "algorithm" in words, [(_RANKS.get(word, -1), natural_key(word)) for word in words]


def _what_differs(names: Sequence[str]) -> dict[str, str]:
    """A panel's title has little room, so the settings that all the panels share are left out of it."""
    parts = {name: name.split(" · ") for name in names}
    shared = set.intersection(*(set(each[1:]) for each in parts.values()))
    return {name: " · ".join(part for part in each if part not in shared) for name, each in parts.items()}


def finished(chart: Any, panels: Iterable[str] = (), height: int = 440, least_width: int = 0) -> Chart:
    """Lay out one panel for each value of the `panel` column, with type large enough for a projector.

    It changes the chart that it is given, since each of Altair's methods would copy all of it.
    """
    names = sorted(dict.fromkeys(panels), key=_panel_order)
    if len(names) > MAX_PANELS:
        raise WorkbenchError(f"This chart would have {len(names)} panels, too many to read. Filter the trials.")
    if len(names) > 1:
        # Sets of four tiers stay together in two columns.
        layouts = [(2, 380)] if len(names) == 2 or len(names) % 4 == 0 else [(3, 245), (2, 380)]
        columns, width = next((layout for layout in layouts if layout[1] >= least_width), (1, 720))
        header = alt.Header(labelFontSize=14, labelFontWeight="bold", labelColor=MUTED, labelLimit=width + 30)
        header.labelExpr = f"{json.dumps(_what_differs(names))}[datum.value]"
        chart.width, chart.height = width, min(height, round(width * 0.75))
        chart = chart.facet(alt.Facet("panel:N", title=None, sort=names, header=header), columns=columns)
        chart.resolve = alt.Resolve(axis=alt.AxisResolveMap(x="independent"))
    else:
        chart.width, chart.height = 720, height
    chart.config = CONFIG
    styled: Chart = chart
    return styled


def captioned(chart: Chart, caption: str) -> Chart:
    """For a chart with no page around it to say what it was made from."""
    heading = [] if chart.title is alt.Undefined else [chart.title.text]
    style: dict[str, Any] = {"anchor": "start", "fontSize": 12, "fontWeight": "normal", "color": MUTED, "offset": 12}
    return chart.properties(title=alt.Title([*heading, *textwrap.wrap(caption, 125)], orient="bottom", **style))


def dodged(x: "pd.Series[Any]", series: "pd.Series[Any]", log: bool) -> "pd.Series[float]":
    """Series are nudged a few pixels apart, so that equal points can each be seen and clicked."""
    x, rank = x.astype(float), series.rank(method="dense")
    nudge = (rank - (rank.max() + 1) / 2) * min(0.016, 0.06 / rank.max())
    if x.nunique() == 1:
        return x + nudge
    if log:
        return (x + 1) * ((x.max() + 1) / (x.min() + 1)) ** nudge - 1
    return x + (x.max() - x.min()) * nudge
