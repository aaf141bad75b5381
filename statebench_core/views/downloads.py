"""Charts as pictures, and tables as CSV."""

from __future__ import annotations

import io
import json
import subprocess
import sys
from typing import TYPE_CHECKING, Any

import pandas as pd

from statebench_core.errors import WorkbenchError
from statebench_core.rowfiles import write_csv
from statebench_core.textfiles import xml_safe

if TYPE_CHECKING:
    from statebench_core.views.charts.style import Chart

_DRAW_APART = """
import json, sys, vl_convert
picture = getattr(vl_convert, sys.argv[1])(**json.load(sys.stdin))
sys.stdout.buffer.write(picture.encode() if isinstance(picture, str) else picture)
"""


def _has_address_limit() -> bool:
    if sys.platform != "linux":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


def _with_own_data(chart: Any) -> Any:
    """A copy whose tables are plain values already.

    Altair would pass them through its one global transformer, which Streamlit swaps out while it draws any chart.
    """
    import altair as alt

    chart = chart.copy(deep=False)
    if isinstance(data := getattr(chart, "data", None), pd.DataFrame):
        chart.data = alt.to_values(data)
    for key in ("layer", "hconcat", "vconcat", "concat"):
        if isinstance(parts := getattr(chart, key, None), list):
            chart[key] = list(map(_with_own_data, parts))
    if isinstance(inner := getattr(chart, "spec", None), alt.SchemaBase):
        chart.spec = _with_own_data(inner)
    return chart


def _cleaned(part: Any) -> Any:
    """A control character in a stored name would make the converter abort the whole program."""
    if isinstance(part, dict):
        return {_cleaned(key): _cleaned(value) for key, value in part.items()}
    if isinstance(part, list):
        return list(map(_cleaned, part))
    return xml_safe(part) if isinstance(part, str) else part


def _spec(chart: Chart) -> Any:
    return _cleaned(_with_own_data(chart).to_dict())


def _drawn(converter: str, **options: Any) -> bytes:
    """The converter reserves gigabytes of address space, and aborts its process if a limit forbids that."""
    if not _has_address_limit():
        import vl_convert

        picture: str | bytes = getattr(vl_convert, converter)(**options)
        return picture.encode() if isinstance(picture, str) else picture
    command = [sys.executable, "-c", _DRAW_APART, converter]
    apart = subprocess.run(command, input=json.dumps(options).encode(), capture_output=True)
    if apart.returncode:
        raise WorkbenchError(
            "Charts cannot be drawn under this limit on virtual memory: the drawing library reserves far more than "
            "it uses. Use a shell with no `ulimit -v`, or export the results and report on another computer."
        )
    return apart.stdout


def chart_svg(chart: Chart) -> str:
    return _drawn("vegalite_to_svg", vl_spec=_spec(chart)).decode()


def spec_svg(spec: dict[str, Any]) -> str:
    """For a chart that is plain Vega-Lite."""
    return _drawn("vegalite_to_svg", vl_spec=_cleaned(spec)).decode()


def chart_png(chart: Chart) -> bytes:
    return _drawn("vegalite_to_png", vl_spec=_spec(chart), scale=2)


def svg_png(svg: str) -> bytes:
    return _drawn("svg_to_png", svg=svg, scale=1.2)


def table_csv(table: pd.DataFrame) -> bytes:
    """With the byte-order mark by which Excel knows UTF-8."""
    text = io.StringIO()
    cells = table.astype(object).where(table.notna(), None)
    write_csv(text, map(str, table.columns), cells.itertuples(index=False, name=None))
    return text.getvalue().encode("utf-8-sig")
