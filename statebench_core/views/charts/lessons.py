"""The charts of the Learn page."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from statebench_core.models.baselines import WINDOW
from statebench_core.problems.tiers import TIERS
from statebench_core.teaching.games import GAME_NAMES, WAYS_OF_READING
from statebench_core.teaching.race import YOU
from statebench_core.views.charts.curves import accuracy_tiles, with_scores
from statebench_core.views.charts.style import Chart, base_chart, cycling_scale, finished, on_a_phone, series_scales
from statebench_core.views.racers import LOOKS


def race_chart(curves: pd.DataFrame, models: Sequence[str]) -> Chart:
    """The models' curves, with the student's run over them as a dashed line."""
    lengths = sorted(set(curves["length"].tolist()))
    table = curves.assign(score=curves["right"].astype(str) + " of " + curves["scored"].astype(str))
    colors = cycling_scale([YOU, *models], [look.color for look in LOOKS])
    shapes = cycling_scale([YOU, *models], [look.shape for look in LOOKS])
    x = alt.X("length:Q", title="Changes in the problem").scale(type="log", nice=False, padding=18)
    y = alt.Y("accuracy:Q", title="Answered right").scale(domain=[0, 1], padding=14, nice=False)
    base = base_chart(table).encode(
        x=x.axis(values=lengths, grid=False, format="d"),
        y=y.axis(format=".0%", values=[0, 0.5, 1]),
        color=alt.Color("who:N", scale=colors, legend=None),
    )
    recorded, yours = base.transform_filter(alt.datum.who != YOU), base.transform_filter(alt.datum.who == YOU)
    points = base.mark_point(filled=True, opacity=1).encode(
        shape=alt.Shape("who:N", scale=shapes, legend=None),
        size=alt.when(alt.datum.who == YOU).then(alt.value(330)).otherwise(alt.value(70)),
        tooltip=["who:N", alt.Tooltip("length:Q", title="changes"), alt.Tooltip("score:N", title="right")],
    )
    lines = recorded.mark_line(strokeWidth=2.5) + yours.mark_line(strokeWidth=2.5, strokeDash=[6, 5])
    return finished(lines + points, height=285)


def shortcut_chart(cells: pd.DataFrame) -> Chart:
    names = WAYS_OF_READING | {WINDOW: "Read the last 16 lines"}
    table = with_scores(cells.astype({"right": int})).rename(columns={"score": "label"})
    table = table.assign(way=table["strategy"].map(names), game=table["tier"].map(GAME_NAMES))
    size = on_a_phone(10, 15)
    x = alt.X("game:N", sort=list(GAME_NAMES.values()), title=None)
    y = alt.Y("way:N", sort=list(names.values()), title=None).axis(labelFontSize=size)
    x = x.axis(orient="top", labelAngle=0, labelFontSize=size, labelOverlap=False)
    return finished(accuracy_tiles(table, x, y, size), height=220)


def reading_chart(lines: pd.DataFrame) -> Chart:
    counts = lines.groupby("tier")["needed"].transform("sum").astype(str)
    last, games = int(lines["line"].max()), lines["tier"].map(GAME_NAMES)
    table = lines.assign(label=games + ": " + counts + f" of {last}", start=lines["line"] - 0.85)
    x = alt.X("start:Q", title="Line of the program").scale(domain=[0, last], nice=False)
    strips = base_chart(table).encode(
        x=x.axis(grid=False, tickMinStep=1, format="d"),
        x2="line:Q",
        y=alt.Y("label:N", sort=list(dict.fromkeys(table["label"])), title=None).axis(labelFontSize=on_a_phone(12, 15)),
        color=alt.Color("tier:N", scale=series_scales(TIERS)[0], legend=None),
        opacity=alt.when(alt.datum.needed).then(alt.value(1)).otherwise(alt.value(0.12)),
        tooltip=["line:Q", "needed:N"],
    )
    return finished(strips.mark_bar(height={"band": 0.7}, cornerRadius=0), height=220)


def delta_rule_chart(steps: pd.DataFrame, x_title: str) -> Chart:
    """Lines show what the memory holds, and rings what it should."""
    base = base_chart(steps).encode(
        x=alt.X("step:Q", title=x_title).axis(tickMinStep=1, grid=False).scale(padding=14, nice=False),
        color=alt.Color("slot:N", scale=series_scales(steps["slot"])[0], title=None),
    )
    scale = alt.Scale(domain=[float(steps["wanted"].min()), float(steps["wanted"].max())], padding=14, nice=False)
    stored, wanted = (base.encode(y=alt.Y(y, title="Stored value", scale=scale)) for y in ("stored:Q", "wanted:Q"))
    rings = wanted.mark_point(size=260, strokeWidth=1.5, opacity=0.7, filled=False)
    return finished(rings + stored.mark_line(strokeWidth=2.5) + stored.mark_circle(size=80, opacity=1), height=310)
