"""A run from start to end: plan a round, wait for consent if it costs, carry it out, and go on to the next."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from threading import Event, Thread
from typing import Self

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Model, Stopped
from statebench_core.models.pricing import dollars
from statebench_core.running import background
from statebench_core.running.background import Background, Standing
from statebench_core.running.calls.attempts import Caller
from statebench_core.running.calls.ledger import NO_LIMIT, BudgetReached, Ledger
from statebench_core.running.calls.saving import Saver, take_in_unsaved
from statebench_core.running.plan import Plan, nothing_new
from statebench_core.running.planner import Planner
from statebench_core.running.reuse.server_check import ServerChanged
from statebench_core.running.reuse.start import Start
from statebench_core.running.rounds import Batch, Round, Work
from statebench_core.running.run_settings import Order, RunSettings
from statebench_core.running.workers import Crew, Tally
from statebench_core.store.run import FINISHED, OUT_OF_BUDGET, RUNNING, STOPPED, Account, Run
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial

# A local network stops between two passes. A call that takes longer to stop is on a silent socket, and is left behind.
_LONGEST_PASS_SECONDS = 30


class Job(Background):
    """It waits for `approve` before its first calls that may cost money, and with `ask_first` before any."""

    def __init__(
        self,
        model: str | Model,
        study: Work,
        store: Store,
        settings: RunSettings | None = None,
        *,
        others: Sequence[Order] = (),
        ask_first: bool = False,
        command: str = "",
        whole_run: bool = True,
        check_round: Callable[[Sequence[Batch], int], None] = lambda batches, earlier: None,
    ) -> None:
        """With `whole_run`, the budget also covers the run's earlier starts.

        `check_round` may refuse a round before it is planned. It gets the batches, and the number of earlier trials.
        """
        self.order = Order(model, settings or RunSettings())
        self.orders = [self.order, *others]
        super().__init__(self.order.name)
        self.study, self.store, self.settings = study, store, self.order.settings
        self.ledger = Ledger(self.settings.budget, self.settings.minutes, whole_run, study.resumes)
        self.tally = Tally(self.channel)
        self.plan: Plan | None = None
        """The current round's."""
        self.run: Run | None = None
        """None until the first round begins."""
        self.total = 0
        self.is_waiting = self.needs_consent = False
        self._ask_first, self._command, self._check_round = ask_first, command, check_round
        self._ending, self._round_start = STOPPED, 0
        self._saver: Saver | None = None
        self._start: Start | None = None
        self._has_shown_a_plan = False
        self._check_calls = 0
        self._workers: list[Thread] = []
        self._answer, self._closing = Event(), Event()

    def first_plan(self) -> Plan:
        """What the job would begin with, without starting it."""
        planner = self._planner(Start(self.store))
        return planner.with_forecast(next(planner.plans())[1])

    def approve(self) -> None:
        """Consent to the plan that is waiting, and to the later rounds within the budget."""
        if self.is_waiting:
            self.is_waiting = False
            self._answer.set()

    def stop(self) -> None:
        """Start nothing new, and save the paid calls in flight. A second stop abandons them."""
        is_first = not self._closing.is_set()
        self._closing.set()
        self.is_waiting = False
        self._answer.set()
        if not (is_first and self.ledger.in_flight and self.plan and self.plan.may_cost):
            super().stop()

    def wait(self, timeout: float | None = None) -> Self:
        if super().wait(timeout).finished and not self.settled and self._saver:
            self._saver.set_aside_waiting()
        return self

    @property
    def settled(self) -> bool:
        """Whether every thread has really ended. An abandoned one may still be stuck in a call."""
        return self._ended.is_set() and not any(worker.is_alive() for worker in self._workers)

    @property
    def active(self) -> bool:
        return super().active and not self.is_waiting

    @property
    def is_stopping(self) -> bool:
        return self._closing.is_set() and not self.finished

    @property
    def status(self) -> str:
        return self._ending if self.finished else RUNNING

    @property
    def failure(self) -> str:
        return (self._saver and self._saver.failure) or self._failure

    @property
    def at_stake(self) -> str:
        """What a second stop would throw away."""
        calls = "1 call in flight" if self.ledger.in_flight == 1 else f"{self.ledger.in_flight} calls in flight"
        return f"{calls}, which may cost up to {dollars(self.ledger.held)}" if self.ledger.held else calls

    @property
    def account(self) -> Account:
        """What counts against the budget. Once the job is over, calls that were abandoned count as failed."""
        return self.ledger.counted.plus(Account(failed_cost=self.ledger.held if self.finished else 0.0))

    @property
    def outcomes(self) -> Counter[str]:
        with self.tally.lock:
            return self.tally.outcomes.copy()

    @property
    def outcomes_paid_for(self) -> Counter[str]:
        """Of the trials that `account` is for. An open-ended study's budget covers its earlier starts too."""
        if self.run and self.study.is_open_ended and self.finished and self.ledger.earlier.calls:
            with suppress(WorkbenchError):
                return Counter(self.store.table(run_id=self.run.run_id)["outcome"])
        return self.outcomes

    @property
    def done(self) -> int:
        return self.outcomes.total()

    def common_reasons(self) -> list[tuple[str, int]]:
        """Why trials went unscored."""
        with self.tally.lock:
            return self.tally.reasons.most_common(3)

    @property
    def made_no_call(self) -> bool:
        return self.finished and bool(self.tally.days) and self.ledger.own.calls == self._check_calls

    def warnings(self, about_age: bool = True) -> list[str]:
        """What a reader of the results should know about the replies."""
        with self.tally.lock:
            said = [f"{count:,} of the replies: {caution}" for caution, count in self.tally.cautions.most_common(3)]
        if about_age and self.made_no_call:
            said.append(nothing_new(self.tally.days, is_checked=bool(self._check_calls)))
        return [*(self._start.changes if self._start else ()), *said]

    def trials(self, start: int = 0) -> list[Trial]:
        return list(self.store.trials_among(self.tally.trial_ids[start:]))

    def standing(self) -> Standing:
        text = self.tally.channel.status or self.channel.status or self._time_left()
        if self.is_stopping:
            text = f"Stopping after {self.at_stake}"
        elif self.ledger.left.seconds <= 0 and self.ledger.in_flight:
            text = f"The minutes are up. Waiting for {self.at_stake}"
        return Standing(text, self.done, None if self.study.is_open_ended else self.total or None)

    def _time_left(self) -> str:
        """Of the whole study. An open-ended one knows only its limit."""
        own, seconds, about = self.ledger.own, self.ledger.left.seconds, "at most"
        if self.plan and own.calls and not self.study.is_open_ended:
            seconds, about = min(seconds, own.seconds / own.calls * (self.plan.new - own.calls)), "about"
        if seconds == math.inf or not self.run:
            return ""
        return f"{about} {max(0, seconds):.0f} s left" if seconds < 100 else f"{about} {seconds / 60:,.0f} min left"

    def _planner(self, start: Start) -> Planner:
        return Planner(self.orders, self.study, self.store, self.ledger, self.channel, start, self._command)

    def work(self) -> None:
        take_in_unsaved(self.store)
        self._start = start = Start(self.store)
        while True:
            try:
                return self._go_through_rounds(start)
            except ServerChanged as change:
                self._start_over(start, change)

    def _start_over(self, start: Start, change: ServerChanged) -> None:
        """The user agreed to a plan that reused replies, so one that pays for them again needs a new consent."""
        if not change.was_in_the_plan:
            self.needs_consent = False
        self.run, self._saver, self.total, self._round_start = None, None, 0, 0
        self.tally = Tally(self.channel)
        start.set_aside(change)

    def _go_through_rounds(self, start: Start) -> None:
        planner, planning_since = self._planner(start), time.monotonic()
        with ExitStack() as until_the_end:
            try:
                for round, plan in planner.plans(lambda: self.trials(self._round_start), self._check):
                    self.plan, planning = plan, time.monotonic() - planning_since
                    self._wait_for_consent(planner, plan)
                    if self._saver:
                        self._check_servers(start)
                    else:
                        self._saver = self._begin(planner, plan, start, until_the_end)
                    self._carry_out(round, plan, self._saver, planning)
                    planning_since = time.monotonic()
                self._ending = STOPPED if self.failure else FINISHED
            except BudgetReached:
                self._ending = OUT_OF_BUDGET
                raise

    def _check(self, round: Round) -> None:
        self._check_round(round.batches, self.done)

    def _wait_for_consent(self, planner: Planner, plan: Plan) -> None:
        """One consent covers every round, and every model of the study."""
        others_cost = any(subject.tariff or subject.model.asks_first for subject in planner.subjects[1:])
        is_due = not self.needs_consent and (plan.needs_consent or bool(plan.new and others_cost))
        for subject in planner.subjects if plan.new else ():
            subject.model.check_access()
        if is_due or (self._ask_first and not self._has_shown_a_plan):
            self._has_shown_a_plan = True
            self._answer.clear()
            if not self._closing.is_set():
                planner.with_forecast(plan)
                self.needs_consent, self.is_waiting = is_due, True
                self._answer.wait()
            self.is_waiting = False
        if self._closing.is_set():
            raise Stopped

    def _begin(self, planner: Planner, plan: Plan, start: Start, until_the_end: ExitStack) -> Saver:
        # A store that cannot be written must show itself before anything is paid for.
        self.store.check_writable()
        run = planner.run(planned=0 if self.study.is_open_ended else len(plan.steps))
        is_alone = self.ledger.whole_run and self.ledger.limit != NO_LIMIT
        until_the_end.enter_context(self.store.running(run.run_id, is_alone))
        # Another program may have added to the run while the plan waited for consent.
        planner.read_ledger()
        self._saver = saver = Saver(self.store, run, on_fault=self._closing.set)
        self.ledger.run_id, self.ledger.save = run.run_id, saver.add_to_ledger
        if self.store.run(run.run_id):
            # If its replies turn out to be another model's, the stored run must stay as it was.
            self._check_servers(start)
        self.store.describe_run(run)
        until_the_end.callback(saver.release_space)
        until_the_end.callback(saver.write, lambda: self.store.end_run(run.run_id, self._ending))
        self._check_servers(start)
        self.run = run
        return saver

    def _check_servers(self, start: Start) -> None:
        calls_before = self.ledger.own.calls
        try:
            for check in sorted(start.checks, key=lambda check: not check.restated):
                caller = Caller(check.subject.model, check.subject.tariff, self.ledger, self._closing)
                self.ledger.agree_to(check.most_cost)
                with self.ledger.without_minutes():
                    check.carry_out(caller, self.channel)
        finally:
            self._check_calls += self.ledger.own.calls - calls_before

    def _carry_out(self, round: Round, plan: Plan, saver: Saver, planning_seconds: float) -> None:
        done_before, self._round_start = self.done, len(self.tally.trial_ids)
        self.total = done_before + len(plan.steps)
        if plan.new and self.ledger.left.seconds > 0:
            saver.reserve_space()
            plan.model.load(self.channel)
            self.channel.status = ""
        caller = Caller(plan.model, plan.tariff, self.ledger, self._closing, round.share, self.study.refuses_replay)
        self.ledger.agree_to(plan.most_cost)
        crew = Crew(plan, caller, self.store, saver, self.tally, self.channel.stop)
        count = min(self.settings.concurrency or plan.model.concurrency, len(plan.steps))
        self._workers = [Thread(target=self._guarded, args=(crew.work,), daemon=True) for _ in range(count)]
        with self.ledger.timing(planning_seconds) if plan.new else nullcontext():
            for worker in self._workers:
                worker.start()
            for worker in self._workers:
                while worker.is_alive() and not self._is_abandoned_for(background.STOP_GRACE_SECONDS):
                    worker.join(0.05)
                    self._end_overtime(plan)
        if self.failure or (self._closing.is_set() and self.done < self.total):
            raise Stopped
        if crew.out_of_budget and round.share == NO_LIMIT:
            raise crew.out_of_budget

    def _end_overtime(self, plan: Plan) -> None:
        """Calls that may have cost money are always waited for."""
        if plan.may_cost or (late := self.ledger.seconds_past_overtime) <= 0:
            return
        if self.ledger.in_flight and not self._closing.is_set():
            self._ending = OUT_OF_BUDGET
            dropped = f"It dropped {self.at_stake}, far past the limit. To keep replies short, set --max-output-tokens."
            self._fail(BudgetReached(f"{self.ledger.reached(0)} {dropped}"))
            self.channel.stop.set()
        if late > _LONGEST_PASS_SECONDS and self.channel.stop.is_set():
            super().stop()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception, *keys: str | None) -> None:
        """A failure stops new calls only: those in flight are paid for already."""
        super()._fail(error, *(order.settings.api_key for order in self.orders))
        self._closing.set()
