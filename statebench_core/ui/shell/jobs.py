"""Starting work from a page. Consent, progress and results all belong to the inputs that are on screen."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import is_algorithm
from statebench_core.running.background import Background
from statebench_core.running.lookup import PROVIDERS, split_name
from statebench_core.running.naming import request_id
from statebench_core.running.rounds import Batch
from statebench_core.running.run_settings import Order, RunSettings
from statebench_core.running.runner import Job
from statebench_core.settings import offered
from statebench_core.store.run import Account, Run
from statebench_core.studies.finding import Evidence
from statebench_core.studies.study import Study
from statebench_core.studies.sweep.study import Sweep
from statebench_core.ui.controls.settings import setting_control
from statebench_core.ui.shell.address import address, price_key
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.findings import show_evidence
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.progress import show_standing, shown_in_place
from statebench_core.ui.shell.started import begin, find, forget, has_begun
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.ui.shell.workspace import (
    DEMO_LENGTH,
    DEMO_STORED_TRIALS,
    DEMO_TRIALS,
    Started,
    is_demo,
    not_in_demo,
    workspace,
)
from statebench_core.views.html.trial import plan_facts

Work = TypeVar("Work", bound=Background)
_LONGEST_PAUSE = 8.0
REMOTE_PROVIDERS = [provider for provider, (_, remote_class) in PROVIDERS.items() if remote_class]


class _Offer(NamedTuple):
    """What a tab last asked for at one place, with the settings and the runs that its plan assumed."""

    started: Started
    orders: list[Order]
    run_ids: set[str]


def run_panel(
    place: str,
    orders: Sequence[Order],
    study: Study,
    draw: Callable[[Evidence], None] = show_evidence,
    *,
    label: str = "",
    is_small: bool = False,
    with_check: bool = True,
    at_once: bool = False,
    every: float = 2.0,
) -> None:
    """The panel of every study: its button, its plan with the request for consent, its progress, and then `draw`.

    A study that was run before is drawn from the store. One that `is_small` shows no plan unless it costs money.
    `at_once` starts it without waiting for the button. `orders` are the study's models.
    """
    inputs = request_id(orders, study)
    offers: dict[str, _Offer] = st.session_state.setdefault("offers", {})

    def request(ask_first: bool) -> None:
        if place in offers:
            _withdraw(offers.pop(place).started)
        started = begin(place, inputs, lambda: [start_job(orders, study, ask_first)])
        offers[place] = _Offer(started, list(orders), _run_ids())
        st.rerun()

    shown = find(place, inputs)
    # Read once, so that the buttons and the polling agree, and work that ends a moment later redraws the page.
    state = state_of(shown) if shown else (False, [])
    is_busy = state[0]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        orders = _with_terms(orders, place, is_busy, not is_small)
        run = st.button(
            label or study.button, type="primary", icon=":material/play_arrow:", disabled=is_busy, key=f"run-{place}"
        )
        check = (
            with_check
            and not is_small
            and st.button("Check size and cost first", disabled=is_busy, key=f"check-{place}")
        )
    if not is_small:
        size = f"{len(study.prompts):,} trials. " if isinstance(study, Sweep) else ""
        st.caption(f"{size}A paid run always asks first.")
    if run or check or (at_once and not shown and not is_demo()):
        request(ask_first=check)
    if offer := offers.get(place):
        has_changed = (offer.started.inputs, offer.orders) != (inputs, list(orders))
        if shown and shown is not offer.started and any(map(has_begun, shown.jobs)):
            # These settings have been run already, and a new plan would hide their result.
            _withdraw(offers.pop(place).started)
        elif _is_undecided(offer.started):
            # A deleted run takes with it the cached replies that the plan counted on.
            if has_changed or not offer.run_ids <= _run_ids():
                request(ask_first=True)
        elif has_changed and not any(map(has_begun, offer.started.jobs)):
            # The error came from earlier settings, so it is no longer shown.
            _withdraw(offers.pop(place).started)
            shown = find(place, inputs)
    if shown and offer and shown is offer.started:
        _ask_consent(shown)
    if shown and any(job.active or job.failure or has_begun(job) for job in shown.jobs):
        watch(shown, state, lambda jobs: _show_job(jobs[0], draw, is_small), every)
    elif not (shown and _waiting(shown)) and (stored := stored_run(inputs)):
        with explained():
            _show_stored(stored, study, draw)


def stored_run(request: str) -> Run | None:
    return next((run for run in workspace().store.runs() if request in (run.requests or "")), None)


@lru_cache(maxsize=8)
def _evidence(job: Job, saved: int, status: str, account: Account) -> Evidence:
    """Read again only when the job has changed, since the page asks far more often."""
    return Evidence.of_job(job)


def _show_job(job: Job, draw: Callable[[Evidence], None], is_small: bool) -> None:
    # Trials are counted first, or a reply that is saved meanwhile would be drawn both as a stream and as an answer.
    saved = len(job.tally.trial_ids)
    show_standing(job, is_small)
    if saved:
        # Early on there may be too little to show. Once the job is over, the reason is worth reading.
        with suppress(WorkbenchError) if job.active else nullcontext():
            draw(_evidence(job, saved, job.status, job.account._replace(seconds=0)))


def _show_stored(run: Run, study: Study, draw: Callable[[Evidence], None]) -> None:
    spent = f" It has spent {run.account.text}." if run.account.text else ""
    st.caption(plain(f"From the store: “{run.name}”, begun on {run.created_at[:10]}.{spent}"))
    draw(Evidence.of_run(workspace().store, run, study))


def _term_control(name: str, place: str, label: str | None = None, **options: Any) -> Any:
    field = next(field for field in offered(RunSettings) if field.name == name)
    return setting_control(field, place, label, **{"placeholder": "none", "width": 170} | options)


def price_control(model: str, place: str, label: str | None = None, **options: Any) -> tuple[float, float] | None:
    """The address keeps a price under its model's name, so it never passes to another."""
    if is_demo():
        return None
    price: tuple[float, float] | None = _term_control(
        "price", place, label, key=price_key(model), placeholder="list", **options
    )
    return price


def _with_terms(orders: Sequence[Order], place: str, is_locked: bool, with_minutes: bool) -> list[Order]:
    """The budget and the prices are asked for beside the cost that they bear on. A job keeps those it began with."""
    names, terms = [order.name for order in orders], {}
    if any(map(is_remote, names)) and not is_demo():
        terms["budget"] = _term_control("budget", place, "Budget, $", disabled=is_locked)
    if with_minutes and not all(map(is_algorithm, names)):
        terms["minutes"] = _term_control("minutes", place, width=110, disabled=is_locked)
    with_terms = []
    for number, order in enumerate(orders):
        # Two servers may have a model of the same name, and each has a price of its own.
        name = f"the second {order.name}" if order.name in names[:number] else order.name
        label = f"Price of {name}" if len(orders) > 1 else None
        price = price_control(name, place, label, disabled=is_locked) if is_remote(order.name) else None
        with_terms.append(order.changed(**terms, price=price))
    return with_terms


def is_remote(model: str) -> bool:
    return split_name(model)[0] in REMOTE_PROVIDERS


def _run_ids() -> set[str]:
    return {run.run_id for run in workspace().store.runs()}


def _waiting(started: Started) -> list[Job]:
    return [job for job in started.jobs if isinstance(job, Job) and job.is_waiting]


def _is_undecided(started: Started) -> bool:
    """Whether a plan is waiting for a yes, or is still being made and may come to."""
    return bool(_waiting(started)) or any(job.active and not has_begun(job) for job in started.jobs)


def _withdraw(started: Started) -> None:
    """Drop the jobs that have not begun. The others go on."""
    for job in started.jobs:
        if not has_begun(job) or job in _waiting(started):
            job.stop()
    if not any(map(has_begun, started.jobs)):
        forget(started)


def _ask_consent(started: Started) -> None:
    """Not in a callback or a fragment: the page must first read its controls, or a yes could approve a stale plan."""
    plans = {job: job.plan for job in _waiting(started) if job.plan}
    if not plans:
        return
    with st.container(border=True):
        show(*(plan_facts(plan, in_the_apps_words) for plan in plans.values()))
        with st.container(horizontal=True):
            label = "Yes, spend it" if any(job.needs_consent for job in plans) else "Start"
            if st.button(label, type="primary", key=f"approve-{started.ticket}-{len(plans)}"):
                started.choices = address().choices
                for job in plans:
                    job.approve()
                st.rerun()
            if st.button("Cancel", key=f"cancel-{started.place}"):
                _withdraw(st.session_state.offers.pop(started.place).started)
                st.rerun()


def start_job(orders: Sequence[Order], study: Study, ask_first: bool = False, whole_run: bool = True) -> Job:
    if not all(is_algorithm(order.name) for order in orders):
        not_in_demo("Any model but the baselines")
    store, demo = workspace().store, is_demo()
    if demo and sum(store.runs().values()) > DEMO_STORED_TRIALS:
        raise WorkbenchError(f"This demo allows {DEMO_STORED_TRIALS:,} trials in all. Delete a run.")
    (model, settings), *others = orders
    checks: dict[str, Any] = {"check_round": _check_demo_caps} if demo else {}
    return Job(model, study, store, settings, others=others, ask_first=ask_first, whole_run=whole_run, **checks).start()


def _check_demo_caps(batches: Sequence[Batch], earlier: int) -> None:
    if earlier + sum(len(batch.prompts) for batch in batches) > DEMO_TRIALS:
        raise WorkbenchError(f"This demo allows {DEMO_TRIALS} trials a run. Ask for fewer.")
    if any(prompt.problem.length > DEMO_LENGTH for batch in batches for prompt in batch.prompts):
        raise WorkbenchError(f"This demo runs programs of up to {DEMO_LENGTH:,} assignments. Choose a shorter one.")


def task_panel(
    place: str, label: str, inputs: object, make: Callable[[], Work], draw: Callable[[Work], None], every: float = 1.0
) -> None:
    """As `run_panel`, for work that needs no consent, such as training. One goes on at a time in each place."""
    is_busy = any(each.active and each.place == place for each in workspace().started)
    if st.button(label, type="primary", icon=":material/play_arrow:", disabled=is_busy, key=f"run-{place}"):
        begin(place, inputs, lambda: [make().start()])
        st.rerun()
    if started := find(place, inputs):
        watch(started, state_of(started), lambda tasks: draw(tasks[0]), every)


def state_of(started: Started) -> tuple[bool, list[Job]]:
    return started.active, _waiting(started)


def watch(started: Started, state: object, draw: Callable[[list[Any]], None], every: float) -> None:
    shown_in_place().append(started)
    every = max(every, started.pause)

    @st.fragment(run_every=every if started.active else None)
    def poll() -> None:
        if state_of(started) != state:
            st.rerun()
        # A plan that was cancelled has nothing to show, and one that is waiting is shown with its buttons.
        if jobs := [job for job in started.jobs if job.active or job.failure or has_begun(job)]:
            began = time.monotonic()
            with explained():
                draw(jobs)
            # On a busy machine, drawing must leave most of the time to the work and to the user.
            seconds = time.monotonic() - began
            if started.active and every < min(2 * seconds, _LONGEST_PAUSE):
                started.pause = min(4 * seconds, _LONGEST_PAUSE)
                st.rerun()

    poll()
