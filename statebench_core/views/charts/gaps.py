"""Paired gaps from a reference, with their intervals."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from statebench_core.analysis.paired.contrast import Contrast
from statebench_core.analysis.statistics import SIGNIFICANCE
from statebench_core.studies.finding import Finding
from statebench_core.views.charts.style import Chart, base_chart, finished, share_tooltips
from statebench_core.views.colors import BLUE, MUTED, VERMILION

_VERDICTS = {"better": BLUE, "no evidence of a gap": MUTED, "worse": VERMILION}


def gap_chart(contrast: Contrast, notes: Mapping[str, str] | None = None, with_verdicts: bool = True) -> Chart:
    """`notes` go under the sides that they name."""
    gaps = [each.gaps().assign(panel=common) for common, each in contrast.comparisons.items()]
    table = pd.concat(gaps, ignore_index=True)
    is_base, is_clear = table["p"].isna(), (table["p"] < SIGNIFICANCE) & with_verdicts
    scores = (
        table["accuracy"]
        .map("{:.0%} right".format)
        .mask(is_base, table["accuracy"].map("{:.0%} right; the reference".format))
    )
    details = scores + table["side"].map(lambda side: f", {notes[side]}" if notes and side in notes else "")
    table = table.assign(
        label=table["side"] + "\n" + details,
        verdict=table["gap"].gt(0).map({True: "better", False: "worse"}).where(is_clear, "no evidence of a gap"),
    )
    labels = alt.Axis(
        labelExpr="split(datum.label, '\\n')",
        labelFontSize=14,
        labelLimit=0,
        labelOverlap=False,
        labelBaseline="bottom",
    )
    rows = base_chart(table).encode(y=alt.Y("label:N", sort=list(table["label"]), title=None, axis=labels))

    def x(column: str) -> alt.X:
        axis = alt.Axis(labelExpr="format(datum.value * 100, '.0f')", tickCount=7)
        return alt.X(
            f"{column}:Q",
            title="Change in accuracy, in points, with 95% interval",
            axis=axis,
            scale=alt.Scale(padding=14, nice=False),
        )

    color = alt.Color("verdict:N", scale=alt.Scale(domain=list(_VERDICTS), range=list(_VERDICTS.values())), title=None)
    color = color if with_verdicts else color.legend(None)
    tooltip = ["side:N", *share_tooltips("accuracy", "gap", "low", "high"), alt.Tooltip("p:Q", format=".2g")]
    layers = alt.layer(
        base_chart(table).mark_rule(color=MUTED, strokeDash=[5, 5]).encode(x=alt.datum(0)),
        rows.mark_rule(strokeWidth=3, strokeCap="round").encode(x=x("low"), x2="high:Q", color=color),
        rows.mark_circle(size=150, opacity=1).encode(x=x("gap"), color=color, tooltip=tooltip),
    )
    chart = finished(layers, table["panel"], height=150 + 56 * max(map(len, gaps)), least_width=720)
    return chart.resolve_scale(y="independent") if len(gaps) > 1 else chart


def remedies_chart(finding: Finding) -> Chart:
    comparison, extra_tokens = finding.detail
    return gap_chart(Contrast("remedy", {"": comparison}), extra_tokens, not finding.evidence.is_partial)
