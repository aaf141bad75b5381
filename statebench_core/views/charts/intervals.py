"""Rows of estimates, each with its interval."""

import altair as alt
import pandas as pd

from statebench_core.errors import WorkbenchError
from statebench_core.store.condition import short_name
from statebench_core.studies.finding import Finding
from statebench_core.views.charts.style import Chart, base_chart, finished, on_a_phone, share_tooltips
from statebench_core.views.colors import ACCENT, BLUE, MUTED, VERMILION

_VERDICTS = {"pass": BLUE, "fail": VERMILION, "inconclusive": MUTED}


def interval_chart(table: pd.DataFrame, title: str, marks: tuple[float, ...] = (0,), is_whole: bool = False) -> Chart:
    """`table` has `label`, `value`, `low` and `high` as shares, and perhaps a `verdict`.

    `marks` are dashed lines. The axis of a chart that `is_whole` runs from 0 to 100%.
    """
    if (table := table.dropna(subset="value")).empty:
        raise WorkbenchError("There is no estimate to draw yet.")
    labels = alt.Axis(labelFontSize=on_a_phone(11, 14), labelLimit=on_a_phone(130, 420), labelOverlap=False)
    rows = base_chart(table).encode(y=alt.Y("label:N", sort=list(table["label"]), title=None, axis=labels))
    verdicts = alt.Scale(domain=list(_VERDICTS), range=list(_VERDICTS.values()))
    color = alt.Color("verdict:N", scale=verdicts, title=None) if "verdict" in table else alt.value(ACCENT)
    low, value = (
        alt.X(
            f"{name}:Q",
            title=title,
            scale=alt.Scale(domain=[0, 1]) if is_whole else alt.Scale(),
            axis=alt.Axis(format=".0%", tickCount=6),
        )
        for name in ("low", "value")
    )
    layers = alt.layer(
        *(base_chart(table).mark_rule(color=MUTED, strokeDash=[5, 5]).encode(x=alt.datum(mark)) for mark in marks),
        rows.mark_rule(strokeWidth=3, strokeCap="round").encode(low, x2="high:Q", color=color),
        rows.mark_circle(size=150, opacity=1).encode(
            value, color=color, tooltip=share_tooltips("value", "low", "high")
        ),
    )
    return finished(layers, height=120 + 36 * len(table))


def gates_chart(gates: pd.DataFrame) -> Chart:
    """For rows of gates' tables, in the order of time."""
    gates = gates.sort_values("date", kind="stable")
    labels = gates["date"].str[:19].str.replace("T", " ") + " · " + gates["model"].map(short_name)
    margins = (-margin for margin in set(gates.reindex(columns=["margin"])["margin"].dropna()))
    table = gates.assign(label=labels, value=gates["gap"])
    return interval_chart(table, "Change in accuracy, with 90% interval; dashed: none, and the margin", (0, *margins))


def gate_chart(finding: Finding) -> Chart:
    return gates_chart(finding.table)


def checkup_chart(finding: Finding) -> Chart:
    shares = finding.table[finding.table["question"].isin(["tracking", "slips"])]
    words = shares["question"].map({"tracking": "right on short tasks", "slips": "steps that slip"})
    return interval_chart(
        shares.assign(label=shares["model"].map(short_name) + ": " + words), "With 95% interval", (), is_whole=True
    )
