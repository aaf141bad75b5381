"""Starting background work from a page, and watching it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
from statebench_core.models.base import is_algorithm
from statebench_core.runs.background import Background
from statebench_core.runs.run_settings import RunSettings
from statebench_core.runs.runner import Job, start_run
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.workspace import (
    DEMO_LENGTH,
    DEMO_STORED_TRIALS,
    DEMO_TRIALS,
    is_demo,
    not_in_demo,
    tab_id,
    workspace,
)
from statebench_core.views.html.trial import plan_facts

Work = TypeVar("Work", bound=Background)


class Order(NamedTuple):
    """Who is to answer, and on what terms."""

    model: str
    settings: RunSettings


def jobs_at(place: str) -> list[Background]:
    """A run that has not begun may hold a typed key, so only its own tab can see and approve it."""
    owner, jobs = workspace().jobs.get(place, ("", []))
    return [job for job in jobs if owner == tab_id() or not isinstance(job, Job) or job.run]


def is_busy(place: str) -> bool:
    return any(job.active for job in jobs_at(place))


def start_at(place: str, start: Callable[[], list[Background]]) -> None:
    space = workspace()
    if any(job.active for job in space.jobs.get(place, ("", []))[1]):
        raise WorkbenchError("Work that was started here is still going. Stop it, or wait for it to end.")
    space.forget(place)
    space.forget_old_jobs()
    space.jobs[place] = tab_id(), start()
    st.rerun()


def start(place: str, orders: Sequence[Order], prompts: Prompts, *, ask_first: bool = False) -> None:
    if not all(is_algorithm(order.model) for order in orders):
        not_in_demo("Any model but the baselines")
    if is_demo():
        _check_demo_caps(prompts)
    store = workspace().store
    start_at(
        place, lambda: [start_run(model, prompts, store, settings, ask_first=ask_first) for model, settings in orders]
    )


def _check_demo_caps(prompts: Prompts) -> None:
    if len(prompts) > DEMO_TRIALS or sum(workspace().store.runs().values()) > DEMO_STORED_TRIALS:
        raise WorkbenchError(
            f"This demo allows {DEMO_TRIALS} trials a run and {DEMO_STORED_TRIALS:,} in all. "
            "Ask for fewer, or delete a run."
        )
    if any(prompt.problem.length > DEMO_LENGTH for prompt in prompts):
        raise WorkbenchError(f"This demo runs programs of up to {DEMO_LENGTH:,} assignments. Choose a shorter one.")


def run_buttons(place: str, label: str, order: Order, prompts: Prompts) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        run = st.button(
            label, type="primary", icon=":material/play_arrow:", disabled=is_busy(place), key=f"run-{place}"
        )
        check = st.button("Check size and cost first", disabled=is_busy(place), key=f"check-{place}")
        st.caption(f"{len(prompts):,} trials. A paid run always asks first.")
    if run or check:
        start(place, [order], prompts, ask_first=check)


def watch(place: str, kind: type[Work], draw: Callable[[list[Work]], None], every: float = 1.0) -> None:
    """Draw the work at `place`, again and again for as long as some of it goes on."""
    was_busy = is_busy(place)

    @st.fragment(run_every=every if was_busy else None)
    def poll() -> None:
        if is_busy(place) != was_busy:
            st.rerun()
        if jobs := [job for job in jobs_at(place) if isinstance(job, kind)]:
            with explained():
                draw(jobs)

    poll()


def show_progress(job: Background, text: str | None = None) -> None:
    """A bar with Stop while the work goes on, and then the reason if it ended early."""
    standing = job.standing()
    if job.active or text:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.progress(standing.done / (standing.total or 1), plain(text or standing.text or f"Asking {job.title}"))
            if job.active:
                st.button("Stop", icon=":material/stop:", on_click=job.stop, key=f"stop-{id(job)}")
    if job.failure:
        st.error(plain(job.failure), icon=":material/error:")


def show_standing(job: Job, with_progress: bool = True) -> None:
    """The plan, the request for consent, the progress and the reason for an early end: whichever applies."""
    if job.plan and job.plan.steps and (with_progress or job.is_waiting):
        show(plan_facts(job.plan))
    if job.is_waiting:
        with st.container(horizontal=True):
            label = "Yes, spend it" if job.plan and job.plan.needs_consent else "Start"
            st.button(label, type="primary", on_click=job.approve, key=f"approve-{id(job)}")
            st.button("Cancel", on_click=job.stop, key=f"cancel-{id(job)}")
    show_progress(job, _progress_text(job) if job.total and with_progress else None)
    for reason, count in job.common_reasons() if with_progress else ():
        st.warning(plain(f"{count:,} not scored: {reason}"))


def _progress_text(job: Job) -> str:
    count = f"{job.done:,} of {job.total:,} trials"
    if job.finished:
        parts = ["Finished" if job.done == job.total else "Stopped; run it again to go on", count]
    else:
        parts = [count, job.standing().text]
    return " · ".join(filter(None, [*parts, job.budget.spending]))
