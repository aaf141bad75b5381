"""Starting work from a page. Consent, progress and results all belong to the inputs that are on screen."""

import time
from collections.abc import Callable, Sequence, Sized
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
from statebench_core.models.base import is_algorithm
from statebench_core.running.background import Background
from statebench_core.running.lookup import PROVIDERS, split_name
from statebench_core.running.rounds import Study
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job, start_run
from statebench_core.settings import offered
from statebench_core.ui.controls.settings import setting_control
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import show
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.progress import shown_in_place
from statebench_core.ui.shell.started import begin, find, forget, has_begun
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
# These say how a run is carried out, and change none of its replies.
_NO_TERMS: dict[str, Any] = dict.fromkeys(["api_key", "budget", "price", "concurrency", "timeout"])


class Order(NamedTuple):
    """Who is to answer, and on what terms."""

    model: str
    settings: RunSettings

    def in_mode(self, mode: str | None) -> "Order":
        return Order(self.model, replace(self.settings, mode=mode))


class _Offer(NamedTuple):
    """A tab's latest request at one place, and all that its plan rests on."""

    started: Started
    orders: list[Order]
    run_ids: set[str]


def run_panel(
    place: str,
    label: str,
    orders: Sequence[Order],
    work: Prompts | Study | Callable[[], Prompts | Study],
    draw: Callable[[list[Job]], None],
    *,
    inputs: object = None,
    can_check: bool = True,
    at_once: bool = False,
    every: float = 1.5,
    help: str | None = None,
) -> None:
    """The button, the plan with its request for consent, and then `draw`, again and again while the jobs go on.

    `inputs` is whatever decides the work, compared with `==`. It defaults to `work`, which suits a `Grid`.
    `at_once` starts it without waiting for the button.
    """
    asked = [(model, replace(settings, **_NO_TERMS)) for model, settings in orders]
    inputs = asked, work if inputs is None else inputs
    offers: dict[str, _Offer] = st.session_state.setdefault("offers", {})

    def request(ask_first: bool) -> None:
        if place in offers:
            _withdraw(offers.pop(place).started)
        started = begin(place, inputs, lambda: _start(orders, work, ask_first))
        offers[place] = _Offer(started, list(orders), _run_ids())
        st.rerun()

    shown = find(place, inputs)
    is_busy = bool(shown and shown.active)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        orders = _with_budget(orders, place)
        run = st.button(
            label, type="primary", icon=":material/play_arrow:", help=help, disabled=is_busy, key=f"run-{place}"
        )
        check = can_check and st.button("Check size and cost first", disabled=is_busy, key=f"check-{place}")
    if can_check:
        size = "" if isinstance(work, Study) or callable(work) else f"{len(work):,} trials. "
        st.caption(f"{size}A paid run always asks first.")
    if run or check or (at_once and not shown and not is_demo()):
        request(ask_first=check)
    if offer := offers.get(place):
        has_changed = (offer.started.inputs, offer.orders) != (inputs, list(orders))
        if shown and shown is not offer.started and any(map(has_begun, shown.jobs)):
            # These controls have been run already, and a new plan would hide that.
            _withdraw(offers.pop(place).started)
        elif _is_undecided(offer.started):
            # A deleted run takes with it the cached replies that the plan counted on.
            if has_changed or not offer.run_ids <= _run_ids():
                request(ask_first=True)
        elif has_changed and not any(map(has_begun, offer.started.jobs)):
            # Its refusal was of other controls than these.
            _withdraw(offers.pop(place).started)
            shown = find(place, inputs)
    if shown:
        # Read first, so that a plan which is ready a moment later has the page drawn again.
        state = _state(shown)
        if offer and shown is offer.started:
            _ask_consent(shown)
        _watch(shown, state, draw, every)


def _with_budget(orders: Sequence[Order], place: str) -> list[Order]:
    """The budget and the price are asked for beside the cost that they bear on."""
    if is_demo() or not any(is_remote(order.model) for order in orders):
        return list(orders)
    fields = {field.name: field for field in offered(RunSettings)}
    label = "Budget for each model, $" if len(orders) > 1 else "Budget, $"
    terms = {
        "budget": setting_control(fields["budget"], place, label=label, placeholder="none", width=200),
        "price": setting_control(fields["price"], place, placeholder="the known one", width=150),
    }
    return [Order(model, replace(settings, **terms) if is_remote(model) else settings) for model, settings in orders]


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
    """What has begun goes on."""
    for job in started.jobs:
        if not has_begun(job) or job in _waiting(started):
            job.stop()
    if not any(map(has_begun, started.jobs)):
        forget(started)


def _ask_consent(started: Started) -> None:
    """Drawn by the page itself, never in a callback or a fragment: a yes is then read after the controls are."""
    plans = {job: job.plan for job in _waiting(started) if job.plan}
    if not plans:
        return
    with st.container(border=True):
        show(*map(plan_facts, plans.values()))
        with st.container(horizontal=True):
            label = "Yes, spend it" if any(plan.needs_consent for plan in plans.values()) else "Start"
            if st.button(label, type="primary", key=f"approve-{started.ticket}-{len(plans)}"):
                started.choices = address().choices
                for job in plans:
                    job.approve()
                st.rerun()
            if st.button("Cancel", key=f"cancel-{started.place}"):
                _withdraw(st.session_state.offers.pop(started.place).started)
                st.rerun()


def _start(
    orders: Sequence[Order], work: Prompts | Study | Callable[[], Prompts | Study], ask_first: bool
) -> list[Job]:
    if not all(is_algorithm(order.model) for order in orders):
        not_in_demo("Any model but the baselines")
    # A study remembers its rounds, so each model needs one of its own.
    works = [work() if callable(work) else work for _ in orders]
    if is_demo():
        _check_demo_caps(works[0])
    store = workspace().store
    return [
        start_run(model, own, store, settings, ask_first=ask_first)
        for (model, settings), own in zip(orders, works, strict=True)
    ]


def _check_demo_caps(work: Prompts | Study) -> None:
    """A study whose size is not known beforehand must be kept small by its own controls."""
    prompts = work if isinstance(work, Sized) else []
    if len(prompts) > DEMO_TRIALS or sum(workspace().store.runs().values()) > DEMO_STORED_TRIALS:
        raise WorkbenchError(
            f"This demo allows {DEMO_TRIALS} trials a run and {DEMO_STORED_TRIALS:,} in all. "
            "Ask for fewer, or delete a run."
        )
    if any(prompt.problem.length > DEMO_LENGTH for prompt in prompts):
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
        _watch(started, _state(started), lambda tasks: draw(tasks[0]), every)


def _state(started: Started) -> object:
    return started.active, _waiting(started)


def _watch(started: Started, state: object, draw: Callable[[list[Any]], None], every: float) -> None:
    shown_in_place().append(started)
    every = max(every, started.pause)

    @st.fragment(run_every=every if started.active else None)
    def poll() -> None:
        if _state(started) != state:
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
