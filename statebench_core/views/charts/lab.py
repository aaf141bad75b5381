"""The lab's charts: accuracy past the training length, a training's progress, and eigenvalues."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from statebench_core.lab.checkpoints import Progress, Spread, TrainingLog
from statebench_core.lab.recipe import SHORTEST
from statebench_core.teaching.lab_results import series_order
from statebench_core.views.charts import style
from statebench_core.views.charts.style import Chart, base_chart, cycling_scale, finished, share_axis
from statebench_core.views.colors import ACCENT, CATEGORICAL, MUTED

# In the order of the architectures, then the user's models. The signed GDN, which matters most, gets the accent.
_COLORS = (*CATEGORICAL[1:4], CATEGORICAL[0], *CATEGORICAL[4:])
_SHAPES = ("triangle-up", "triangle-down", "square", "circle", "cross", "diamond", "triangle-right", "triangle-left")
_SWAP_LINES = {"swap line 1": "1. TMP = a", "swap line 2": "2. a = b", "swap line 3": "3. b = TMP"}
_EIGENVALUE_LABELS = "['−1 flips', '0 erases', '1 keeps'][datum.value + 1]"


def length_chart(points: pd.DataFrame, trained_to: int) -> Chart:
    """One tier: a line for each model and seed, with Wilson intervals. The user's own lines are bold."""
    # Every architecture keeps its colour, whichever are drawn.
    names = series_order(points)
    table = points.dropna(subset="accuracy")
    table = table.assign(
        x=table["length"],
        stroke=table["own"].map({True: 4.5, False: 2}),
    )
    ticks = sorted({SHORTEST, *points["length"].tolist()})
    x = alt.X(
        "x:Q",
        title="Changes in the problem",
        scale=alt.Scale(type="log", nice=False, domain=[SHORTEST, 1.3 * ticks[-1]]),
        axis=alt.Axis(values=ticks, format=",d", grid=False, labelOverlap="greedy"),
    )
    drawn = [name for name in names if name in set(table["series"])]
    legend = alt.Legend(title=None, values=drawn, columns=style.on_a_phone(1, 3))
    y = share_axis("Answered right")
    color = alt.Color("series:N", scale=cycling_scale(names, _COLORS), legend=legend)
    marks = base_chart(table).encode(x=x, y=alt.Y("accuracy:Q", **y), detail="model:N", color=color)
    shares = style.share_tooltips("accuracy", "low", "high")
    training = base_chart(pd.DataFrame({"x": [SHORTEST], "end": [trained_to]})).encode(x=x)
    references = table.loc[~table["own"]].sort_values("length").drop_duplicates("length")
    references = references.assign(x=references["length"])
    chance = base_chart(references[["x", "chance"]])
    # A line needs two points.
    guessed = references[["x", "shortcut"]].dropna()
    guessed = guessed if len(guessed) > 1 else guessed[:0]
    shortcut, last_shortcut = (
        base_chart(rows).encode(x=x, y=alt.Y("shortcut:Q", **y)) for rows in (guessed, guessed.tail(1))
    )
    chart = alt.layer(
        training.mark_rect(color=MUTED, opacity=0.16).encode(x2="end:Q"),
        training.mark_text(text="training lengths", color=MUTED, angle=270, dy=14, fontSize=13),
        chance.mark_line(color=MUTED, strokeDash=[5, 5], strokeWidth=1).encode(x=x, y=alt.Y("chance:Q", **y)),
        shortcut.mark_line(color=MUTED, strokeDash=[2, 4], strokeWidth=2),
        last_shortcut.mark_text(text="best shortcut", color=MUTED, align="right", dy=-11, fontSize=13),
        marks.mark_rule(opacity=0.45, strokeWidth=1.5).encode(y=alt.Y("low:Q", **y), y2="high:Q"),
        marks.mark_line().encode(strokeWidth=alt.StrokeWidth("stroke:Q", scale=None)),
        marks.mark_point(filled=True, size=80, opacity=1).encode(
            shape=alt.Shape("series:N", scale=cycling_scale(names, _SHAPES), legend=legend),
            tooltip=["model:N", "seed:Q", "length:Q", alt.Tooltip("score:N", title="right / scored"), *shares],
        ),
    )
    # The height includes the legend, which on a phone has a row for each design.
    return finished(chart, height=560)


def progress_charts(progress: Sequence[Progress], steps: int) -> tuple[Chart, Chart]:
    """Training loss, and exact match on validation problems."""
    table = pd.DataFrame(progress, columns=Progress._fields)
    line = base_chart(table).mark_line(color=ACCENT, point=alt.OverlayMarkDef(color=ACCENT))
    line = line.encode(
        x=alt.X("step:Q", title="Step", scale=alt.Scale(domain=[0, steps], nice=False), axis=alt.Axis(tickCount=5)),
        tooltip=["step:Q", "loss:Q", alt.Tooltip("accuracy:Q", format=".0%")],
    )
    loss = line.encode(y=alt.Y("loss:Q", title="Error while training (loss)", axis=alt.Axis(tickCount=5)))
    accuracy = line.encode(y=alt.Y("accuracy:Q", **share_axis("Unseen problems right")))
    return finished(loss, height=240), finished(accuracy, height=240)


def eigenvalue_chart(log: TrainingLog) -> Chart:
    """Each head's median eigenvalue on the three lines of a swap, with its 5th to 95th percentile."""
    table = pd.DataFrame(log.eigenvalues, columns=Spread._fields)
    table = table[table["statement"].str.startswith("swap")]
    table = table.assign(row="layer " + table["layer"].astype(str) + ", head " + table["head"].astype(str))
    table = table.assign(statement=table["statement"].map(_SWAP_LINES))
    colors, shapes = style.series_scales(table["statement"])
    legend = alt.Legend(title=None, columns=style.on_a_phone(1, 3))

    def x(column: str) -> alt.X:
        axis = alt.Axis(values=[-1, 0, 1], labelExpr=_EIGENVALUE_LABELS, orient="top")
        return alt.X(f"{column}:Q", title="Eigenvalue", scale=alt.Scale(domain=[-1.2, 1.2], nice=False), axis=axis)

    base = base_chart(table).encode(
        y=alt.Y("row:N", title=None, sort=list(dict.fromkeys(table["row"]))),
        yOffset="statement:N",
        color=alt.Color("statement:N", scale=colors, legend=legend),
    )
    medians = base.mark_point(filled=True, size=70, opacity=1).encode(
        x=x("median"),
        shape=alt.Shape("statement:N", scale=shapes, legend=legend),
        tooltip=["row:N", "statement:N", "low:Q", "median:Q", "high:Q"],
    )
    chart = base.mark_rule(strokeWidth=2, opacity=0.6).encode(x=x("low"), x2="high:Q") + medians
    return finished(chart, height=130 + 34 * table["row"].nunique())
