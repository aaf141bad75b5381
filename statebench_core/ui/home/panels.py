"""Home's parts. They draw no Altair chart, so the first page opens without importing it."""

import streamlit as st

from statebench_core.studies.wordings.finding import WordingFinding
from statebench_core.teaching.recorded import DEMO_RUN, recorded_finding
from statebench_core.ui.shell.display import show
from statebench_core.ui.shell.links import link
from statebench_core.views.ai2_findings import CITATION, REPORTED
from statebench_core.views.html.markup import picture, tag
from statebench_core.views.slides.deck import Slide, slides_of


@st.cache_resource(show_spinner=False)
def _first_slide() -> Slide:
    finding = recorded_finding(DEMO_RUN)
    assert isinstance(finding, WordingFinding)
    return slides_of(finding)[0]


def example() -> None:
    slide = _first_slide()
    show(tag("div", picture(slide.svg, slide.description), css="projected"))


def ways_in() -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Present**  \nSlides that show how much the wording matters, for this model or for yours.")
        link("Formats", "Open the five-minute demo", section="The demo")
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Try a model**  \nFind a mistake, or learn how far it can be trusted.")
        link("Build", "Ask one problem", detail=None)
        link("Probe", "Run a check-up", probe=None)
    with st.container(border=True, gap="xsmall"):
        st.markdown("**Teach**  \nFrom three cups and a ball to a match against real models.")
        link("Learn", "Start the lesson", step=None)


def reported_panel() -> None:
    with st.expander("What Ai2 reported in its paper (not measured here)"):
        st.markdown("\n".join(f"- {finding}" for finding in REPORTED))
        st.caption(CITATION)
