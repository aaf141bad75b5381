"""Every model's horizons in one picture: a line for each condition, and a column for each tier."""

import altair as alt
import pandas as pd

from statebench_core.analysis.horizon.fit import BELOW, BEYOND, FOUND
from statebench_core.analysis.horizon.scorecard import position
from statebench_core.analysis.horizon.wording import line_labels, reading, remarks, worded
from statebench_core.errors import WorkbenchError
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.problems.tiers import TIERS
from statebench_core.views.charts.curves import PICK
from statebench_core.views.charts.horizon import length_axis
from statebench_core.views.charts.style import CONFIG, Chart, base_chart, series_scales
from statebench_core.views.colors import MUTED

MAX_LINES = 80
_USUAL = BUILTIN_FORMATS[0]
# The model on one line, and the rest of its condition under it.
_TWO_LINES = "split(replace(datum.label, ' · ', '\\n'), '\\n')"
_SHAPES = {FOUND: "circle", BEYOND: "triangle-right", BELOW: "triangle-left"}
_FORMATS_KEY = "Each cell shows its most tested format. Ticks are the other formats, and the grey band is their spread."
_CAUTION_KEY = "* marks a caution in the table."


def _marks(horizons: pd.DataFrame) -> pd.DataFrame:
    marks = horizons[["tier", "format", "status"]].assign(
        row=range(len(horizons)),
        line=line_labels(horizons),
        length=position(horizons).clip(lower=1),
        start=horizons["low"].fillna(horizons["shortest"]).where(horizons["status"] == FOUND),
        end=horizons["high"].fillna(horizons["longest"]).where(horizons["status"] == FOUND),
        reading=list(map(reading, horizons.itertuples())),
        remarks=list(map(remarks, horizons.itertuples())),
        spread=worded(horizons).get("format spread", ""),
    )
    # Showing the best format would flatter a model that was tried in many.
    ranks = {"is_known": marks["length"].notna(), "calls": horizons["calls"], "is_usual": marks["format"] == _USUAL}
    ranked = marks.assign(**ranks).sort_values(list(ranks), ascending=False, kind="stable")
    leaders = ranked.drop_duplicates(["line", "tier"])
    cells = marks.groupby(["line", "tier"])["length"]
    formats = cells.transform("size")
    has_caution = (horizons["failing_by"] != "") | (horizons["shortcut_name"] != "")
    return marks.assign(
        leads=marks.index.isin(leaders.index),
        worst=cells.transform("min"),
        best=cells.transform("max"),
        label=marks["reading"].mask(has_caution, marks["reading"] + "*"),
        among=(formats.astype(str) + " formats").where(formats > 1, ""),
    )


def scorecard_chart(horizons: pd.DataFrame, selectable: bool = False) -> Chart:
    """A click picks the `row` of the cell's leading format."""
    if horizons["shortest"].isna().all():
        raise WorkbenchError("No trial has been scored, so there is no horizon to draw.")
    marks = _marks(horizons)
    lines = list(marks["line"].unique())
    if len(lines) > MAX_LINES:
        raise WorkbenchError(f"This picture would have {len(lines)} lines, too many to read. Filter the trials.")
    tiers = [tier for tier in TIERS if tier in set(marks["tier"])]
    width = min(480, 720 // len(tiers))
    x = length_axis("length", horizons["shortest"].min(), horizons["longest"].max(), width // 45).title("Changes")
    # A label's second line hangs below the first, so a label that has one starts higher.
    lift = alt.ExprRef("indexof(datum.value, ' · ') < 0 ? 0 : -7")
    names = alt.Axis(labelExpr=_TWO_LINES, labelOffset=lift, labelLimit=330, labelPadding=8, ticks=False, domain=False)
    y = alt.Y("line:N", title=None, scale=alt.Scale(domain=lines), axis=names)
    color = alt.Color("tier:N", scale=series_scales(tiers)[0], legend=None)
    base = base_chart(marks).encode(y=y)
    leading = base.transform_filter(alt.datum.leads)
    placed = leading.transform_filter("isValid(datum.length)")
    shapes = alt.Scale(domain=list(_SHAPES), range=list(_SHAPES.values()))
    tooltips = ["line:N", "format:N", alt.Tooltip("reading:N", title="horizon"), "spread:N", "remarks:N"]
    cell = leading.mark_rect(color=MUTED, opacity=0.07, cornerRadius=4, cursor="pointer" if selectable else "default")
    cell = cell.encode(tooltip=tooltips)
    if selectable:
        cell = cell.add_params(alt.selection_point(PICK, fields=["row"], toggle=False))
    others = base.transform_filter("!datum.leads && isValid(datum.length)")
    chart = alt.layer(
        placed.mark_rule(color=MUTED, strokeWidth=12, opacity=0.25, yOffset=7).encode(x="worst:Q", x2="best:Q"),
        others.mark_tick(color=MUTED, size=12, thickness=1.5, yOffset=7, opacity=1).encode(x),
        placed.mark_rule(strokeWidth=3, yOffset=7).encode(color, x="start:Q", x2="end:Q"),
        placed.mark_point(filled=True, size=110, opacity=1, yOffset=7).encode(
            x, color, alt.Shape("status:N", scale=shapes, legend=None)
        ),
        leading.mark_text(align="left", x=5, dy=-8, fontSize=12, color=MUTED).encode(text="label:N"),
        leading.mark_text(align="right", x=width - 5, dy=8, fontSize=10, color=MUTED).encode(text="among:N"),
        # On top, so that the whole cell takes the click.
        cell,
    ).properties(width=width, height=40 * len(lines))
    header = alt.Header(labelFontSize=14, labelFontWeight="bold", labelColor=MUTED)
    needed = {_FORMATS_KEY: (marks["among"] != "").any(), _CAUTION_KEY: marks["label"].str.endswith("*").any()}
    legend = " ".join(text for text, is_needed in needed.items() if is_needed)
    key = alt.Title(legend, orient="bottom", anchor="end", fontSize=12, fontWeight="normal", color=MUTED)
    faceted = chart.facet(column=alt.Column("tier:N", title=None, sort=tiers, header=header), spacing=8, title=key)
    faceted.config = CONFIG.copy()
    faceted.config.scale = alt.ScaleConfig(rectBandPaddingInner=0.1, bandPaddingInner=0.1)
    return faceted
