"""Home's parts. They draw no Altair chart, so the first page opens without importing it."""

import streamlit as st

from statebench_core.analysis.findings import (
    HEADLINE_RUN,
    SCORECARD_RUN,
    SEALED_RUNS,
    headline_flip,
    recorded_comparison,
    recorded_run,
)
from statebench_core.analysis.provenance import describe_problems
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.links import link
from statebench_core.views.ai2_findings import CITATION, REPORTED
from statebench_core.views.html.beliefs import recorded_beliefs
from statebench_core.views.html.tiles import accuracy_tiles
from statebench_core.views.plain_words import GLOSSARY, gap_sentence, tracking_sentence


def headline_sentence() -> None:
    st.markdown(f"### {plain(gap_sentence(recorded_comparison(HEADLINE_RUN)))}", anchors=False)


def headline_picture() -> None:
    show(recorded_beliefs(headline_flip()))


def ways_in() -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Present**  \nSee which words did it, and that it is not luck. No key needed.")
        link("Formats", "Open the five-minute demo", section="Results")
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Probe a model**  \nFind where yours breaks, why, and what helps, within a budget.")
        link("Probe", "Probe a model")
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Teach**  \nSeven short steps on why some state is harder to follow.")
        link("Learn", "Start the lesson", step=None)


def scorecard_panel() -> None:
    st.subheader("Do small models track at all?", anchor=False)
    sealed = tracking_sentence(recorded_comparison(SEALED_RUNS[0]))
    st.markdown(
        "Problems like the one above can be solved by a shortcut: reading only the last lines. So we also measured on "
        f"**sealed** problems, where that fails. There, {plain(sealed)}"
    )
    show(accuracy_tiles(recorded_run(SCORECARD_RUN)))
    link("Curves", "Explore the scorecard", show=f"Recorded: {SCORECARD_RUN}", view="Scorecard")


def method_panel() -> None:
    headline = recorded_comparison(HEADLINE_RUN)
    with st.expander("How we measured this, and what the words mean"):
        st.markdown(
            plain(f"The picture is of {headline.setup}: {describe_problems(headline.attempted)}. {headline.sentence}")
        )
        st.markdown(plain(f"The scorecard has sealed problems: {describe_problems(recorded_run(SCORECARD_RUN))}."))
        st.markdown("\n".join(f"- **{word}.** {meaning}" for word, meaning in GLOSSARY.items()))


def reported_panel() -> None:
    with st.container(border=True):
        st.subheader("Reported by Ai2, not measured here", anchor=False)
        st.markdown("\n".join(f"- {finding}" for finding in REPORTED))
        st.caption(CITATION)
