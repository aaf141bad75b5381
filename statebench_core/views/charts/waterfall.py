"""The way from one format's accuracy to another's, a part at a time."""

from textwrap import shorten

import altair as alt
import pandas as pd

from statebench_core.studies.anatomy.effects import Effects, signed
from statebench_core.views.charts.screen import IS_A_PHONE
from statebench_core.views.charts.style import Chart, base_chart, finished, share_tooltips
from statebench_core.views.colors import ACCENT, BLUE, MUTED, VERMILION

_WIDTH, _ROW, _WORDING_CHARACTERS = 440, 58, 66


def _bars(anatomy: Effects) -> pd.DataFrame:
    # The step that does most for the gap comes first.
    parts = anatomy.table.sort_values("effect", ascending=anatomy.gap < 0, kind="stable")
    parts["end"] = anatomy.start + parts["effect"].cumsum()
    parts["start"] = parts["end"] - parts["effect"]
    parts["least"], parts["most"] = parts["start"] + parts["low"], parts["start"] + parts["high"]
    parts["note"] = parts["effect"].map(signed)
    parts["color"] = MUTED
    proven = anatomy.proven
    parts.loc[proven.index, "color"] = [VERMILION if effect < 0 else BLUE for effect in proven["effect"]]
    for column, sign in (("first", ""), ("second", "→ ")):
        parts[f"{column}_brief"] = [
            sign + shorten(text, _WORDING_CHARACTERS, placeholder="…") for text in parts[column]
        ]
    ends = [
        pd.DataFrame([{"part": name, "start": 0.0, "end": accuracy, "note": f"{accuracy:.0%}", "color": ACCENT}])
        for name, accuracy in zip(anatomy.names, (anatomy.start, anatomy.start + anatomy.gap), strict=True)
    ]
    bars = pd.concat([ends[0], parts, ends[1]], ignore_index=True)
    bars["row"] = bars.index
    bars["middle"] = (bars["start"] + bars["end"]) / 2
    return bars


def waterfall_chart(anatomy: Effects) -> Chart:
    """A coloured step is one whose interval leaves out zero. Beside each stand its two wordings."""
    bars = _bars(anatomy)
    reach = bars[["start", "end", "least", "most"]].stack().dropna().to_numpy()
    low, high = min(0.0, reach.min()), max(1.0, reach.max())
    rows = base_chart(bars).encode(y=alt.Y("row:O", axis=None))
    parts = rows.transform_filter("isValid(datum.effect)")
    color = alt.Color("color:N", scale=None)

    def x(column: str) -> alt.X:
        scale, axis = alt.Scale(domain=[low, high], nice=False), alt.Axis(format=".0%", values=[0, 0.25, 0.5, 0.75, 1])
        return alt.X(f"{column}:Q", scale=scale, axis=axis, title="Accuracy, with each step's 95% interval")

    def words(chart: alt.Chart, column: str, at: str, **style: object) -> alt.Chart:
        """`at` is an expression, since the app stretches the chart."""
        text: alt.Chart = chart.mark_text(**style).encode(x=alt.value(alt.ExprRef(at)), text=f"{column}:N", color=color)  # type: ignore[arg-type]
        return text

    tooltip = ["part:N", *share_tooltips("effect", "low", "high"), "first:N", "second:N"]
    joins = rows.transform_filter(alt.datum.row < len(bars) - 1).mark_tick(size=_ROW, yOffset=_ROW / 2, color=MUTED)
    # On a phone the wordings would leave no room for the bars.
    worded = parts.transform_filter(f"!({IS_A_PHONE})")
    wording = {"align": "left", "font": "monospace", "fontSize": 13}
    layers = [
        joins.encode(x=x("end")),
        rows.mark_bar(height={"band": 0.6}, opacity=0.75).encode(x=x("start"), x2="end:Q", color=color),
        parts.mark_rule(strokeWidth=2.5, strokeCap="round").encode(x=x("least"), x2="most:Q", color=color),
        parts.mark_circle(size=110, opacity=1).encode(x=x("end"), color=color, tooltip=tooltip),
        words(rows, "part", "-12", align="right", fontSize=16, fontWeight="bold"),
        words(rows, "note", "width + 58", align="right", fontSize=18, fontWeight="bold"),
        words(worded, "first_brief", "width + 92", dy=-9, **wording),
        words(worded, "second_brief", "width + 76", dy=9, **wording),
    ]
    return finished(alt.layer(*layers)).properties(width=_WIDTH, height=_ROW * len(bars))
