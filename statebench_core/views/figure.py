"""A chart or table as it leaves the app, with no page around it to say what it shows."""

from __future__ import annotations

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd
from markupsafe import Markup

from statebench_core.analysis.accuracy import shortcut_advice
from statebench_core.analysis.provenance import Sources
from statebench_core.errors import WorkbenchError
from statebench_core.views.colors import MUTED
from statebench_core.views.downloads import chart_png, chart_svg, table_csv
from statebench_core.views.html.markup import folded, note, picture, stack, table, tag

if TYPE_CHECKING:
    from statebench_core.views.charts.style import Chart

# An SVG is laid out in Arial's widths. A viewer without it draws wider letters, which need room at the sides.
_FONT = "Arial, Liberation Sans, Helvetica, sans-serif"
_MARGINS = {"left": 70, "right": 40, "top": 8, "bottom": 8}
_CAPTION_WIDTH = 110
_LONGEST_OPEN_TABLE = 16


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
    sources: Sources | None = None
    finding: str = ""

    @property
    def caption(self) -> str:
        if self.sources is None:
            return ""
        advice = shortcut_advice(self.numbers) if self.numbers is not None and "shortcut_due" in self.numbers else ""
        return f"{self.sources.caption} {advice}".strip()

    def png(self) -> bytes:
        return chart_png(self._captioned())

    def svg(self) -> str:
        return chart_svg(self._captioned())

    def _captioned(self) -> Chart:
        assert self.chart is not None
        return for_saving(self.chart, self.description, self.caption)

    def csv(self) -> bytes:
        assert self.numbers is not None
        return table_csv(self.sources.beside(self.numbers) if self.sources else self.numbers)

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


def result_view(sentence: str, draw: Callable[[], Chart], shown: pd.DataFrame | None = None) -> Markup:
    """A result's sentences, picture and table, for notebooks and reports."""
    try:
        drawn = chart_picture(draw(), "A chart of the findings above")
    except WorkbenchError as error:
        drawn = note(f"The picture is left out. {error}")
    numbers = Markup() if shown is None else table(list(shown.columns), shown.itertuples(index=False))
    if shown is not None and len(shown) > _LONGEST_OPEN_TABLE:
        numbers = folded(f"All {len(shown):,} rows", numbers)
    return stack(*(tag("p", line) for line in sentence.splitlines()), drawn, numbers)
