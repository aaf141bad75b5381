"""A chart or table as it leaves the app, with no page around it to say what it shows."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd
from markupsafe import Markup

from statebench_core.analysis.accuracy import shortcut_advice
from statebench_core.analysis.provenance import describe_trials, with_provenance
from statebench_core.views.colors import MUTED
from statebench_core.views.downloads import chart_png, chart_svg, table_csv
from statebench_core.views.html.markup import note, picture, stack, table, tag

if TYPE_CHECKING:
    from statebench_core.views.charts.style import Chart

# An SVG is laid out in Arial's widths. A viewer without it draws wider letters, which need room at the sides.
_FONT = "Arial, Liberation Sans, Helvetica, sans-serif"
_MARGINS = {"left": 70, "right": 40, "top": 8, "bottom": 8}
_CAPTION_WIDTH = 110


def for_saving(chart: Chart, heading: str = "", caption: str = "") -> Chart:
    import altair as alt

    saved: Chart = chart.copy(deep=False)
    saved.padding, saved.config = _MARGINS, alt.Config(**chart.config.to_dict(), font=_FONT)
    if heading:
        lines = textwrap.wrap(caption, _CAPTION_WIDTH, break_on_hyphens=False)
        saved.title = alt.Title(heading, subtitle=lines, anchor="start", fontSize=16, offset=14, subtitleColor=MUTED)
    return saved


def chart_picture(chart: Chart, description: str) -> Markup:
    return picture(chart_svg(for_saving(chart)), description)


@dataclass(frozen=True, eq=False)
class Figure:
    """One of `chart`, `numbers` and `markup` is drawn, the first that is given."""

    description: str
    chart: Chart | None = None
    numbers: pd.DataFrame | None = None
    markup: Markup | None = None
    trials: pd.DataFrame | None = None
    """Those that it was computed from."""
    finding: str = ""

    @property
    def caption(self) -> str:
        if self.trials is None:
            return ""
        advice = shortcut_advice(self.numbers) if self.numbers is not None and "shortcut" in self.numbers else ""
        return f"{describe_trials(self.trials)} {advice}".strip()

    def png(self) -> bytes:
        return chart_png(self._captioned())

    def svg(self) -> str:
        return chart_svg(self._captioned())

    def _captioned(self) -> Chart:
        assert self.chart is not None
        return for_saving(self.chart, self.description, self.caption)

    def csv(self) -> bytes:
        assert self.numbers is not None
        return table_csv(self.numbers if self.trials is None else with_provenance(self.numbers, self.trials))

    def html(self) -> Markup:
        if self.chart is not None:
            drawn = chart_picture(self.chart, self.description)
        elif self.numbers is not None:
            drawn = table(list(self.numbers.columns), self.numbers.map(_cell).itertuples(index=False))
        else:
            drawn = self.markup or Markup()
        return tag("h2", self.description) + stack(tag("p", self.finding), drawn, note(self.caption))


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return value
