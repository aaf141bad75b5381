"""Accuracy and outcomes along an axis of difficulty."""

import json
from itertools import accumulate
from typing import Any, cast

import altair as alt
import pandas as pd

from statebench_core.analysis.accuracy import METRICS, is_spoiled
from statebench_core.analysis.curves import AXES, POINT, USUAL_VARIANT, Layout
from statebench_core.views.charts import style
from statebench_core.views.charts.screen import IS_A_PHONE
from statebench_core.views.charts.style import Chart, base_chart, finished, share_axis
from statebench_core.views.colors import ACCENT, MUTED, OUTCOME_COLORS
from statebench_core.views.plain_words import SPOILED, TIER_NAMES

PICK = "pick"
_LOG_SCALES = {"length": "log", "tokens": "log", "dependency": "symlog"}
_SHARE_AXES = ("filler", "sensitivity", "arrival")
_CROSS = "M-1-.7L-.7-1L0-.3L.7-1L1-.7L.3 0L1 .7L.7 1L0 .3L-.7 1L-1 .7L-.3 0Z"
_SHORTCUT_LEGEND = alt.Legend(title=None, symbolType=_CROSS, symbolFillColor=MUTED)
_HOLLOW_LEGEND = alt.Legend(title=None, values=[SPOILED], symbolStrokeColor=MUTED, symbolFillColor="transparent")
_DASH_LEGEND = alt.Legend(
    title=None, symbolType="stroke", symbolSize=700, symbolStrokeColor=MUTED, columns=style.on_a_phone(1, 2)
)
# Lines carry their own names while those fit. Otherwise there is a legend.
_MOST_NAMED, _LONGEST_NAME, _LABEL_GAP = 7, 24, 0.07
# The word "chance" goes under its line, unless the axis's numbers are there.
_BESIDE_CHANCE = alt.ExprRef("datum.chance < 0.05 ? -9 : 11")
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


def _clearest_of_chance(table: pd.DataFrame) -> "pd.Series[int]":
    """In each panel, the point whose chance lies farthest from every curve, so that its name is printed over none."""
    room = (table["accuracy"] - table["chance"]).abs().groupby([table["panel"], table["x"]]).transform("min")
    return room.groupby(table["panel"]).idxmax()


def _end_labels(table: pd.DataFrame) -> "pd.Series[float]":
    """The height of each series' name, on the row of its last point. Names are pushed apart until each can be read."""
    heights = pd.Series(float("nan"), table.index)
    ends = table.sort_values("x", kind="stable").drop_duplicates(["panel", "series"], keep="last")
    for _, names in ends.sort_values("accuracy", kind="stable").groupby("panel"):
        spaced = list(accumulate(names["accuracy"], lambda below, height: max(height, below + _LABEL_GAP)))
        from_the_top = [min(height, 1 - _LABEL_GAP * above) for above, height in enumerate(spaced[::-1])]
        heights[names.index] = pd.Series(from_the_top[::-1], names.index)
    return heights


def _drawn(points: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    table = with_scores(points.dropna(subset="accuracy"))
    line = ["panel", "series", "variant"]
    return table.assign(
        drawn_at=style.dodged(table["x"], table["series"] + table["variant"], log=layout.x in _LOG_SCALES),
        alone=table.groupby(line)["x"].transform("size") == 1,
        line=table["series"] + table["variant"],
        shortcut_label="best shortcut",
        replies=is_spoiled(table).map({True: SPOILED, False: ""}),
        draws_chance=_first_of_each_chance_line(table, line),
        names_chance=table.index.isin(_clearest_of_chance(table)),
        named_at=_end_labels(table),
        name=table["series"].replace({tier: f"{name.lower()} ({tier})" for tier, name in TIER_NAMES.items()}),
        short_name=table["series"].replace({tier: name.lower() for tier, name in TIER_NAMES.items()}),
    )


def curve_layers(points: pd.DataFrame, layout: Layout, selectable: bool = False) -> alt.LayerChart:
    """Lines and points with their intervals, chance dashed and the best shortcut dotted.

    A point is hollow if many of its replies could not be read, and ringed if its row `is_picked`.
    """
    table = _drawn(points, layout)
    colors, shapes = style.series_scales(table["series"])
    is_named = table["series"].nunique() <= _MOST_NAMED and table["series"].str.len().max() <= _LONGEST_NAME
    legend = None if is_named else alt.Legend(title=None, columns=style.on_a_phone(1, 3))
    color = alt.Color("series:N", scale=colors, legend=legend)
    x, shares = _x_axis(table, layout.x), share_axis(METRICS[layout.metric])

    # The layers get their data together, at the end: Altair would turn it into text once for each.
    def layer(column: str, only: str = "") -> alt.Chart:
        chart = alt.Chart().encode(x=x, y=alt.Y(f"{column}:Q", **shares), detail="line:N")
        return chart.transform_filter(only) if only else chart

    lines = layer("accuracy").mark_line(strokeWidth=2.5).encode(color=color)
    variants = sorted(set(table["variant"]), key=lambda name: (name not in ("standard", "no filler"), name))
    if len(variants) > 1:
        lines = lines.encode(alt.StrokeDash("variant:N", legend=_DASH_LEGEND).scale(domain=variants, range=_DASHES))
    along = "tick:N" if "tick" in table else "x:Q"
    dots = layer("accuracy").mark_point(filled=True, size=110, opacity=1, cursor="pointer" if selectable else "default")
    dots = dots.encode(
        color=color,
        shape=alt.Shape("series:N", scale=shapes, legend=legend),
        tooltip=cell_tooltips(alt.Tooltip("series:N", title=layout.color), alt.Tooltip(along, title=AXES[layout.x])),
    )
    if (table["replies"] == SPOILED).any():
        dots = dots.encode(
            alt.Stroke("series:N", scale=colors, legend=None),
            alt.FillOpacity("replies:N").scale(domain=["", SPOILED], range=[1, 0]),
            # Vega-Lite draws no legend for a fill's opacity, so the outline carries it.
            alt.StrokeWidth("replies:N", legend=_HOLLOW_LEGEND).scale(domain=["", SPOILED], range=[0, 2]),
        )
    if selectable:
        dots = dots.add_params(alt.selection_point(PICK, fields=POINT, toggle=False))
    layers = [
        layer("low").mark_rule(strokeWidth=2, opacity=0.4).encode(y2="high:Q", color=color),
        layer("chance", "datum.draws_chance").mark_line(color=MUTED, strokeDash=[5, 5], strokeWidth=1.5),
        layer("chance", "datum.names_chance").mark_text(text="chance", color=MUTED, dy=_BESIDE_CHANCE, fontSize=13),
    ]
    if table["alone"].any():
        layers.append(layer("chance", "datum.alone").mark_tick(color=MUTED, size=40, orient="horizontal"))
    if table["shortcut"].notna().any():
        shortcut = layer("shortcut").encode(color=color)
        crosses = shortcut.mark_point(shape="cross", angle=45, size=45, filled=True).encode(
            # Colour and shape are taken, so the crosses get their legend through a constant opacity.
            opacity=alt.Opacity("shortcut_label:N", scale=alt.Scale(range=[0.7, 0.7]), legend=_SHORTCUT_LEGEND),
            tooltip=[alt.Tooltip("shortcut_name:N", title="best shortcut"), alt.Tooltip("shortcut:Q", format=".0%")],
        )
        layers += [shortcut.mark_line(strokeDash=[2, 4], strokeWidth=1.5, opacity=0.7), crosses]
    if is_named:
        # At the panel's right edge, so that the name of a short line is not printed over the longer ones.
        names = layer("named_at", "isValid(datum.named_at)").encode(x=alt.value("width"))
        names = names.mark_text(align="left", dx=6, fontSize=style.on_a_phone(12, 14), fontWeight="bold")
        names = names.transform_calculate(shown_name=f"{IS_A_PHONE} ? datum.short_name : datum.name")
        layers.append(names.encode(text="shown_name:N", color=color))
    if "is_picked" in table and table["is_picked"].any():
        ring = layer("accuracy", "datum.is_picked").mark_point(size=650, strokeWidth=3, opacity=1, color=ACCENT)
        layers.append(ring.encode(description=alt.value("the chosen point")))
    return cast(alt.LayerChart, alt.layer(*layers, lines, dots, data=style.drawable(table)))


def curve_chart(points: pd.DataFrame, layout: Layout, selectable: bool = False, height: int = 400) -> Chart:
    return finished(curve_layers(points, layout, selectable), points.dropna(subset="accuracy")["panel"], height)


def _panel_names(table: pd.DataFrame) -> "pd.Series[str]":
    """A panel for every line of the curve chart, named by what tells it from the others."""
    varying = [column for column in ("panel", "series", "variant") if table[column].nunique() > 1] or ["series"]
    parts = table[varying].to_numpy()
    names = [" · ".join(row[:-1] if row[-1] == USUAL_VARIANT and len(row) > 1 else row) for row in parts]
    return pd.Series(names, table.index, dtype="str")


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
