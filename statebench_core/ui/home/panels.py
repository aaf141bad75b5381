"""Home's parts. They draw no Altair chart, so the first page opens without importing it."""

import streamlit as st

from statebench_core.analysis.provenance import describe_problems
from statebench_core.teaching.recorded import (
    DEMO_RUN,
    SCORECARD_RUN,
    models_and_ladder,
    opening_flip,
    recorded_comparison,
    recorded_run,
)
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.links import link
from statebench_core.views.ai2_findings import CITATION, REPORTED
from statebench_core.views.html.beliefs import recorded_beliefs
from statebench_core.views.html.tiles import accuracy_tiles
from statebench_core.views.plain_words import GLOSSARY, gap_sentence


def headline_sentence() -> None:
    st.markdown(f"### {plain(gap_sentence(recorded_comparison(DEMO_RUN)))}", anchors=False)


def headline_picture() -> None:
    show(recorded_beliefs(opening_flip()))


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
    st.subheader("And when the values really change?", anchor=False)
    st.markdown(
        "The program above is of the easiest kind: its later lines only repeat the first values. Here are four small "
        "models on all four kinds, in problems that we **sealed** against shortcuts such as reading only the last "
        "third. Under them are four simple algorithms, each of which handles one kind more."
    )
    show(accuracy_tiles(models_and_ladder()))
    link("Curves", "Explore the scorecard", show=f"Recorded: {SCORECARD_RUN}", view="Scorecard")


def method_panel() -> None:
    demo = recorded_comparison(DEMO_RUN)
    with st.expander("How we measured this, and what the words mean"):
        st.markdown(
            plain(
                f"The picture is the first flip of {demo.setup}, on sealed problems "
                f"({describe_problems(demo.attempted)}). {demo.sentence} "
                f"The table is of sealed problems too ({describe_problems(recorded_run(SCORECARD_RUN))})."
            )
        )
        st.markdown("\n".join(f"- **{word}.** {meaning}" for word, meaning in GLOSSARY.items()))


def reported_panel() -> None:
    with st.container(border=True):
        st.subheader("Reported by Ai2, not measured here", anchor=False)
        st.markdown("\n".join(f"- {finding}" for finding in REPORTED))
        st.caption(CITATION)
