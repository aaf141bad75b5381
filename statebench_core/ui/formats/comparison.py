"""A comparison of formats, with its tests and its flips."""

import streamlit as st

from statebench_core.analysis.comparison import FormatComparison
from statebench_core.analysis.findings import comparable, describe_problems, format_studies
from statebench_core.analysis.statistics import p_text
from statebench_core.errors import WorkbenchError
from statebench_core.ui.shell.display import (
    hint,
    percent_columns,
    plain,
    show_chart,
    show_counts,
    show_in_report,
    show_table,
)
from statebench_core.ui.shell.remembering import in_url
from statebench_core.ui.shell.workspace import workspace
from statebench_core.views.charts.bars import format_chart
from statebench_core.views.html.trial import side_by_side

_ALL_TIERS = "all"


def choose_comparison() -> FormatComparison:
    comparisons = comparable(format_studies(workspace().results))
    if not comparisons:
        raise WorkbenchError("No model has met two formats yet. Use “Run it live”.")
    wide, narrow = st.columns([3, 1])
    comparison = comparisons[wide.selectbox("Model and problems", list(comparisons), **in_url("study"))]
    tiers = comparison.tiers
    tier = narrow.selectbox("Tier", [_ALL_TIERS, *tiers] if len(tiers) > 1 else tiers, **in_url("study-tier"))
    return comparison if tier == _ALL_TIERS or len(tiers) == 1 else comparison.in_tier(tier)


def gap_panel(comparison: FormatComparison, key: str, with_tests: bool = True) -> None:
    st.markdown(f"##### {plain(comparison.sentence)}", anchors=False)
    show_chart(
        format_chart(comparison.accuracy),
        f"{key}-accuracy",
        "Accuracy in each format",
        comparison.accuracy,
        trials=comparison.attempted,
        finding=comparison.sentence,
    )
    show_counts(
        comparison.attempted,
        comparison.accuracy,
        f"{comparison.setup}: {describe_problems(comparison.attempted)}.",
    )
    if not with_tests:
        return
    with st.expander("The tests behind that sentence"):
        spread = comparison.spread
        st.markdown(
            f"**Spread test.** Best and worst differ by {spread.observed * 100:.0f} points. With the format labels"
            f" shuffled within each problem they differ by {spread.by_chance * 100:.0f} on average"
            f" ({p_text(spread.p)}).\n\n**Paired tests** ({comparison.widest.test}), on the {len(comparison):,}"
            " questions that every format completed. Flips count those that only the better, and only the worse, got"
            " right. Holm's correction allows for the number of pairs."
        )
        p_column = st.column_config.NumberColumn(format="%.2g")
        show_table(
            comparison.pair_table(),
            f"{key}-pairs",
            trials=comparison.attempted,
            column_config=percent_columns("gap", "low", "high") | {"p": p_column, "p (Holm)": p_column},
        )


def flip_panel(comparison: FormatComparison, key: str) -> None:
    formats = comparison.formats
    scope = f"{key}-{comparison.attempted['trial_id'].iloc[0]}-{len(comparison)}-{len(formats)}"
    shown = [formats[0], formats[-1]]
    if len(formats) > 2:
        shown = st.multiselect(
            "Formats side by side", formats, shown, max_selections=4, select_all=False, key=f"{scope}-shown"
        )
    if len(shown) < 2:
        return hint("Choose two or more formats to put side by side.")
    flips = comparison.flips(shown)
    presses = st.session_state.setdefault("flip_presses", {})
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(
            "Show me a flip",
            type="primary",
            icon=":material/swap_horiz:",
            disabled=not flips,
            key=f"{key}-flip",
        ):
            presses[scope] = presses.get(scope, -1) + 1
        number = presses[scope] % len(flips) if flips and scope in presses else None
        showing = "Below is the first problem, flipped or not." if number is None else f"Below is flip {number + 1}."
        st.markdown(
            f"**{len(flips):,} of {len(comparison):,}** problems flipped: {plain(comparison.flip_sentence(shown))}."
            f" {showing}"
        )
    trial_ids = comparison.problems(shown)[0] if number is None else flips[number]
    cards = side_by_side({name: workspace().results.trial(trial_id) for name, trial_id in trial_ids.items()})
    return show_in_report(
        cards, "One problem, side by side", f"{len(flips):,} of {len(comparison):,} flipped. {showing}"
    )
