"""Any study's finding on a page, whether its run is going on or was stored long ago."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.store.run import FINISHED, RUNNING
from statebench_core.studies.finding import Evidence, Finding
from statebench_core.ui.shell.display import plain, show, show_chart, show_table
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.views.html.markup import tag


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
