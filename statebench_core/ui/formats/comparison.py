"""A comparison of formats, with its tests and its flips."""

import streamlit as st

from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.provenance import describe_problems
from statebench_core.analysis.statistics import p_text, points, with_unit
from statebench_core.errors import WorkbenchError
from statebench_core.store.trial import Trial
from statebench_core.teaching.format_runs import FormatRun, by_condition, format_runs
from statebench_core.teaching.recorded import HEADLINE_RUN
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import (
    hint,
    percent_columns,
    plain,
    show_chart,
    show_counts,
    show_in_report,
    show_table,
)
from statebench_core.ui.shell.workspace import workspace
from statebench_core.views.charts.bars import format_chart
from statebench_core.views.html.trial import side_by_side

_ALL_TIERS = "all"
_FLIP_CHOICES = ("study-shown", "study-flip")


def _older_spellings(studies: dict[str, FormatRun]) -> dict[str, str]:
    """An address may give a run by its name and the start of its id, and end in the condition."""
    asked = address().get("study") or ""
    for key, study in studies.items():
        ending = f"({key[:6]})" if study.is_run else study.label
        if asked not in studies and (ending in asked if study.is_run else asked.startswith(f"{ending}, ")):
            if condition := asked.rpartition(ending)[2].removeprefix(", "):
                address().pin({"study-condition": condition})
            return {asked: key}
    return {}


def _older_default(studies: dict[str, FormatRun]) -> str | None:
    """An address that chooses within a study, and names none, dates from when the page opened on the headline."""
    if any(name.startswith("study-") for name in address().choices):
        return next((key for key in studies if key.startswith(f"Recorded: {HEADLINE_RUN} (")), None)
    return None


def choose_comparison() -> FormatComparison:
    studies = format_runs(workspace().results)
    if not studies:
        raise WorkbenchError("No model has met two formats yet. Use “Run it live”.")
    row = st.container(horizontal=True, vertical_alignment="bottom")
    with row:
        labels = {key: study.label for key, study in studies.items()}
        resets = ("study-condition", "study-tier", *_FLIP_CHOICES)
        key = bound.select(
            "Model and problems",
            labels,
            _older_default(studies),
            key="study",
            pin=True,
            aliases=_older_spellings(studies),
            resets=resets,
            label_visibility="collapsed",
        )
        if not (comparisons := by_condition(studies[key].read())):
            raise WorkbenchError("No problem here has a reply in every format. Finish the run, or choose another.")
        condition = next(iter(comparisons))
        if len(comparisons) > 1 or address().get("study-condition"):
            condition = bound.select("Condition", list(comparisons), key="study-condition", pin=True, resets=resets[1:])
    comparison = comparisons[condition]
    tiers = comparison.tiers
    with row:
        options = [_ALL_TIERS, *tiers] if len(tiers) > 1 else tiers
        tier = bound.select(
            "Tier",
            {name: "all tiers" if name == _ALL_TIERS else name for name in options},
            key="study-tier",
            aliases={_ALL_TIERS: options[0]},
            resets=_FLIP_CHOICES,
            width=240,
            label_visibility="collapsed",
        )
    return comparison if tier == _ALL_TIERS or len(tiers) == 1 else comparison.in_tier(tier)


def gap_panel(comparison: FormatComparison, key: str) -> None:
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
    with st.expander("The tests behind that sentence"):
        spread = comparison.spread
        st.markdown(
            f"**Spread test.** Best and worst differ by {with_unit(points(spread.observed))}. With the format labels"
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


def choose_flip(comparison: FormatComparison, key: str) -> dict[str, Trial]:
    """By format: the first flip or the address's, or the first problem if none flipped."""
    formats = comparison.formats
    shown, flip_key = [formats[0], formats[-1]], f"{key}-flip"
    if len(formats) > 2:
        label = "Formats side by side"
        shown = bound.multiselect(label, formats, shown, key=f"{key}-shown", max_selections=4, resets=(flip_key,))
    if len(shown) < 2:
        hint("Choose two or more formats to put side by side.")
        return {}
    flips = comparison.flips(shown)
    # A flip goes by one of its trials, since its number changes when the run grows.
    flip_ids = [min(flip.values()) for flip in flips]
    asked = address().get(flip_key)
    if asked and asked not in flip_ids:
        raise bound.NotHere(flip_key, "the flip", asked)
    number = flip_ids.index(asked) if asked else 0
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Another flip",
            type="primary",
            icon=":material/swap_horiz:",
            disabled=len(flips) < 2,
            key=f"{key}-next-flip",
            on_click=address().go,
            args=({flip_key: flip_ids[(number + 1) % len(flips)] if flips else None},),
        )
        showing = f"Below is flip {number + 1}." if flips else "Below is the first problem."
        st.markdown(
            f"**{len(flips):,} of {len(comparison):,}** problems flipped: {plain(comparison.flip_sentence(shown))}."
            f" {showing}"
        )
    trial_ids = flips[number] if flips else comparison.problems(shown)[0]
    origin = comparison.attempted["origin"].iloc[0]
    return {name: workspace().results.trial(trial_id, origin) for name, trial_id in trial_ids.items()}


def flip_panel(comparison: FormatComparison, key: str) -> None:
    if trials := choose_flip(comparison, key):
        show_in_report(
            side_by_side(trials),
            "One problem, side by side",
            comparison.attempted,
            f"{comparison.setup}: {comparison.sentence}",
        )
