"""Charts as pictures, and tables as CSV."""

import io

import pandas as pd
import vl_convert

from statebench_core.rowfiles import write_csv
from statebench_core.views.chart_style import Chart


def chart_svg(chart: Chart) -> str:
    return vl_convert.vegalite_to_svg(chart.to_dict())


def chart_png(chart: Chart) -> bytes:
    return vl_convert.vegalite_to_png(chart.to_dict(), scale=2)


def table_csv(table: pd.DataFrame) -> bytes:
    """With the byte-order mark by which Excel knows UTF-8."""
    text = io.StringIO()
    cells = table.astype(object).where(table.notna(), None)
    write_csv(text, map(str, table.columns), cells.itertuples(index=False, name=None))
    return text.getvalue().encode("utf-8-sig")
