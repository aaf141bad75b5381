"""The charts of the Learn page."""

import altair as alt
import pandas as pd

from statebench_core.models.baselines import LADDER, WINDOW
from statebench_core.problems.tiers import TIERS
from statebench_core.views.charts.curves import accuracy_tiles, with_scores
from statebench_core.views.charts.style import Chart, base_chart, finished, on_a_phone, series_scales


def ladder_chart(cells: pd.DataFrame) -> Chart:
    table = with_scores(cells.astype({"right": int})).rename(columns={"score": "label"})
    size = on_a_phone(12, 15)
    x = alt.X("tier:N", sort=TIERS, title=None).axis(orient="top", labelAngle=0, labelFontSize=size, labelOverlap=False)
    y = alt.Y("strategy:N", sort=[*LADDER, WINDOW], title="Algorithm").axis(labelFontSize=size)
    return finished(accuracy_tiles(table, x, y, size), height=290)


def reading_chart(lines: pd.DataFrame) -> Chart:
    counts = lines.groupby("tier")["needed"].transform("sum").astype(str)
    last = int(lines["line"].max())
    table = lines.assign(label=lines["tier"] + ": " + counts + f" of {last} lines", start=lines["line"] - 0.85)
    x = alt.X("start:Q", title="Line of the program").scale(domain=[0, last], nice=False)
    strips = base_chart(table).encode(
        x=x.axis(grid=False, tickMinStep=1, format="d"),
        x2="line:Q",
        y=alt.Y("label:N", sort=list(dict.fromkeys(table["label"])), title=None).axis(labelFontSize=on_a_phone(12, 15)),
        color=alt.Color("tier:N", scale=series_scales(TIERS)[0], legend=None),
        opacity=alt.when(alt.datum.needed).then(alt.value(1)).otherwise(alt.value(0.12)),
        tooltip=["line:Q", "needed:N"],
    )
    return finished(strips.mark_bar(height={"band": 0.7}, cornerRadius=0), height=240)


def delta_rule_chart(steps: pd.DataFrame, x_title: str) -> Chart:
    """Lines show what the memory holds, and rings what it should."""
    base = base_chart(steps).encode(
        x=alt.X("step:Q", title=x_title).axis(tickMinStep=1, grid=False).scale(padding=14, nice=False),
        color=alt.Color("slot:N", scale=series_scales(steps["slot"])[0], title=None),
    )
    scale = alt.Scale(domain=[float(steps["wanted"].min()), float(steps["wanted"].max())], padding=14, nice=False)
    stored, wanted = (base.encode(y=alt.Y(y, title="Stored value", scale=scale)) for y in ("stored:Q", "wanted:Q"))
    rings = wanted.mark_point(size=260, strokeWidth=1.5, opacity=0.7, filled=False)
    return finished(rings + stored.mark_line(strokeWidth=2.5) + stored.mark_circle(size=80, opacity=1), height=280)
