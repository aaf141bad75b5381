"""A closer look at smaller models, where the wording decides whether a value is read at all. It needs no model."""

from collections.abc import Callable

import streamlit as st

from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.provenance import describe_problems
from statebench_core.store.run import RECORDED
from statebench_core.teaching.recorded import (
    HEADLINE_RUN,
    SEALED_RUNS,
    recorded_comparison,
    recorded_finding,
)
from statebench_core.ui.formats.comparison import choose_comparison, choose_flip, flip_panel, gap_panel
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import plain, show_chart, show_in_report
from statebench_core.ui.shell.findings import show_finding
from statebench_core.ui.shell.workspace import workspace
from statebench_core.ui.why.anatomy import which_part_button
from statebench_core.ui.why.maps import trial_map_panel
from statebench_core.views.charts.bars import format_chart
from statebench_core.views.html.beliefs import recorded_beliefs
from statebench_core.views.plain_words import tracking_sentence


def _flip() -> None:
    flip_panel(choose_comparison(), "study")


def _beliefs() -> None:
    picture, controls = st.columns([3.4, 1])
    with controls:
        comparison = choose_comparison()
        trials = choose_flip(comparison, "study")
    with picture:
        if trials and (recorded := recorded_beliefs(trials)):
            show_in_report(recorded, "What the model believes after each line", comparison.attempted)
        elif trials:
            st.caption("Maps are recorded for the first flips of two runs. This one needs the model.")
            trial_map_panel("study-map", list(trials.values()))


def _luck() -> None:
    comparison = choose_comparison()
    gap_panel(comparison, "study")
    which_part_button(comparison)


def _words() -> None:
    tiers = {"r-trivial": "r-trivial: values never change", "aperiodic": "aperiodic: values are overwritten"}
    tier = bound.segments("Tier", tiers, key="words-tier", label_visibility="collapsed")
    show_finding(recorded_finding(f"anatomy-{tier}").evidence, with_table=False)


def _bars(comparison: FormatComparison, name: str, finding: str) -> None:
    trials = comparison.attempted
    chart = format_chart(comparison.accuracy, compact=True)
    show_chart(chart, name, "Accuracy in each format", comparison.accuracy, trials=trials, finding=finding)


def _one_of_each(repair: FormatComparison) -> list[str]:
    """A trial in the original wording, and one in the repaired."""
    return list(repair.problems(sorted(repair.formats))[0].values())


def _help() -> None:
    repair, asked = recorded_comparison("repair"), recorded_finding("remedies")
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("##### Reword the part that does the harm", anchors=False)
        wordings = (workspace().results.trial(trial_id, RECORDED).format for trial_id in _one_of_each(repair))
        st.markdown(plain(" becomes ".join(f"`{format.constant}`" for format in wordings)))
        _bars(repair, "repair", repair.sentence)
        st.markdown(plain(repair.sentence))
        st.caption(plain(f"Fresh problems, for {repair.setup}: {describe_problems(repair.attempted)}."))
    with right:
        st.markdown("##### Keep the spreadsheet, and ask differently", anchors=False)
        picture = asked.evidence.study.picture
        show_chart(asked.bare_chart(), "remedies", picture, asked.table, trials=asked.sources, finding=asked.answer)
        st.caption(plain(f"The same model, on a harder tier: {describe_problems(asked.sources.trials)}."))


def _tracking() -> None:
    headline = recorded_comparison(HEADLINE_RUN)
    st.markdown("##### Once values really change, a good score can come from a shortcut.", anchors=False)
    st.markdown(
        f"On Ai2's aperiodic problems, {plain(tracking_sentence(headline))} But a guesser that reads only the last "
        f"lines gets {headline.accuracy['shortcut'].max():.0%}. Here is the same test on **sealed** problems, where "
        "that guesser fails."
    )
    for column, name in zip(st.columns(len(SEALED_RUNS), gap="large"), SEALED_RUNS, strict=True):
        comparison = recorded_comparison(name)
        with column:
            st.markdown(f"**{plain(tracking_sentence(comparison))}**")
            _bars(comparison, name, comparison.sentence)
            st.caption(plain(f"{comparison.widest.verdict} {describe_problems(comparison.attempted)}."))


# By the id that an address holds.
STEPS: dict[str, tuple[str, Callable[[], None]]] = {
    "Results": ("A flip", _flip),
    "Beliefs": ("What it believes", _beliefs),
    "Luck": ("Is it luck?", _luck),
    "Words": ("Which words?", _words),
    "Help": ("What helps?", _help),
    "Tracking": ("Is it tracking?", _tracking),
}


def closer_look_step() -> str:
    """The step that the address names, or else the first, which is what an address with no section has always shown."""
    return asked if (asked := address().get("section") or "") in STEPS else next(iter(STEPS))


def closer_look_panel() -> None:
    labels = {step: label for step, (label, _) in STEPS.items()}
    STEPS[bound.segments("Step", labels, key="section", copy="closer", label_visibility="collapsed")][1]()
