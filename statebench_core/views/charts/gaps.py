"""The one picture of a gap: a bar for each side's right answers, with the gap's interval on it."""

from collections.abc import Mapping, Sequence

import altair as alt
import pandas as pd

from statebench_core.analysis.paired.comparison import Comparison
from statebench_core.analysis.paired.contrast import Contrast
from statebench_core.analysis.paired.gap import BETTER, WORSE, Gap
from statebench_core.errors import WorkbenchError
from statebench_core.views.charts.style import (
    Chart,
    drawable,
    finished,
    on_a_phone,
    share_axis,
    share_tooltips,
)
from statebench_core.views.colors import ACCENT, BLUE, MUTED, VERMILION

DESCRIPTION = "Right answers on the same problems. A whisker that crosses the upright mark could be luck"
_COLORS = {BETTER: BLUE, WORSE: VERMILION}
_GUESSING = {"chance": ("chance", [5, 5]), "shortcut": ("best shortcut", [2, 3])}


def _rows(gaps: Sequence[Gap], labels: Sequence[str] | None) -> list[dict[str, object]]:
    """The whisker is the gap's own interval, moved to start from the reference. So it agrees with the verdict."""
    rows: list[dict[str, object]] = []
    fullest = max(gaps, key=lambda gap: gap.pairs)
    if labels is None:
        note = f"{fullest.reference.right:,} of {fullest.pairs:,}"
        accuracy = fullest.accuracy(fullest.reference)
        rows.append({"label": fullest.reference.name, "accuracy": accuracy, "note": note, "color": ACCENT})
    for gap, label in zip(gaps, labels or [gap.side.name for gap in gaps], strict=True):
        start, row = gap.accuracy(gap.reference), {"label": label, "accuracy": gap.accuracy(gap.side)}
        row |= {"note": f"{gap.side.right:,} of {gap.pairs:,}", "color": _COLORS.get(gap.verdict, MUTED)}
        row |= {"reference": start, "verdict": gap.verdict}
        if gap.detail:
            row |= {"low": max(0.0, start + gap.interval[0]), "high": min(1.0, start + gap.interval[1])}
        rows.append(row)
    return rows


def gap_chart(
    panels: Mapping[str, Sequence[Gap]], guessing: pd.DataFrame | None = None, labels: Sequence[str] | None = None
) -> Chart:
    """The gaps of one panel share their reference, unless `labels` name each gap's row.

    `guessing` has cells of accuracy, whose `chance` and `shortcut` are drawn.
    """
    rows = [row | {"panel": name} for name, gaps in panels.items() if gaps for row in _rows(gaps, labels)]
    columns = ["panel", "label", "accuracy", "note", "color", "reference", "verdict", "low", "high"]
    table = pd.DataFrame(rows, columns=columns).dropna(subset="accuracy")
    if table.empty:
        raise WorkbenchError("No problem has been answered on both sides yet, so there is nothing to draw.")
    table = table.assign(
        end=table[["accuracy", "high", "reference"]].max(axis=1), is_first=~table["panel"].duplicated()
    )
    names = alt.Axis(labelFontSize=on_a_phone(11, 15), labelLimit=on_a_phone(130, 460), labelOverlap=False, ticks=False)
    color = alt.Color("color:N", scale=None)

    def x(column: str) -> alt.X:
        return alt.X(
            f"{column}:Q", **share_axis("Right answers. Whiskers: the interval of the gap from the upright mark")
        )

    bars = alt.Chart().encode(y=alt.Y("label:N", sort=list(dict.fromkeys(table["label"])), title=None, axis=names))
    tooltip = ["label:N", "note:N", "verdict:N", *share_tooltips("accuracy")]
    layers = [
        bars.mark_bar(height={"band": 0.62}, cornerRadiusEnd=3, opacity=0.5).encode(
            x("accuracy"), color, tooltip=tooltip
        ),
        bars.mark_tick(thickness=3, opacity=1, color=ACCENT).encode(x("reference")),
        bars.mark_rule(strokeWidth=3, strokeCap="round").encode(x("low"), color, x2="high:Q"),
        bars.mark_text(align="left", dx=8, fontSize=on_a_phone(11, 15), fontWeight="bold", color=MUTED).encode(
            x("end"), text="note:N"
        ),
    ]
    for column, (text, dash) in _GUESSING.items():
        if guessing is not None and guessing[column].notna().any():
            table[column] = guessing[column].max()
            line = alt.Chart().transform_filter(alt.datum.is_first).encode(x(column))
            layers.append(line.mark_rule(color=MUTED, strokeDash=dash, strokeWidth=2))
            layers.append(line.mark_text(text=text, color=MUTED, dy=-9, fontSize=13).encode(y=alt.value(0)))
    bar_count = int(table["panel"].value_counts().max())
    # Many bars are drawn closer together, so that the ten formats fit a projector's screen.
    height = 110 + bar_count * (44 if bar_count <= 7 else 36)
    chart = finished(alt.layer(*layers, data=drawable(table)), table["panel"], height=height, least_width=720)
    return chart.resolve_scale(y="independent") if len(panels) > 1 else chart


def comparison_chart(comparison: Comparison) -> Chart:
    return gap_chart({"": comparison.gaps}, comparison.accuracy)


def contrast_chart(contrast: Contrast) -> Chart:
    if len(contrast.comparisons) == 1:
        return comparison_chart(*contrast.comparisons.values())
    return gap_chart({common: each.gaps for common, each in contrast.comparisons.items()})
