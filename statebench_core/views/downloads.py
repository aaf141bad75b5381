"""Charts as pictures, and tables as CSV."""

import io
from typing import Any

import pandas as pd
import vl_convert

from statebench_core.rowfiles import write_csv
from statebench_core.views.charts.style import Chart


def _titled(chart: Chart, title: str) -> dict[str, Any]:
    heading = {"title": {"text": title, "anchor": "start", "fontSize": 16, "offset": 12}} if title else {}
    return chart.to_dict() | heading


def chart_svg(chart: Chart, title: str = "") -> str:
    return vl_convert.vegalite_to_svg(_titled(chart, title))


def chart_png(chart: Chart, title: str = "") -> bytes:
    return vl_convert.vegalite_to_png(_titled(chart, title), scale=2)


def table_csv(table: pd.DataFrame) -> bytes:
    """With the byte-order mark by which Excel knows UTF-8."""
    text = io.StringIO()
    cells = table.astype(object).where(table.notna(), None)
    write_csv(text, map(str, table.columns), cells.itertuples(index=False, name=None))
    return text.getvalue().encode("utf-8-sig")
