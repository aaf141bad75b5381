"""Guessers and the causes of mistakes, drawn as bars."""

from typing import Any

import altair as alt
import pandas as pd

from statebench_core.analysis.guessing.audit import kind_labels
from statebench_core.views.charts.style import (
    Chart,
    base_chart,
    finished,
    on_a_phone,
    share_axis,
    share_tooltips,
)
from statebench_core.views.colors import ACCENT, MUTED, VERMILION


def _interval_bars(table: pd.DataFrame, label: str, color: Any, tooltip: list[Any]) -> list[alt.Chart]:
    """Bars of `accuracy` in the table's order, with whiskers and the chance line."""
    table = table.assign(is_first=table[label] == table[label].iloc[0])
    plain = base_chart(table)
    labels = alt.Axis(labelFontSize=on_a_phone(12, 14), labelLimit=420, labelOverlap=False)
    rows = plain.encode(y=alt.Y(f"{label}:N", sort=list(dict.fromkeys(table[label])), title=None, axis=labels))

    def x(column: str) -> alt.X:
        return alt.X(f"{column}:Q", **share_axis("Accuracy, with 95% interval"))

    values = rows.encode(x=x("accuracy"), color=color, tooltip=tooltip)
    layers = [
        values.mark_bar(height={"band": 0.62}, cornerRadiusEnd=3, opacity=0.45),
        rows.mark_rule(strokeWidth=3, strokeCap="round").encode(x=x("low"), x2="high:Q", color=color),
        values.mark_circle(size=130, opacity=1),
    ]
    first = plain.transform_filter(alt.datum.is_first)
    return [
        *layers,
        first.mark_rule(color=MUTED, strokeDash=[5, 5], strokeWidth=2).encode(x=x("chance")),
        first.mark_text(text="chance", color=MUTED, dy=-9, fontSize=13).encode(x=x("chance"), y=alt.value(0)),
    ]


def audit_chart(report: pd.DataFrame) -> Chart:
    panels = map("{}, {} variables, length {:,}".format, kind_labels(report), report["variables"], report["length"])
    verdicts = {True: "beats chance", False: "no evidence that it does"}
    table = report.assign(panel=list(panels), verdict=report["beats_chance"].map(verdicts))
    scale = alt.Scale(domain=list(verdicts.values()), range=[VERMILION, ACCENT])
    tooltip = ["guesser:N", "problems:Q", *share_tooltips("accuracy", "low", "high")]
    layers = _interval_bars(table, "guesser", alt.Color("verdict:N", scale=scale, title=None), tooltip)
    return finished(alt.layer(*layers), table["panel"], height=40 + 32 * report["guesser"].nunique())


def cause_chart(totals: pd.DataFrame) -> Chart:
    table = totals.melt("cause", var_name="source", value_name="count")
    order = ["observed", "by guessing"]
    base = base_chart(table).encode(
        y=alt.Y("cause:N", sort=list(totals["cause"]), title=None),
        yOffset=alt.YOffset("source:N", sort=order),
        x=alt.X("count:Q", title="Wrong values"),
    )
    color = alt.Color("source:N", scale=alt.Scale(domain=order, range=[ACCENT, MUTED]), title=None)
    counts = base.mark_text(align="left", dx=5, color=MUTED, fontSize=13).encode(alt.Text("count:Q", format=",.1~f"))
    return finished(base.mark_bar(cornerRadiusEnd=3).encode(color=color) + counts, height=300)
