"""A comparison of formats on a fixed set of problems."""

import streamlit as st

from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.provenance import describe_problems
from statebench_core.store.condition import short_name
from statebench_core.ui.shell.display import plain, show_chart, show_sentences
from statebench_core.views.charts.gaps import DESCRIPTION, comparison_chart


def gap_panel(comparison: FormatComparison, name: str, way_of_asking: str = "") -> None:
    trials, gap = comparison.attempted, comparison.widest
    who = ", ".join(filter(None, [short_name(trials["model"].iloc[0]), way_of_asking]))
    show_sentences(comparison.sentence if comparison.were_asked_alike else f"{who}. {gap.headline}")
    show_chart(
        comparison_chart(comparison), name, DESCRIPTION, comparison.table, trials=trials, finding=comparison.sentence
    )
    st.caption(plain(f"{gap.detail} {gap.shortfall} {describe_problems(trials)}."))
