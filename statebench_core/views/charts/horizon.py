"""A curve as fitted, with its band, its trials and its horizon."""

import altair as alt
import pandas as pd

from statebench_core.analysis.horizon.scorecard import CURVE, fitted_bands, length_cells, position, target_of
from statebench_core.analysis.horizon.wording import reading
from statebench_core.errors import WorkbenchError
from statebench_core.views.charts.curves import cell_tooltips, with_scores
from statebench_core.views.charts.style import Chart, base_chart, finished, series_scales, share_axis
from statebench_core.views.colors import MUTED


def length_axis(column: str, shortest: float, longest: float, most_ticks: int) -> alt.X:
    """A log axis with ticks at powers of two."""
    powers = [2**power for power in range(21) if shortest / 1.3 <= 2**power <= longest * 1.3]
    ticks = powers[:: -(-len(powers) // most_ticks) or 1] or [round(longest)]
    return alt.X(
        f"{column}:Q",
        title="Changes (log scale)",
        scale=alt.Scale(type="log", domain=[max(1, shortest) / 1.3, max(1, longest) * 1.3], nice=False),
        axis=alt.Axis(values=ticks, format=",d", grid=False),
    )


def horizon_chart(trials: pd.DataFrame, horizons: pd.DataFrame) -> Chart:
    """A panel for each row of `horizons`, which are one model's, fitted to `trials`."""
    if not trials["scored"].any():
        raise WorkbenchError("No trial has been scored, so there is no curve to draw.")
    cells = length_cells(trials)
    points = with_scores(cells[(cells["problems"] > 0) & (cells["length"] > 0)])
    horizons = horizons.dropna(subset="shortest")
    marks = horizons[CURVE].assign(
        length=position(horizons),
        start=horizons["low"].fillna(horizons["shortest"]).where(horizons["horizon"].notna()),
        end=horizons["high"].fillna(horizons["longest"]).where(horizons["horizon"].notna()),
    )
    marks = marks.join(points.groupby(CURVE)["chance"].mean(), on=CURVE)
    names = horizons["tier"] + (" · " + horizons["format"] if horizons["format"].nunique() > 1 else "")
    panels = horizons[CURVE].assign(panel=names + ": " + list(map(reading, horizons.itertuples())))
    # A faceted chart takes one table, so each layer picks its own rows.
    target = target_of(horizons)
    sought = "target" if target else "halfway"
    marks[sought] = target or (1 + marks["chance"]) / 2
    parts = {"band": fitted_bands(cells, target), "point": points, "horizon": marks}
    table = pd.concat([rows.assign(part=part) for part, rows in parts.items() if len(rows)]).merge(panels)
    base = base_chart(table.drop(columns=["setup", "family"]))
    x = length_axis("length", points["length"].min(), points["length"].max(), 7)
    color = alt.Color("tier:N", scale=series_scales(table["tier"])[0], legend=None)

    def layer(part: str, y: str) -> alt.Chart:
        return base.transform_filter(alt.datum.part == part).encode(y=alt.Y(f"{y}:Q", **share_axis("Exact match")))

    def level(column: str, dashes: list[int]) -> list[alt.Chart]:
        label = layer("horizon", column).mark_text(text=column, color=MUTED, align="right", dy=-8, x="width")
        return [layer("horizon", column).mark_rule(color=MUTED, strokeDash=dashes), label]

    size = alt.Size("problems:Q", scale=alt.Scale(range=[20, 320], zero=True), legend=None)
    found = layer("horizon", sought).transform_filter("isValid(datum.start)")
    chart = alt.layer(
        layer("band", "low").mark_area(opacity=0.18).encode(x, color, y2="high:Q"),
        *level("chance", [5, 5]),
        *level(sought, [1, 3]),
        layer("band", "accuracy").mark_line(strokeWidth=2.5).encode(x, color),
        layer("point", "accuracy").mark_circle(opacity=0.75).encode(x, color, size, tooltip=cell_tooltips("length:Q")),
        found.mark_rule(strokeWidth=4, color=MUTED).encode(x="start:Q", x2="end:Q"),
        found.mark_point(shape="diamond", size=170, filled=True, opacity=1, stroke=MUTED).encode(x, color),
    )
    drawn = finished(chart, table["panel"], height=380)
    if table["panel"].nunique() > 1:
        return drawn
    return drawn.properties(title=alt.Title(table["panel"].iloc[0], fontSize=14, color=MUTED))
