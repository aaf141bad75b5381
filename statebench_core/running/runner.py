"""A run from start to end: plan a round, wait for consent if it costs, ask on worker threads, save each reply."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from threading import Event, Lock, Thread
from typing import Self

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
from statebench_core.models.base import CallFailed, Channel, Model, Request, Stopped, TooLong
from statebench_core.models.keys import redact
from statebench_core.models.pricing import dollars
from statebench_core.running.background import Background, Standing
from statebench_core.running.calls.attempts import make_call, taking_turn
from statebench_core.running.calls.budget import Budget, BudgetReached
from statebench_core.running.calls.saving import Saver, take_in_unsaved
from statebench_core.running.forecast import forecast
from statebench_core.running.lookup import find_model
from statebench_core.running.naming import choose_run
from statebench_core.running.plan import Plan, Question, Step, empty_plan, plan_round
from statebench_core.running.rounds import Batch, Round, Study
from statebench_core.running.run_settings import RunSettings
from statebench_core.store.store import Store
from statebench_core.store.trial import Call, Run, Trial

OUTAGE_FAILURES = 10


def start_run(
    model: str | Model,
    work: Prompts | Study,
    store: Store,
    settings: RunSettings | None = None,
    *,
    ask_first: bool = False,
    command: str = "",
) -> "Job":
    """The one way to start a run. It returns at once.

    The job waits for `approve` before its first calls that may cost money, and with `ask_first` before any.
    """
    return Job(model, work, store, settings or RunSettings(), ask_first, command).start()


def plan_run(model: str | Model, work: Prompts | Study, store: Store, settings: RunSettings | None = None) -> Plan:
    """The first round of what `start_run` would do."""
    job = Job(model, work, store, settings or RunSettings(), False, "")
    return next(job.plans())


class Job(Background):
    def __init__(
        self,
        model: str | Model,
        work: Prompts | Study,
        store: Store,
        settings: RunSettings,
        ask_first: bool,
        command: str,
    ) -> None:
        super().__init__(model if isinstance(model, str) else model.name)
        self.subject, self.store, self.settings = work, store, settings
        self.budget = Budget(settings.budget)
        self.plan: Plan | None = None
        """The current round's."""
        self.run: Run | None = None
        """None until the first round begins."""
        self.total = 0
        self.outcomes: Counter[str] = Counter()
        self.trial_ids: set[str] = set()
        self.trials: list[Trial] = []
        """Kept for a study only, since a grid can be too large for memory."""
        self.latest: Trial | None = None
        self.latest_channel = self.channel
        """That of the call most recently begun."""
        self.is_waiting = self.over_budget = False

        self._model, self._ask_first, self._command = model, ask_first, command
        self._saver: Saver | None = None
        self._reasons: Counter[str] = Counter()
        self._answer, self._closing = Event(), Event()
        self._taking, self._tallying = Lock(), Lock()
        self._is_loaded = self._has_consent = False
        self._round_began, self._calls_made, self._failures_in_a_row = 0.0, 0, 0

    def approve(self) -> None:
        """Consent to the plan that is waiting, and to a study's later rounds within the budget."""
        if self.is_waiting:
            self.is_waiting = False
            self._answer.set()

    def stop(self) -> None:
        """Start nothing new, and save the paid calls in flight. A second stop abandons them."""
        is_first = not self._closing.is_set()
        self._closing.set()
        self.is_waiting = False
        self._answer.set()
        if not (is_first and self.budget.in_flight and self.plan and (self.plan.tariff or not self.plan.model.free)):
            super().stop()

    def wait(self, timeout: float | None = None) -> Self:
        if super().wait(timeout).finished and not self.settled and self._saver:
            self._saver.set_aside_waiting()
            self._saver.keep_failed_cost(self.budget.on_failures + self.budget.held)
        return self

    @property
    def active(self) -> bool:
        return super().active and not self.is_waiting

    @property
    def is_stopping(self) -> bool:
        return self._closing.is_set() and not self.finished

    @property
    def at_stake(self) -> str:
        """What a second stop would throw away."""
        calls = "1 call in flight" if self.budget.in_flight == 1 else f"{self.budget.in_flight} calls in flight"
        return f"{calls}, which may cost up to {dollars(self.budget.held)}" if self.budget.held else calls

    @property
    def failure(self) -> str:
        return (self._saver and self._saver.failure) or self._failure

    @property
    def done(self) -> int:
        with self._tallying:
            return self.outcomes.total()

    def common_reasons(self) -> list[tuple[str, int]]:
        """Why trials went unscored."""
        with self._tallying:
            return self._reasons.most_common(3)

    def standing(self) -> Standing:
        text = self.latest_channel.status or self.channel.status
        if self.is_stopping:
            text = f"Stopping after {self.at_stake}"
        elif not text and self.plan and self._calls_made:
            seconds = (
                (time.monotonic() - self._round_began) / self._calls_made * max(0, self.plan.new - self._calls_made)
            )
            text = f"about {seconds:.0f} s left" if seconds < 100 else f"about {seconds / 60:,.0f} min left"
        return Standing(text, self.done, self.total or None)

    def plans(self) -> Iterator[Plan]:
        self.channel.status = f"Getting {self.title} ready"
        self.model = find_model(self._model, self.settings) if isinstance(self._model, str) else self._model
        mode = self.subject.mode_for(self.model, self.settings) if isinstance(self.subject, Study) else None
        self.plan = empty_plan(self.model, self.settings, self.channel, mode)
        for batches in self._rounds():
            plan = plan_round(self.plan, batches, self.store, self.channel)
            if plan.tariff and plan.new and not self._has_consent:
                plan.forecast = forecast(self.model, plan.tariff, plan.priced_calls, self.store)
            if isinstance(self.subject, Study):
                self.subject.amend(plan)
            yield plan

    def _rounds(self) -> Iterator[Round]:
        if isinstance(self.subject, Study):
            while batches := self.subject.next_round(self):
                yield batches
        else:
            yield [Batch(self.subject)]

    def work(self) -> None:
        take_in_unsaved(self.store)
        with ExitStack() as until_the_end:
            for plan in self.plans():
                self.plan = plan
                self._wait_for_consent(plan)
                if self._closing.is_set():
                    return
                self._saver = self._saver or self._begin(plan, until_the_end)
                self._carry_out(plan, self._saver)
                if self._closing.is_set() or self.failure:
                    return

    def _wait_for_consent(self, plan: Plan) -> None:
        if (self._ask_first and not self.total) or (plan.needs_consent and not self._has_consent):
            self._answer.clear()
            if not self._closing.is_set():
                self.is_waiting = True
                self._answer.wait()
            self.is_waiting = False
            self._has_consent = plan.needs_consent

    def _begin(self, plan: Plan, until_the_end: ExitStack) -> Saver:
        # A store that cannot be written must show itself before anything is paid for.
        self.store.check_writable()
        label = self.subject.label if isinstance(self.subject, Study) else ""
        self.run = choose_run(plan, label, self._command, self.store.runs())
        self.store.describe_run(self.run)
        until_the_end.enter_context(self.store.running(self.run.run_id))
        saver = Saver(self.store, self.run)
        until_the_end.callback(saver.release_space)
        until_the_end.callback(lambda: saver.keep_failed_cost(self.budget.on_failures))
        return saver

    def _carry_out(self, plan: Plan, saver: Saver) -> None:
        self.total += len(plan.steps)
        if plan.new and not self._is_loaded:
            saver.reserve_space()
            plan.model.load(self.channel)
            self._is_loaded, self.channel.status = True, ""
        self._round_began, self._calls_made = time.monotonic(), 0
        asked = zip(plan.questions(), plan.steps, strict=True)
        tasks = ((question, step, Trial.unanswered(*question, step.size)) for question, step in asked)
        # NumPy gives way to other threads at every step, so small trials are cheaper to make before there are any.
        work = iter(list(tasks)) if plan.kept else tasks
        count = min(self.settings.concurrency or plan.model.concurrency, len(plan.steps))
        workers = [Thread(target=self._work_through, args=(plan, work, saver), daemon=True) for _ in range(count)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()

    def _work_through(self, plan: Plan, work: Iterator[tuple[Question, Step, Trial]], saver: Saver) -> None:
        try:
            while not self._closing.is_set() and not self.failure:
                with self._taking:
                    taken = next(work, None)
                if taken is None:
                    return
                self._try(plan, *taken, saver)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception, *keys: str | None) -> None:
        """A failure stops new calls only: those in flight are paid for already."""
        self.over_budget |= isinstance(error, BudgetReached) and not self._failure
        super()._fail(error, self.settings.api_key)
        self._closing.set()

    def _try(self, plan: Plan, question: Question, step: Step, trial: Trial, saver: Saver) -> None:
        channel = Channel(self.channel.stop)
        with taking_turn(trial.call_key, channel, self._closing):
            if call := self.store.call(trial.call_key):
                trial = trial.answered(call)
            elif step.objection:
                trial = trial.failed("error", step.objection)
            elif step.size.overflow:
                trial = trial.failed("too-long", step.size.overflow)
            else:
                trial = self._call(plan, trial, question, channel, saver)
            if not saver.keep(trial):
                return
        saver.keep_failed_cost(self.budget.on_failures)
        with self._tallying:
            self.latest = trial
            self.outcomes[trial.outcome] += 1
            self.trial_ids.add(trial.trial_id)
            if isinstance(self.subject, Study):
                self.trials.append(trial)
            if trial.reason:
                self._reasons[trial.reason] += 1
        if self._failures_in_a_row >= OUTAGE_FAILURES:
            raise WorkbenchError(
                f"Stopped after {OUTAGE_FAILURES} calls in a row failed every attempt. {trial.reason} "
                "Run again later to go on from here."
            )

    def _call(self, plan: Plan, trial: Trial, question: Question, channel: Channel, saver: Saver) -> Trial:
        self.latest_channel = channel
        try:
            if not question.request.in_conversation:
                return trial.answered(self._ask(plan, question.request, channel))
            conversation = plan.conversation(question, self.store)
            while True:
                trial = replace(trial, turns_so_far=conversation.calls)
                if conversation.calls and not saver.keep(trial.failed("error", _unfinished(trial))):
                    raise Stopped
                request = next(conversation.requests())
                if overflow := plan.model.size(request).overflow:
                    raise TooLong(overflow)
                channel.restart()
                if whole := conversation.take(self._ask(plan, request, channel)):
                    return trial.answered(whole)
        except TooLong as failure:
            return trial.failed("too-long", redact(str(failure)))
        except CallFailed as failure:
            return trial.failed("error", redact(str(failure)))

    def _ask(self, plan: Plan, request: Request, channel: Channel) -> Call:
        exhausted = False
        try:
            return make_call(plan, request, self.budget, channel, self._closing)
        except CallFailed as failure:
            exhausted = failure.retry
            raise
        finally:
            with self._tallying:
                self._calls_made += 1
                self._failures_in_a_row = self._failures_in_a_row + 1 if exhausted else 0


def _unfinished(trial: Trial) -> str:
    taken = f"{len(trial.turns_so_far)} of its {trial.protocol.turns} turns"
    return f"The conversation has had {taken}. Run again to go on from there."
