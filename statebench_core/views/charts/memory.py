"""How much of the state a model still has, rewrite after rewrite."""

import altair as alt
import pandas as pd

from statebench_core.analysis.statistics import clustered_rate
from statebench_core.views.charts.style import Chart, base_chart, finished, series_scales, share_axis, share_tooltips


def survival_chart(rewrites: pd.DataFrame) -> Chart:
    rows = [
        (*key, *clustered_rate(each["after"], each["values"])) for key, each in rewrites.groupby(["memory", "rewrites"])
    ]
    table = pd.DataFrame(rows, columns=["memory", "rewrites", "right", "low", "high"])
    colors, shapes = series_scales(table["memory"])
    title = "Rewrites (for the full history, turns)"
    x = alt.X("rewrites:Q", title=title, axis=alt.Axis(tickMinStep=1, format="d"), scale=alt.Scale(zero=False))
    base = base_chart(table).encode(x, alt.Color("memory:N", scale=colors, title=None))
    low, right = (alt.Y(f"{column}:Q", **share_axis("Values right")) for column in ("low", "right"))
    layers = alt.layer(
        base.mark_area(opacity=0.14).encode(low, y2="high:Q"),
        base.mark_line(strokeWidth=2.5).encode(right),
        base.mark_point(size=80, filled=True, opacity=1).encode(
            right, alt.Shape("memory:N", scale=shapes, title=None), tooltip=["rewrites:Q", *share_tooltips("right")]
        ),
    )
    return finished(layers, height=340)
