"""Asking one's own model on Build: once, in every format, or until the failure is small. One budget covers a tab."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.prompt import Prompt
from statebench_core.poking.board import Board
from statebench_core.poking.pokes import USUAL_SETTINGS, as_a_poke, in_every_format
from statebench_core.poking.purse import Purse
from statebench_core.running.naming import request_id
from statebench_core.running.run_settings import Order
from statebench_core.running.runner import Job
from statebench_core.store.run import OUT_OF_BUDGET
from statebench_core.studies.finding import Evidence
from statebench_core.studies.shrink.finding import ShrinkFinding
from statebench_core.studies.shrink.study import Shrink
from statebench_core.studies.study import Study
from statebench_core.studies.sweep.study import Sweep
from statebench_core.ui.build.trials import build_view
from statebench_core.ui.controls.lab_model import fit_button
from statebench_core.ui.controls.model import model_remarks, model_row
from statebench_core.ui.controls.problem import Choice
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import plain, show, show_sentences
from statebench_core.ui.shell.findings import show_caveat
from statebench_core.ui.shell.jobs import is_remote, price_control, start_job, state_of, stored_run, watch
from statebench_core.ui.shell.progress import show_standing
from statebench_core.ui.shell.saving import save_button
from statebench_core.ui.shell.started import begin, find, forget
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.ui.shell.workspace import Started, tab_id, workspace
from statebench_core.views.bug_report import USUAL_NAME, bug_report
from statebench_core.views.html.problem import text_block
from statebench_core.views.html.trial import plan_facts

_PLACE, _USUAL_BUDGET = "build", 1.0


def _purse() -> Purse | None:
    purse: Purse | None = st.session_state.get("purse")
    return purse


def _job_of(started: Started) -> Job:
    [job] = started.jobs
    assert isinstance(job, Job)
    return job


def _start(order: Order, study: Study, inputs: object) -> None:
    asked = order if isinstance(study, Shrink) else as_a_poke(order)
    begin(_PLACE, inputs, lambda: [start_job([asked], study, whole_run=False)])
    st.rerun()


def _withdraw_other_plans(current: Started | None) -> None:
    """A plan that waits for a yes belongs to the controls as they were."""
    for started in list(workspace().started):
        if (
            started.place == _PLACE
            and started.tab == tab_id()
            and started is not current
            and _job_of(started).is_waiting
        ):
            forget(started)


def _consent(started: Started) -> None:
    job, purse = _job_of(started), _purse()
    assert job.plan
    if purse and purse.can_cover(job):
        purse.cover(job)
        st.rerun()
    with st.container(border=True):
        show(plan_facts(job.plan, in_the_apps_words))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if job.plan.tariff and not purse:
                budget = st.number_input("Budget for this tab, $", 0.0, None, _USUAL_BUDGET, 0.5, width=220)
                if st.button("Yes, spend up to that", type="primary", key=f"approve-{started.ticket}"):
                    st.session_state.purse = Purse(budget)
                    st.rerun()
            elif job.plan.tariff:
                st.caption("The budget is in use. Go ahead once the other question has been answered.")
                st.button("Go ahead")
            elif st.button("Yes, spend it", type="primary", key=f"approve-{started.ticket}"):
                job.approve()
                st.rerun()
            if st.button("Cancel"):
                forget(started)
                st.rerun()
        if not job.plan.tariff:
            st.caption("Give its price under Settings, and one budget can cover every question of this tab.")


def _show_work(jobs: list[Job]) -> None:
    [job] = jobs
    if job.status == OUT_OF_BUDGET and (purse := _purse()):
        st.warning(
            plain(
                f"The budget of this tab does not cover the next call: {purse.text}. Ask again to agree to a new one."
            )
        )
        return
    if job.active or job.failure:
        show_standing(job, is_small=True)
    elif job.made_no_call:
        st.caption(plain(in_the_apps_words(" ".join(job.warnings()))))


def _shrunk(order: Order, prompt: Prompt) -> ShrinkFinding | None:
    """What shrinking this prompt has found for this model, now or before a restart."""
    store = workspace().store
    if not (run := stored_run(request_id([order], Shrink(prompt)))) or store.is_running(run.run_id):
        return None
    try:
        finding = Evidence.of_run(store, run, Shrink(prompt)).finding
    except WorkbenchError:
        return None
    return finding if isinstance(finding, ShrinkFinding) else None


def _show_shrunk(finding: ShrinkFinding) -> None:
    with st.container(border=True, key="shrunk"):
        show_sentences(finding.answer)
        show_caveat(finding)
        if finding.smallest and finding.prompt:
            show(text_block(finding.prompt.prefix))
            view = build_view(finding.smallest)
            st.button("Open the small program", icon=":material/open_in_new:", on_click=address().go, args=(view,))


def _order() -> Order:
    prices: list[tuple[float, float] | None] = [None]

    def own_settings() -> None:
        if (name := address().get("model")) and is_remote(name):
            prices.append(price_control(name, _PLACE))

    [order] = model_row(USUAL_SETTINGS["mode"], USUAL_SETTINGS, more_settings=own_settings)
    return order.changed(price=prices[-1])


def asking_panel(board: Board) -> None:
    prompt = board.prompt
    with st.container(horizontal=True, vertical_alignment="bottom", key="model-row"):
        order = _order()
        # The order is among the inputs, so that a new key or price never approves or shows an earlier plan.
        inputs = order, prompt.format.fingerprint, prompt.prefix
        started = find(_PLACE, inputs)
        _withdraw_other_plans(started)
        state = state_of(started) if started else (False, [])
        is_busy = bool(state[0] or state[1])
        if started and _job_of(started).status == OUT_OF_BUDGET:
            start = partial(_start_with_a_new_budget, order)
        else:
            start = partial(_start, order)
        if st.button("Ask", type="primary", icon=":material/play_arrow:", disabled=is_busy, key="run-build"):
            start(Sweep([prompt]), inputs)
        if st.button("In every format", disabled=is_busy, key="run-formats", help="Ask this problem in each wording."):
            start(Sweep(in_every_format(prompt)), inputs)
        shrunk = None if is_busy else _shrunk(order, prompt)
        _failure_buttons(board, shrunk, is_busy, lambda: start(Shrink(prompt), inputs))
    if purse := _purse():
        st.caption(plain(f"Budget of this tab: {purse.text}."))
    model_remarks([order], USUAL_SETTINGS)
    if spec := prompt.problem.spec:
        fit_button(order.name, Choice(spec, prompt.format))
    if started and state[1]:
        _consent(started)
    if started:
        watch(started, state, _show_work, every=0.4)
    if shrunk:
        _show_shrunk(shrunk)


def _start_with_a_new_budget(order: Order, study: Study, inputs: object) -> None:
    st.session_state.pop("purse", None)
    _start(order, study, inputs)


def _failure_buttons(board: Board, shrunk: ShrinkFinding | None, is_busy: bool, shrink: Callable[[], None]) -> None:
    help = "Find the smallest program that your model still gets wrong."
    if st.button(Shrink.button, disabled=is_busy or not board.failure, key="run-shrink", help=help):
        shrink()
    trial, remark = (shrunk.smallest, shrunk.answer) if shrunk and shrunk.smallest else (board.failure, "")
    report = partial(bug_report, trial, remark) if trial else str
    save_button("Save a bug report", report, USUAL_NAME, "text/markdown", disabled=not trial, icon=None)
