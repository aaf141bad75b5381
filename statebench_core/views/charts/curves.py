"""Accuracy and outcomes along an axis of difficulty."""

import json
import textwrap
from typing import Any, cast

import altair as alt
import pandas as pd

from statebench_core.analysis.accuracy import METRICS, counts_text, shortcut_advice, who_answered
from statebench_core.analysis.curves import AXES, POINT, Layout, pooling_note
from statebench_core.views.charts import style
from statebench_core.views.charts.style import Chart, base_chart, finished, share_axis
from statebench_core.views.colors import MUTED, OUTCOME_COLORS

PICK = "pick"
_LOG_SCALES = {"length": "log", "tokens": "log", "dependency": "symlog"}
_SHARE_AXES = ("filler", "sensitivity", "arrival")
_CROSS = "M-1-.7L-.7-1L0-.3L.7-1L1-.7L.3 0L1 .7L.7 1L0 .3L-.7 1L-1 .7L-.3 0Z"
_SHORTCUT_LEGEND = alt.Legend(title=None, symbolType=_CROSS, symbolFillColor=MUTED)
_DASH_LEGEND = alt.Legend(
    title=None, symbolType="stroke", symbolSize=700, symbolStrokeColor=MUTED, columns=style.on_a_phone(1, 2)
)
_DASHES = [[1, 0], [7, 4], [2, 3], [10, 3, 2, 3], [14, 5], [4, 8]]


def cell_tooltips(*leading: Any) -> list[Any]:
    shares = style.share_tooltips("accuracy", "low", "high", "chance")
    counted = ("attempted", "unparsed", "cut_off", "too_long", "errors")
    counts = [alt.Tooltip(f"{name}:Q", title=name.replace("_", " ")) for name in counted]
    return [*leading, alt.Tooltip("score:N", title="right / scored"), *shares, *counts]


def with_scores(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.assign(score=cells["right"].astype(str) + "/" + cells["scored"].astype(str))


def _named_axis(table: pd.DataFrame, **options: Any) -> alt.Axis:
    """For revisions and models, whose `x` is only their place in the order."""
    names = json.dumps({f"{x:.0f}": tick for x, tick in zip(table["x"], table["tick"], strict=True)})
    label = f"{names}[datum.value]"
    return alt.Axis(labelExpr=label, labelAngle=-30, labelOverlap="greedy", labelLimit=240, **options)


def _x_axis(points: pd.DataFrame, axis: str) -> alt.X:
    ticks = sorted(points["x"].unique().tolist())
    if "tick" in points:
        scale = alt.Scale(nice=False, zero=False, padding=40)
        return alt.X("drawn_at:Q", title=AXES[axis], scale=scale, axis=_named_axis(points, values=ticks, grid=False))
    kind: Any = _LOG_SCALES.get(axis, "linear")
    title = AXES[axis] + (" (log scale)" if kind != "linear" else "")
    if axis == "tokens" and not points["tokens_exact"].all():
        title = f"{AXES[axis]} (estimated; log scale)"
    number_format = ".0%" if axis in _SHARE_AXES else ",d"
    return alt.X(
        "drawn_at:Q",
        title=title,
        scale=alt.Scale(type=kind, nice=False, zero=False, padding=16 if len(ticks) > 1 else 70),
        axis=alt.Axis(values=ticks, format=number_format, grid=False, labelOverlap="greedy", labelSeparation=6),
    )


def _first_of_each_chance_line(table: pd.DataFrame, line: list[str]) -> "pd.Series[bool]":
    """A line that lies along a longer one is left out: their dashes would fill each other's gaps."""
    drawn: list[set[tuple[str, float, float]]] = []
    draws = pd.Series(False, table.index)
    for _, rows in sorted(table.groupby(line), key=lambda group: -len(group[1])):
        path = set(zip(rows["panel"], rows["x"], rows["chance"].round(2), strict=True))
        if not any(path <= other for other in drawn):
            drawn.append(path)
            draws[rows.index] = True
    return draws


def curve_layers(points: pd.DataFrame, layout: Layout, selectable: bool = False) -> alt.LayerChart:
    """Bands, lines and points, with chance dashed and the best shortcut dotted."""
    table = with_scores(points.dropna(subset="accuracy"))
    line = ["panel", "series", "variant"]
    table = table.assign(
        drawn_at=style.dodged(table["x"], table["series"] + table["variant"], log=layout.x in _LOG_SCALES),
        alone=table.groupby(line)["x"].transform("size") == 1,
        line=table["series"] + table["variant"],
        shortcut_label="best shortcut",
        draws_chance=_first_of_each_chance_line(table, line),
        names_chance=table.index.isin(table.groupby("panel")["x"].idxmax()),
    )
    colors, shapes = style.series_scales(table["series"])
    legend = alt.Legend(
        title=None, columns=style.on_a_phone(2, 4) if layout.color == "tier" else style.on_a_phone(1, 3)
    )
    color = alt.Color("series:N", scale=colors, legend=legend)
    base = base_chart(table).encode(x=_x_axis(table, layout.x), detail="line:N")

    def y(column: str) -> alt.Y:
        return alt.Y(f"{column}:Q", **share_axis(METRICS[layout.metric]))

    def only(flag: str, column: str) -> alt.Chart:
        return base.transform_filter(alt.datum[flag]).encode(y=y(column))

    lines = base.mark_line(strokeWidth=2.5).encode(y=y("accuracy"), color=color)
    variants = sorted(set(table["variant"]), key=lambda name: (name not in ("standard", "no filler"), name))
    if len(variants) > 1:
        lines = lines.encode(alt.StrokeDash("variant:N", legend=_DASH_LEGEND).scale(domain=variants, range=_DASHES))
    along = "tick:N" if "tick" in table else "x:Q"
    dots = base.mark_point(filled=True, size=110, opacity=1, cursor="pointer" if selectable else "default").encode(
        y=y("accuracy"),
        color=color,
        shape=alt.Shape("series:N", scale=shapes, legend=legend),
        tooltip=cell_tooltips(alt.Tooltip("series:N", title=layout.color), alt.Tooltip(along, title=AXES[layout.x])),
    )
    if selectable:
        dots = dots.add_params(alt.selection_point(PICK, fields=POINT, toggle=False))
    layers = [
        base.mark_area(opacity=0.13).encode(y=y("low"), y2="high:Q", color=color),
        only("alone", "low").mark_rule(strokeWidth=2, opacity=0.6).encode(y2="high:Q", color=color),
        only("draws_chance", "chance").mark_line(color=MUTED, strokeDash=[5, 5], strokeWidth=1.5),
        only("alone", "chance").mark_tick(color=MUTED, size=40, orient="horizontal"),
        only("names_chance", "chance").mark_text(text="chance", color=MUTED, align="right", dy=-9, fontSize=13),
    ]
    if table["shortcut"].notna().any():
        shortcut = base.encode(y=y("shortcut"), color=color)
        crosses = shortcut.mark_point(shape="cross", angle=45, size=70, filled=True).encode(
            # Colour and shape have legends already, so the crosses get theirs through a constant opacity.
            opacity=alt.Opacity("shortcut_label:N", scale=alt.Scale(range=[1, 1]), legend=_SHORTCUT_LEGEND),
            tooltip=[alt.Tooltip("shortcut_name:N", title="best shortcut"), alt.Tooltip("shortcut:Q", format=".0%")],
        )
        layers += [shortcut.mark_line(strokeDash=[2, 4], strokeWidth=2), crosses]
    return cast(alt.LayerChart, alt.layer(*layers, lines, dots))


def curve_chart(points: pd.DataFrame, layout: Layout, selectable: bool = False) -> Chart:
    return finished(curve_layers(points, layout, selectable), points.dropna(subset="accuracy")["panel"])


def captioned(chart: Chart, trials: pd.DataFrame, points: pd.DataFrame) -> Chart:
    """For a chart with no page around it to say what was left out, pooled or guessable."""
    text = f"{who_answered(trials)}. {counts_text(trials)}. {pooling_note(trials)} {shortcut_advice(points)}"
    lines = textwrap.wrap(text, 125)
    title = alt.Title(lines, orient="bottom", anchor="start", fontSize=12, fontWeight="normal", color=MUTED, offset=12)
    return chart.properties(title=title)


def _panel_names(table: pd.DataFrame) -> "pd.Series[str]":
    """A panel for every line of the curve chart, named by what tells it from the others."""
    varying = [column for column in ("panel", "series", "variant") if table[column].nunique() > 1] or ["series"]
    return table[varying].agg(" · ".join, axis=1).str.removesuffix(" · standard")


def outcome_chart(mix: pd.DataFrame, axis: str) -> Chart:
    table = mix.assign(panel=_panel_names(mix), order=mix["outcome"].map(list(OUTCOME_COLORS).index))
    scale = alt.Scale(domain=list(OUTCOME_COLORS), range=list(OUTCOME_COLORS.values()))
    number_format = ".0%" if axis in _SHARE_AXES else ",d"
    ticks = _named_axis(mix) if "tick" in mix else alt.Axis(labelAngle=0, format=number_format, labelOverlap=True)
    bars = base_chart(table).encode(
        x=alt.X("x:O", title=AXES[axis], axis=ticks),
        y=alt.Y("share:Q", **share_axis("Share of trials")),
        color=alt.Color("outcome:N", scale=scale, title=None),
        order="order:Q",
        tooltip=["outcome:N", "trials:Q", alt.Tooltip("share:Q", format=".0%")],
    )
    return finished(bars.mark_bar(), table["panel"], height=360)


def accuracy_tiles(table: pd.DataFrame, x: alt.X, y: alt.Y, label_size: int | alt.ExprRef = 13) -> alt.LayerChart:
    """A grid shaded by `accuracy` and labelled with `label`."""
    base = base_chart(table).encode(x=x.scale(paddingInner=0.06), y=y.scale(paddingInner=0.06))
    scale = alt.Scale(domain=[0, 1], range=["#EEF0FA", "#31288F"])
    tiles = base.mark_rect(cornerRadius=3).encode(color=alt.Color("accuracy:Q", scale=scale, legend=None))
    ink = alt.when(alt.datum.accuracy > 0.5).then(alt.value("white")).otherwise(alt.value("#1B2027"))
    return cast(alt.LayerChart, tiles + base.mark_text(fontSize=label_size).encode(text="label:N", color=ink))


def heat_map(cells: pd.DataFrame, metric: str) -> Chart:
    table = with_scores(cells.dropna(subset="accuracy"))
    label = table["score"] if metric == "exact" else table["accuracy"].map("{:.0%}".format)
    table = table.assign(panel=_panel_names(table), label=label)
    x = alt.X("x:O", title=AXES["length"], axis=alt.Axis(labelAngle=0, format=",d", labelOverlap=True))
    tiles = accuracy_tiles(table, x, alt.Y("variables:O", title="Variables", sort="descending"), 12)
    height, width = 80 + 44 * table["variables"].nunique(), 42 * table["x"].nunique()
    return finished(tiles.encode(tooltip=cell_tooltips()), table["panel"], height, least_width=width)
