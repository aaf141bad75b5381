"""The programs that shrinking asked, in order."""

import altair as alt
import pandas as pd

from statebench_core.views.charts.style import Chart, base_chart, finished
from statebench_core.views.colors import OUTCOME_COLORS


def shrinking_chart(table: pd.DataFrame) -> Chart:
    outcomes = [outcome for outcome in OUTCOME_COLORS if outcome in set(table["outcome"])]
    colors = alt.Scale(domain=outcomes, range=[OUTCOME_COLORS[outcome] for outcome in outcomes])
    points = base_chart(table.assign(number=range(1, len(table) + 1))).mark_point(filled=True, size=110, opacity=1)
    chart = points.encode(
        x=alt.X("number:Q", title="Programs asked", axis=alt.Axis(tickMinStep=1, grid=False)),
        y=alt.Y("statements:Q", title="Statements (log scale)", scale=alt.Scale(type="log", base=2)),
        color=alt.Color("outcome:N", scale=colors, title=None),
        shape=alt.Shape("outcome:N", sort=outcomes, title=None),
        tooltip=["statements:Q", "outcome:N", "purpose:N"],
    )
    return finished(chart, height=260)
