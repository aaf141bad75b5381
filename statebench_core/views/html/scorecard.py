"""Horizons as a picture and a table, for notebooks and the report."""

from collections.abc import Callable

import pandas as pd
from markupsafe import Markup

from statebench_core.analysis.horizon.wording import worded
from statebench_core.errors import WorkbenchError
from statebench_core.views.charts.style import Chart
from statebench_core.views.figure import chart_picture
from statebench_core.views.html.markup import folded, note, stack, table, tag

_LONGEST_OPEN_TABLE = 16


def horizons_view(horizons: pd.DataFrame, sentence: str, draw: Callable[[], Chart]) -> Markup:
    try:
        picture = chart_picture(draw(), "Each horizon, with its interval")
    except WorkbenchError as error:
        picture = note(f"The picture is left out. {error}")
    shown = worded(horizons)
    numbers = table(list(shown.columns), shown.itertuples(index=False))
    if len(shown) > _LONGEST_OPEN_TABLE:
        numbers = folded(f"All {len(shown):,} rows, with what they cost", numbers)
    return stack(*(tag("p", line) for line in sentence.splitlines()), picture, numbers)
