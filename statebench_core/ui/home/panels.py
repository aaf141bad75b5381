"""Home's parts. They draw no Altair chart, so the first page opens without importing it."""

import streamlit as st

from statebench_core.analysis.provenance import describe_problems
from statebench_core.store.condition import short_name
from statebench_core.studies.slips.report import pair_sentence
from statebench_core.teaching.logged import WORDINGS, logs_in, planned_pair, side_by_side
from statebench_core.teaching.recorded import (
    SCORECARD_RUN,
    models_and_ladder,
    recorded_run,
)
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.links import link
from statebench_core.views.ai2_findings import CITATION, REPORTED
from statebench_core.views.html.logs import logs_side_by_side
from statebench_core.views.html.tiles import accuracy_tiles
from statebench_core.views.plain_words import GLOSSARY, slips_sentence


def headline_sentence() -> None:
    model = short_name(logs_in(*WORDINGS).frame["model"].iloc[0])
    st.markdown(f"#### {plain(slips_sentence(model, planned_pair()))}", anchors=False)


def headline_picture() -> None:
    show(logs_side_by_side(side_by_side()[0]))


def ways_in() -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Present**  \nSee where a real model slips, and what helps. No key needed.")
        link("Formats", "Open the five-minute demo", section="Slip")
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Check a model**  \nOne budget, one page: how far can yours be trusted?")
        link("Probe", "Check a model", probe="Check-up")
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Teach**  \nSeven short steps on why some state is harder to follow.")
        link("Learn", "Start the lesson", step=None)


def scorecard_panel() -> None:
    st.subheader("And with no log to lean on?", anchor=False)
    st.markdown(
        "The model above writes down each step. Here are four smaller models that must answer at once, "
        "on all four kinds of change, in problems that we **sealed** against shortcuts such as reading only the last "
        "third. Under them are four simple algorithms, each of which handles one kind more."
    )
    show(accuracy_tiles(models_and_ladder()))
    link("Curves", "Explore the scorecard", show=f"Recorded: {SCORECARD_RUN}", view="Scorecard")


def method_panel() -> None:
    logs = logs_in(*WORDINGS).frame
    with st.expander("How we measured this, and what the words mean"):
        st.markdown(
            plain(
                f"The picture is the first problem on which both logs of {logs['who'].iloc[0]} keep their place. The "
                f"problems are sealed ({describe_problems(logs)}). {pair_sentence(planned_pair())} "
                f"The table is of sealed problems too ({describe_problems(recorded_run(SCORECARD_RUN))})."
            )
        )
        st.markdown("\n".join(f"- **{word}.** {meaning}" for word, meaning in GLOSSARY.items()))


def reported_panel() -> None:
    with st.container(border=True):
        st.subheader("Reported by Ai2, not measured here", anchor=False)
        st.markdown("\n".join(f"- {finding}" for finding in REPORTED))
        st.caption(CITATION)
