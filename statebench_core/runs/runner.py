"""Carry out a plan on worker threads, saving each reply as it arrives."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, Event, Lock, Thread

from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.prompt import Prompt
from statebench_core.models.base import CallFailed, Channel, Request, Stopped, TooLong
from statebench_core.models.keys import redact
from statebench_core.runs.attempts import make_call
from statebench_core.runs.budget import Budget, BudgetReached
from statebench_core.runs.environment import describe_environment
from statebench_core.runs.plan import Plan, Step
from statebench_core.runs.saving import Keeper
from statebench_core.store.store import Store, checked_run_name
from statebench_core.store.trial import Run, Trial, now

MAX_CONCURRENCY = 256
OUTAGE_FAILURES = 20
# How long a stopped run waits for its workers. One stuck on a silent socket is left behind.
STOP_GRACE_SECONDS = 1.5

_turns: dict[str, Channel] = {}
_turn_ended = Condition()


@contextmanager
def _turn(key: str, channel: Channel) -> Iterator[None]:
    """One turn per request in this process, so that two trials or two runs never pay for it twice."""
    with _turn_ended:
        # A stopped run's worker may be stuck on a silent socket, and nobody should wait for that.
        while key in _turns and not _turns[key].stop.is_set():
            _turn_ended.wait(0.1)
            channel.check()
        _turns[key] = channel
    try:
        yield
    finally:
        with _turn_ended:
            if _turns.get(key) is channel:
                del _turns[key]
            _turn_ended.notify_all()


class Job:
    """A plan being carried out. It belongs to no page or cell, so closing one loses nothing."""

    def __init__(
        self,
        plan: Plan,
        store: Store,
        *,
        budget: float | None = None,
        concurrency: int | None = None,
        name: str | None = None,
        command: str = "",
    ) -> None:
        concurrency = plan.model.concurrency if concurrency is None else concurrency
        check_range("Concurrency", concurrency, 1, MAX_CONCURRENCY)
        self.plan, self.store, self.budget = plan, store, Budget(plan, budget)
        self.total = len(plan.steps)
        self.outcomes: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self.latest: Trial | None = None
        self.channel = Channel()
        """The set-up's channel, then that of the call most recently begun."""
        self._failure = ""
        self.over_budget = False

        self._is_named = bool(name)
        size = f"{self.total:,} trial{'s' * (self.total != 1)}"
        name = checked_run_name(name or f"{plan.model.name.rpartition('/')[2][:80]}, {plan.mode.name}, {size}")
        self.run = Run(plan.run_id, name, now(), redact(command or plan.command), describe_environment(plan.model.name))

        self._keeper = Keeper(store, self.run)
        self._stop, self._ended = self.channel.stop, Event()
        self._stopped_at = self._started_at = 0.0
        self._calls_made = self._failures_in_a_row = 0
        self._work = zip(plan.requests(), plan.steps, strict=True)
        self._work_lock, self._tally_lock = Lock(), Lock()
        self._workers = [Thread(target=self._work_through, daemon=True) for _ in range(min(concurrency, self.total))]

    def start(self) -> "Job":
        Thread(target=self._supervise, daemon=True).start()
        return self

    def stop(self) -> None:
        self._stopped_at = self._stopped_at or time.monotonic()
        self._stop.set()

    def wait(self, timeout: float | None = None) -> "Job":
        deadline = None if timeout is None else time.monotonic() + timeout
        while not self.finished and (deadline is None or time.monotonic() < deadline):
            self._ended.wait(0.05)
        if self.finished and not self.settled:
            self._keeper.set_aside_waiting()
        return self

    @property
    def finished(self) -> bool:
        return self.settled or bool(self._stopped_at and time.monotonic() - self._stopped_at > STOP_GRACE_SECONDS)

    @property
    def settled(self) -> bool:
        """Whether every worker has really ended."""
        return self._ended.is_set()

    @property
    def failure(self) -> str:
        """Why the run ended early, unless the user stopped it."""
        return self._keeper.failure or self._failure

    @property
    def done(self) -> int:
        with self._tally_lock:
            return self.outcomes.total()

    def common_reasons(self) -> list[tuple[str, int]]:
        """Why trials went unscored."""
        with self._tally_lock:
            return self._reasons.most_common(3)

    @property
    def seconds_left(self) -> float | None:
        if not self._calls_made:
            return None
        return (time.monotonic() - self._started_at) / self._calls_made * max(0, self.plan.new - self._calls_made)

    def _supervise(self) -> None:
        try:
            # A store that cannot be written must show itself before anything is paid for.
            self.store.check_writable()
            if self._is_named:
                self.store.rename_run(self.run.run_id, self.run.name)
            if self.plan.new:
                self._keeper.reserve_space()
                self.plan.model.load(self.channel)
            self.channel.status = ""
            self._started_at = time.monotonic()
            for worker in self._workers:
                worker.start()
            for worker in self._workers:
                worker.join()
        except Exception as error:
            self._end_early(error)
        finally:
            self._keeper.release_space()
            self._ended.set()

    def _work_through(self) -> None:
        try:
            # A spent budget or a failed store stops new calls only: those in flight are paid for already.
            while not self._stop.is_set() and not self.failure:
                with self._work_lock:
                    work = next(self._work, None)
                if work is None:
                    return
                self._try(*work[0], work[1])
        except Exception as error:
            self._end_early(error)

    def _end_early(self, error: Exception) -> None:
        if isinstance(error, Stopped):
            return
        expected = isinstance(error, WorkbenchError | BudgetReached)
        self._failure = self._failure or redact(
            str(error) if expected else f"The run stopped on an unexpected {type(error).__name__}: {error}"
        )
        if isinstance(error, BudgetReached):
            self.over_budget = True
        else:
            self.stop()

    def _try(self, prompt: Prompt, request: Request, step: Step) -> None:
        trial = Trial.unanswered(prompt, request, self.plan.model, self.plan.settings, step.size)
        channel = Channel(self._stop)
        with _turn(trial.call_key, channel):
            if call := self.store.call(trial.call_key):
                trial = trial.answered(call)
            elif step.objection:
                trial = trial.failed("error", step.objection)
            elif step.size.overflow:
                trial = trial.failed("too-long", step.size.overflow)
            else:
                trial = self._call(trial, request, channel)
            if not self._keeper.keep(trial):
                return
        with self._tally_lock:
            self.latest = trial
            self.outcomes[trial.outcome] += 1
            if trial.reason:
                self._reasons[trial.reason] += 1
        if self._failures_in_a_row >= OUTAGE_FAILURES:
            raise WorkbenchError(
                f"Stopped after {OUTAGE_FAILURES} calls in a row failed every attempt. {trial.reason} "
                "Run again later to go on from here."
            )

    def _call(self, trial: Trial, request: Request, channel: Channel) -> Trial:
        self.channel = channel
        channel.check()
        exhausted = False
        try:
            trial = trial.answered(make_call(self.plan, request, self.budget, channel))
        except TooLong as failure:
            trial = trial.failed("too-long", redact(str(failure)))
        except CallFailed as failure:
            trial, exhausted = trial.failed("error", redact(str(failure))), failure.retry
        with self._tally_lock:
            self._calls_made += 1
            self._failures_in_a_row = self._failures_in_a_row + 1 if exhausted else 0
        return trial
