"""How far past its training length each architecture lasts, on each tier."""

import altair as alt
import pandas as pd

from statebench_core.analysis.horizon.fit import BELOW, BEYOND, FOUND
from statebench_core.analysis.horizon.wording import reading
from statebench_core.lab.recipe import Recipe
from statebench_core.problems.tiers import TIER_WORDS, TIERS
from statebench_core.teaching.lab_results import series_order
from statebench_core.views.charts.curves import PICK
from statebench_core.views.charts.style import CONFIG, Chart, base_chart, series_scales
from statebench_core.views.colors import MUTED

_WIDTH, _ROW = 235, 40
_HEADINGS = {tier: f"{TIER_WORDS[tier]} ({tier})" for tier in TIERS}
_SHAPES = {FOUND: "circle", BEYOND: "triangle-right", BELOW: "triangle-left"}
_BOUNDS = {FOUND: "", BEYOND: "over ", BELOW: "under "}


def _multiples(cell: pd.DataFrame) -> str:
    """Such as `12×`, or over several seeds `40× to over 250×`."""
    ordered = cell.sort_values("multiple")
    words = [
        f"{_BOUNDS[status]}{multiple:,.0f}×" if multiple >= 3 else f"{_BOUNDS[status]}{multiple:.2g}×"
        for status, multiple in zip(ordered["status"], ordered["multiple"], strict=True)
    ]
    return " to ".join(dict.fromkeys([words[0], words[-1]]))


def lab_horizon_chart(horizons: pd.DataFrame, columns: int = len(TIERS)) -> Chart:
    """A mark for each seed, at its true length. A click picks the `model` of the cell's first seed."""
    marks = horizons.dropna(subset="length").sort_values("seed", kind="stable")
    cell = ["series", "tier"]
    labels = pd.Series({key: _multiples(rows) for key, rows in marks.groupby(cell)}, name="label")
    marks = marks.join(labels, on=cell).assign(
        leads=~marks.duplicated(cell),
        game=marks["tier"].map(_HEADINGS),
        reading=list(map(reading, marks.itertuples())),
        start=marks["low"].fillna(marks["length"]),
        end=marks["high"].fillna(marks["length"]),
    )
    rows = [name for name in series_order(marks) if name in set(marks["series"])]
    scale = alt.Scale(type="log", domain=[10, 1.7 * marks["longest"].max()], nice=False)
    axis = alt.Axis(values=[Recipe.length * multiple for multiple in (1, 10, 100)], format=",d", grid=False)

    def x(column: str) -> alt.X:
        return alt.X(f"{column}:Q", title="Changes in the problem", scale=scale, axis=axis)

    # A name goes on to a second line after its comma, which leaves a phone room for the bars.
    names = alt.Axis(ticks=False, domain=False, labelFontSize=14, labelPadding=8, labelExpr="split(datum.label, ', ')")
    base = base_chart(marks).encode(y=alt.Y("series:N", title=None, scale=alt.Scale(domain=rows), axis=names))
    leading = base.transform_filter(alt.datum.leads)
    color = alt.Color("tier:N", scale=series_scales(TIERS)[0], legend=None)
    shape = alt.Shape("status:N", scale=alt.Scale(domain=list(_SHAPES), range=list(_SHAPES.values())), legend=None)
    target = leading.mark_rect(color=MUTED, opacity=0.07, cornerRadius=4, cursor="pointer").encode(
        tooltip=["model:N", alt.Tooltip("reading:N", title="half are wrong at length (95% interval)")]
    )
    chart = alt.layer(
        leading.mark_rule(strokeWidth=12, opacity=0.3, yOffset=8).encode(x("trained_to"), color, x2="length:Q"),
        leading.mark_tick(color=MUTED, size=26, thickness=2, yOffset=8, opacity=1).encode(x("trained_to")),
        base.mark_rule(strokeWidth=3, yOffset=8).encode(x("start"), color, x2="end:Q"),
        base.mark_point(filled=True, size=130, opacity=1, yOffset=8).encode(x("length"), color, shape),
        leading.mark_text(align="right", x=_WIDTH - 6, dy=-9, fontSize=14, fontWeight="bold", color=MUTED).encode(
            text="label:N"
        ),
        target.add_params(alt.selection_point(PICK, fields=["model"], toggle=False)),
    ).properties(width=_WIDTH, height=_ROW * len(rows))
    header = alt.Header(labelFontSize=14, labelFontWeight="bold", labelColor=MUTED)
    faceted = chart.facet(
        alt.Facet("game:N", title=None, sort=list(_HEADINGS.values()), header=header), columns=columns, spacing=8
    )
    faceted.config = CONFIG.copy()
    faceted.config.scale = alt.ScaleConfig(rectBandPaddingInner=0.08, bandPaddingInner=0.08)
    return faceted
