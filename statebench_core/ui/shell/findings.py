"""Any study's finding on a page, whether its run is going on or was stored long ago."""

from contextlib import suppress
from functools import lru_cache, partial

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.store.run import FINISHED, RECORDED, RUNNING, Run
from statebench_core.studies.checkup.finding import CheckupFinding
from statebench_core.studies.checkup.study import USUAL_PAGE
from statebench_core.studies.finding import Evidence, Finding
from statebench_core.studies.wordings.finding import WordingFinding
from statebench_core.ui.shell.display import figures_on_screen, plain, show, show_chart, show_sentences, show_table
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.saving import save_button
from statebench_core.ui.shell.slides import show_slides
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.views.figure import Figure
from statebench_core.views.findings import figure_of
from statebench_core.views.html.checkup import answer_rows, checkup_page, checkup_view, closing, verdict_view


def run_key(run: Run) -> str:
    """What an address calls it. A recorded run's name is fixed, and its id may be that of a user's own too."""
    return f"Recorded: {run.name}" if run.origin == RECORDED else run.run_id


@lru_cache(maxsize=8)
def _figure(finding: Finding) -> Figure | None:
    """None where nothing has been scored. Cached because a page is drawn far more often than a reply comes."""
    with suppress(WorkbenchError):
        return figure_of(finding)
    return None


def show_caveat(finding: Finding) -> None:
    if finding.caveat and finding.status != RUNNING:
        icon = ":material/warning:" if finding.status == FINISHED else ":material/pause:"
        st.warning(plain(in_the_apps_words(finding.caveat)), icon=icon)


def show_evidence(evidence: Evidence) -> None:
    show_finding(evidence.finding)


def show_finding(finding: Finding, name: str = "", with_table: bool = True) -> None:
    """`name` is for the files that it saves, and must be unique on the page."""
    if isinstance(finding, CheckupFinding):
        _show_checkup(finding)
    elif isinstance(finding, WordingFinding) and finding.scope and finding.status != RUNNING:
        show_caveat(finding)
        show_slides(finding)
    else:
        _show_in_general(finding, name or finding.evidence.run.study or "finding", with_table)


def _show_in_general(finding: Finding, name: str, with_table: bool) -> None:
    """While the run goes on, only the picture shows: stopping at the first small p would make it meaningless."""
    is_over = finding.status != RUNNING
    show_caveat(finding)
    if is_over:
        show_sentences(in_the_apps_words(finding.answer))
    if figure := _figure(finding):
        assert figure.chart is not None
        sentence = in_the_apps_words(finding.sentence) if is_over else ""
        show_chart(figure.chart, name, figure.description, figure.numbers, trials=figure.sources, finding=sentence)
    if is_over and (small_print := f"{finding.details} {finding.evidence.age}".strip()):
        st.caption(plain(in_the_apps_words(small_print)))
    if is_over and with_table and finding.shown is not None:
        show_table(finding.shown, f"{name}-table", trials=finding.sources)


def _show_checkup(finding: CheckupFinding) -> None:
    """Its tests hold wherever they stop, so its answers show as they arrive."""
    show(verdict_view(finding))
    with st.container(gap="xsmall"):
        for answer, row in zip(finding.answers, answer_rows(finding), strict=True):
            text, way_in = st.columns([8, 1], vertical_alignment="center", gap="xsmall")
            with text:
                show(row)
            if answer.part:
                with way_in:
                    link("Curves", "Open", key=answer.part, show=run_key(finding.evidence.run), part=answer.part)
    show_caveat(finding)
    if finding.status != RUNNING:
        show(closing(finding))
        figures_on_screen()["checkup"] = Figure("Check-up", markup=checkup_view(finding), sources=finding.sources)
        save_button("Save the page", partial(checkup_page, finding), USUAL_PAGE, "text/html", icon=":material/print:")
