"""Starting runs from a page, and watching them. The calls themselves are made on worker threads."""

from collections.abc import Callable, Sequence

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
from statebench_core.models.base import is_algorithm
from statebench_core.runs.runner import Job
from statebench_core.runs.task import Order, Task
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


def tasks_at(place: str) -> list[Task]:
    """A run that has not begun may hold a typed key, so only its own tab can see and approve it."""
    owner, tasks = workspace().tasks.get(place, ("", []))
    return [task for task in tasks if task.job or owner == tab_id()]


def is_busy(place: str) -> bool:
    return any(task.active for task in tasks_at(place))


def start(
    place: str, orders: Sequence[Order], prompts: Prompts, *, name: str | None = None, hold: bool = False
) -> None:
    space = workspace()
    if not all(is_algorithm(order.model) for order in orders):
        not_in_demo("Any model but the baselines")
    if is_demo():
        _check_demo_caps(prompts)
    if any(task.active for task in space.tasks.get(place, ("", []))[1]):
        raise WorkbenchError("A run started here is still going. Stop it, or wait for it to end.")
    space.forget_old_tasks()
    space.tasks[place] = (
        tab_id(),
        [Task(order, prompts, space.store, name=name, hold=hold) for order in orders],
    )
    st.rerun()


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
        start(place, [order], prompts, hold=check)


def watch(place: str, draw: Callable[[list[Task]], None], every: float = 1.0) -> None:
    """Draw the tasks at `place`, again and again for as long as one is at work."""
    was_busy = is_busy(place)

    @st.fragment(run_every=every if was_busy else None)
    def poll() -> None:
        if is_busy(place) != was_busy:
            st.rerun()
        if tasks := tasks_at(place):
            with explained():
                draw(tasks)

    poll()


def show_standing(task: Task, with_progress: bool = True) -> None:
    """The plan, the request for consent, the progress and the reason for an early end: whichever applies."""
    state, key = task.state, id(task)
    if task.plan and (with_progress or state == "waiting"):
        show(plan_facts(task.plan))
    if state == "waiting":
        with st.container(horizontal=True):
            label = "Yes, spend it" if task.plan and task.plan.needs_consent else "Start"
            st.button(label, type="primary", on_click=task.approve, key=f"approve-{key}")
            st.button("Cancel", on_click=task.stop, key=f"cancel-{key}")
    if task.active or (task.job and with_progress):
        with st.container(horizontal=True, vertical_alignment="center"):
            share = task.job.done / task.job.total if task.job else 0.0
            st.progress(
                share,
                plain(
                    _progress_text(task.job, task.status)
                    if task.job and with_progress
                    else task.status or f"Asking {task.order.model}"
                ),
            )
            if task.active:
                st.button("Stop", icon=":material/stop:", on_click=task.stop, key=f"stop-{key}")
    if task.failure:
        st.error(plain(task.failure), icon=":material/error:")
    if task.job and with_progress:
        for reason, count in task.job.common_reasons():
            st.warning(plain(f"{count:,} not scored: {reason}"))


def _progress_text(job: Job, status: str) -> str:
    parts = [f"{job.done:,} of {job.total:,} trials"]
    if job.finished:
        parts.insert(0, "Finished" if job.done == job.total else "Stopped; run it again to go on")
    elif status:
        parts.append(status)
    elif job.seconds_left is not None:
        left = job.seconds_left
        parts.append(f"about {left:.0f} s left" if left < 100 else f"about {left / 60:,.0f} min left")
    return " · ".join(filter(None, [*parts, job.budget.spending]))
