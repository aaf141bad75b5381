"""Accuracy as the slips predict it, beside what was measured."""

import altair as alt
import numpy as np
import pandas as pd

from statebench_core.errors import WorkbenchError
from statebench_core.studies.slips.report import SlipReport
from statebench_core.views.charts.horizon import length_axis
from statebench_core.views.charts.style import (
    Chart,
    base_chart,
    dodged,
    finished,
    series_scales,
    share_axis,
    share_tooltips,
)

DESCRIPTION = "Accuracy by length: estimated from the slips (dashed), and measured (dots)"


def slips_chart(report: SlipReport) -> Chart:
    curves = {name: rates for name, rates in report.curves.items() if rates.predictions or rates.why_withdrawn}
    if not curves:
        raise WorkbenchError("No log of a generated problem could be read, so there is nothing to estimate.")
    halves = [rates.predictions[0].length_at(0.5) for rates in curves.values() if rates.predictions]
    longest = 4 * max(4, report.frame["length"].max(), *filter(np.isfinite, halves))
    lengths = np.geomspace(1, longest, 40)
    parts = []
    for name, rates in curves.items():
        tier = rates.trials[0].tier
        names = {"panel": tier, "logs": name.replace(f"{tier} · ", "").replace(f" · {tier}", "")}
        if rates.predictions:
            ends = zip(("accuracy", "low", "high"), rates.predictions, strict=True)
            estimate = pd.DataFrame({"length": lengths} | {end: each.accuracy(lengths) for end, each in ends})
            parts.append(estimate.assign(is_estimate=True, **names))
        measured = rates.measured.query("length > 0")[["length", "accuracy", "low", "high"]]
        parts.append(measured.assign(is_estimate=False, **names))
    table = pd.concat(parts, ignore_index=True)
    table["x"] = table["length"].where(table["is_estimate"], dodged(table["length"], table["logs"], log=True))
    colors, shapes = series_scales(table["logs"])
    base = base_chart(table).encode(length_axis("x", 1, longest, 7), alt.Color("logs:N", scale=colors, title=None))
    estimated, dots = (base.transform_filter(alt.datum.is_estimate == wanted) for wanted in (True, False))
    low, middle = (alt.Y(f"{column}:Q", **share_axis("Exact match")) for column in ("low", "accuracy"))
    layers = alt.layer(
        estimated.mark_area(opacity=0.12).encode(low, y2="high:Q"),
        estimated.mark_line(strokeDash=[7, 5], strokeWidth=2.5).encode(middle),
        dots.mark_rule(strokeWidth=2).encode(low, y2="high:Q"),
        dots.mark_point(size=110, filled=True, opacity=1).encode(
            middle, alt.Shape("logs:N", scale=shapes, title=None), tooltip=["length:Q", *share_tooltips("accuracy")]
        ),
    )
    return finished(layers, table["panel"], height=340)
