"""Trying remedies on the sidebar's kind of problem."""

from dataclasses import replace

import streamlit as st

from statebench_core.analysis.paired.contrast import Contrast
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.protocol import PLAIN_PROMPT, Protocol
from statebench_core.running.runner import Job
from statebench_core.settings import part_of
from statebench_core.studies.remedies import REMEDIES, Remedy, RemedyTrial, gains
from statebench_core.ui.controls.problem import Choice
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import plain, show_chart, show_counts
from statebench_core.ui.shell.jobs import Order, run_panel
from statebench_core.ui.shell.progress import show_standing
from statebench_core.ui.shell.workspace import is_demo
from statebench_core.views.charts.gaps import gap_chart

MAX_PROBLEMS, DEMO_PROBLEMS = 1_000, 50


def remedies_panel(order: Order, choice: Choice) -> None:
    if choice.spec.source_id:
        raise WorkbenchError("Remedies are tried on generated problems. Choose Generated in the sidebar.")
    st.caption("Each remedy is tried on the same problems as the plain prompt. The sidebar chooses their kind.")
    with st.container(horizontal=True):
        remedies = [
            remedy
            for name, remedy in REMEDIES.items()
            if bound.toggle(
                remedy.label.capitalize(), name == "examples", key=f"remedy_{name}", help=plain(remedy.protocol.label)
            )
        ]
    if (own := part_of(order.settings, Protocol)) != PLAIN_PROMPT:
        remedies.append(Remedy("your own settings", own))
        st.caption(plain(f"What you chose under Settings is tried as one more remedy: {own.label}."))
    count = bound.number(
        "Problems", 2, DEMO_PROBLEMS if is_demo() else MAX_PROBLEMS, 20, key="remedy_problems", width=160
    )

    def study() -> RemedyTrial:
        specs = (replace(choice.spec, index=choice.spec.index + number) for number in range(count))
        return RemedyTrial([replace(choice, spec=spec).prompt() for spec in specs], remedies)

    run_panel("remedies", "Try them", [order], study, _show_gains, inputs=(choice, remedies, count))


def _show_gains(jobs: list[Job]) -> None:
    [job] = jobs
    show_standing(job)
    # No verdict before the end: stopping at the first small p would make it meaningless.
    if job.active or not job.done or not isinstance(job.subject, RemedyTrial):
        return
    comparison, extra_tokens = gains(job, job.subject.labels)
    table = comparison.gaps().rename(columns={"side": "remedy"})
    show_chart(
        gap_chart(Contrast("remedy", {"": comparison}), extra_tokens),
        "remedies",
        "Each remedy's gain over the plain prompt",
        table.assign(extra=table["remedy"].map(extra_tokens)),
        trials=comparison.paired,
        finding=comparison.sentence,
    )
    st.markdown("\n".join(f"- {plain(pair.verdict)}" for pair in comparison.pairs))
    show_counts(comparison.attempted, comparison.accuracy, "Tokens are those read and written, for one problem.")
