"""Any study's finding on a page, whether its run is going on or was stored long ago."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.store.run import FINISHED, RECORDED, RUNNING
from statebench_core.studies.checkup.study import USUAL_PAGE
from statebench_core.studies.finding import Evidence, Finding
from statebench_core.ui.shell.display import plain, show, show_chart, show_table
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.views.html.checkup import answer_row, checkup_page, closing
from statebench_core.views.html.markup import tag

# Where each of a check-up's answers can be looked into.
_VIEWS: dict[str, tuple[str, dict[str, str]]] = {
    "choice": ("The pair", {"view": "Two models", "by": "models"}),
    "tracking": ("The trials", {"view": "Curves"}),
    "horizon": ("The horizons", {"view": "Scorecard"}),
    "format": ("The wordings", {"view": "Curves", "color": "format", "panels": "tier"}),
    "slips": ("The slips", {"view": "Slips"}),
    "remedy": ("The remedy", {"view": "Two models"}),
}


@lru_cache(maxsize=8)
def _chart(finding: Finding) -> Any:
    """None where nothing has been scored. Cached because a page is drawn far more often than a reply comes."""
    with suppress(WorkbenchError):
        return finding.bare_chart()
    return None


def show_caveat(finding: Finding) -> None:
    if finding.caveat and finding.status != RUNNING:
        st.warning(
            plain(in_the_apps_words(finding.caveat)),
            icon=":material/warning:" if finding.status == FINISHED else ":material/pause:",
        )


def show_finding(evidence: Evidence, name: str = "", with_table: bool = True) -> None:
    """While the run goes on, only the picture shows: stopping at the first small p would make it meaningless."""
    if evidence.study.name == "checkup":
        return show_checkup(evidence)
    finding, name = evidence.finding, name or evidence.study.name
    is_over, sentence = finding.status != RUNNING, in_the_apps_words(finding.answer)
    show_caveat(finding)
    if is_over:
        show(tag("div", *(tag("p", line) for line in sentence.splitlines()), css="finding"))
    if (chart := _chart(finding)) is not None:
        description = evidence.study.picture
        show_chart(chart, name, description, finding.table, trials=finding.sources, finding=sentence if is_over else "")
    if is_over and with_table and finding.shown is not None:
        show_table(finding.shown, f"{name}-table", trials=finding.sources)
    return None


def show_checkup(evidence: Evidence) -> None:
    """Its tests hold wherever they stop, so its answers show as they arrive."""
    finding = evidence.finding
    run = f"Recorded: {evidence.run.name}" if evidence.run.origin == RECORDED else evidence.run.run_id
    with st.container(gap="xsmall"):
        for line in finding.detail.lines:
            answer, way_in = st.columns([8, 1], vertical_alignment="center", gap="xsmall")
            with answer:
                show(answer_row(line))
            # An answer with no picture has no trials to look into.
            if line.marks:
                with way_in:
                    label, view = _VIEWS[line.question]
                    link("Curves", label, show=run, **view)
    show_caveat(finding)
    if finding.status != RUNNING:
        show(closing(finding))
        page_file = checkup_page(finding).encode()
        st.download_button(
            "Save the page", page_file, USUAL_PAGE, "text/html", on_click="ignore", icon=":material/print:"
        )
