"""Belief maps beside their programs, and the summary of many."""

import altair as alt
import pandas as pd

from statebench_core.studies.beliefs.atlas import Atlas
from statebench_core.studies.beliefs.maps import BeliefMap
from statebench_core.studies.beliefs.survival import EVENTS
from statebench_core.views.charts.style import Chart, base_chart, finished, series_scales, share_axis, share_tooltips
from statebench_core.views.colors import MUTED

# Light enough under dark text, in either theme.
_DISBELIEF, _DOUBT, _BELIEF, _INK = "#EE8A4C", "#F6F0E6", "#5AAEE4", "#1B2027"
_ROW, _LETTER, _LINE_CHARACTERS = 24, 8, 64
# Keys begin with a number of this many digits, which sorts them and is not shown.
_KEY = 8
# Vega trims spaces from a label, but not those behind a mark of no width.
_SPACE, _GUARD = "\u00a0", "\u200b"


def belief_chart(atlas: Atlas) -> Chart:
    return map_chart(atlas) if atlas.shows_maps else survival_chart(atlas.survival)


def _cells(map: BeliefMap, title: str) -> pd.DataFrame:
    cells, trace, names = map.cells, map.program.trace, map.program.names
    lines = cells["statement"].where(
        cells["statement"].str.len() <= _LINE_CHARACTERS, cells["statement"].str[: _LINE_CHARACTERS - 1] + "…"
    )
    numbers = cells["line"].astype(str).mask(cells["is_filler"], "")
    # Labels are set flush right, so equal lengths in a fixed-width font line them up on the left.
    text = numbers.str.rjust(numbers.str.len().max()) + "  " + lines.str.ljust(lines.str.len().max())
    register = cells["variable"].map({name: index for index, name in enumerate(names)})
    is_wrong = cells["top"] != cells["truth"]
    return cells.assign(
        panel=title,
        row=cells["position"].astype(str).str.zfill(_KEY) + _GUARD + text.str.replace(" ", _SPACE) + _GUARD,
        column=register.astype(str).str.zfill(_KEY) + cells["variable"],
        is_written=(register == trace.targets[cells["line"] - 1]) & ~cells["is_filler"],
        is_wrong=is_wrong,
        shown=cells["top"].mask(is_wrong, "×" + _SPACE + cells["top"]),
    )


def map_chart(atlas: Atlas) -> Chart:
    """Each cell holds the model's top value, crossed if it is wrong. A frame marks the variable that a line writes."""
    cells = pd.concat(map(_cells, atlas.maps, atlas.titles), ignore_index=True)
    words = [*cells["shown"], *(word for name in cells["variable"].unique() for word in name.split())]
    width = max(42, _LETTER * max(map(len, words)) + 10)
    bare = {"title": None, "ticks": False, "domain": False, "grid": False, "labelLimit": 0, "labelOverlap": False}
    bare["labelFlush"] = False
    label = f"substring(datum.value, {_KEY})"
    heading_lines = max(len(name.split()) for name in cells["variable"].unique())
    columns = alt.Axis(
        orient="top",
        labelAngle=0,
        labelExpr=f"split({label}, ' ')",
        labelFontWeight="bold",
        labelPadding=6 + 15 * (heading_lines - 1),
        **bare,  # type: ignore[arg-type]
    )
    rows = alt.Axis(labelExpr=label, labelFont="monospace", labelPadding=8, maxExtent=700, **bare)  # type: ignore[arg-type]
    grid = base_chart(cells).encode(x=alt.X("column:O", axis=columns), y=alt.Y("row:O", axis=rows))
    title = "Probability of the true value" if atlas.is_read else "Share of its answers that are right"
    legend = alt.Legend(title=title, titleLimit=400, format=".0%", values=[0, 0.05, 0.25, 0.5, 1], gradientLength=260)
    # Among a hundred values, a quarter of the probability is already a firm belief.
    scale = alt.Scale(type="sqrt", domain=[0, 0.25, 1], range=[_DISBELIEF, _DOUBT, _BELIEF], interpolate="lab")
    tooltip = ["line:Q", "variable:N", "truth:N", "top:N", *share_tooltips("probability")]
    values = {"color": _INK, "fontSize": 13, "tooltip": None}
    layers = [
        grid.mark_rect(width={"band": 0.96}, height={"band": 0.92}, cornerRadius=3).encode(
            fill=alt.Fill("probability:Q", scale=scale, legend=legend), tooltip=tooltip
        ),
        grid.transform_filter(alt.datum.is_written).mark_rect(
            width={"band": 0.92}, height={"band": 0.84}, cornerRadius=3, fill=None, stroke=_INK, strokeWidth=1.6
        ),
        grid.mark_text(**values).encode(text="shown:N", tooltip=tooltip),  # type: ignore[arg-type]
    ]
    chart = finished(alt.layer(*layers)).properties(width=alt.Step(width), height=alt.Step(_ROW))
    config, chart.config = chart.config, alt.Undefined
    header = alt.Header(labelFontSize=16, labelFontWeight="bold", labelColor=MUTED, labelPadding=10, labelLimit=0)
    panels: Chart = chart.facet(
        alt.Facet("panel:N", title=None, sort=atlas.titles, header=header), columns=2, spacing=28, align="none"
    ).resolve_scale(x="independent", y="independent")
    panels.config = config
    return panels


def survival_chart(summary: pd.DataFrame) -> Chart:
    table = summary.dropna(subset="survives").assign(panel=summary["tier"])
    colors, shapes = series_scales(table["format"])
    events = [event for event in EVENTS if event in set(table["event"])]
    rows = base_chart(table).encode(
        y=alt.Y("event:N", sort=events, title=None),
        yOffset=alt.YOffset("format:N", scale=alt.Scale(paddingOuter=0.6)),
        color=alt.Color("format:N", scale=colors, title=None),
    )
    axis = share_axis("Belief that survives, with 95% interval")
    tooltip = ["format:N", "event:N", *share_tooltips("before", "after", "survives", "low", "high"), "problems:Q"]
    whiskers = rows.mark_rule(strokeWidth=3, strokeCap="round").encode(x=alt.X("low:Q", **axis), x2="high:Q")
    points = rows.mark_point(size=130, filled=True, opacity=1).encode(
        x=alt.X("survives:Q", **axis), shape=alt.Shape("format:N", scale=shapes, title=None), tooltip=tooltip
    )
    return finished(whiskers + points, table["panel"], height=60 + len(events) * (20 + 14 * table["format"].nunique()))
