"""Carrying out one round: worker threads take its questions, make the calls and save each trial."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event, Lock

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.memory import OwnMemory
from statebench_core.models.base import CallFailed, Channel, Request, Stopped, TooLong
from statebench_core.models.judging import is_another
from statebench_core.models.keys import redact
from statebench_core.running.calls.attempts import Caller, make_call, sole_caller
from statebench_core.running.calls.ledger import BudgetReached
from statebench_core.running.calls.saving import Saver
from statebench_core.running.plan import Plan, Question, Step
from statebench_core.scoring.score import ONLY_REASONING
from statebench_core.store.store import Store
from statebench_core.store.trial import Call, Trial

OUTAGE_FAILURES = 10
# A conversation is saved whole after each of its first calls. Later ones are added one by one, in linear time.
_SAVED_WHOLE = 16


@dataclass
class Tally:
    """What a job has done over all its rounds. Pages read it while the workers write it."""

    channel: Channel
    """That of the call most recently begun."""
    outcomes: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    """Why trials went unscored."""
    cautions: Counter[str] = field(default_factory=Counter)
    """What is odd about trials that were scored."""
    days: set[str] = field(default_factory=set)
    """When the replies were made."""
    trial_ids: list[str] = field(default_factory=list)
    latest: Trial | None = None
    failures_in_a_row: int = 0
    lock: Lock = field(default_factory=Lock)

    def add(self, trial: Trial, is_over: bool = True) -> None:
        with self.lock:
            self.latest = trial
            self.trial_ids.append(trial.trial_id)
            self.outcomes.update([trial.outcome] if is_over else [])
            self.reasons.update([trial.reason] if trial.reason else [])
            if trial.call:
                self.days.add(trial.call.answered_at[:10])
                if is_another(trial.model, other := trial.call.reply.answered_by):
                    self.cautions[f"The server says that {other} answered, and not {trial.model}. Check the name."] += 1
                if trial.score.detail == ONLY_REASONING:
                    self.cautions[ONLY_REASONING] += 1


class Crew:
    """The workers of one round."""

    def __init__(self, plan: Plan, caller: Caller, store: Store, saver: Saver, tally: Tally, abandon: Event) -> None:
        self._plan, self._caller, self._abandon = plan, caller, abandon
        self._store, self._saver, self._tally = store, saver, tally
        self.out_of_budget: BudgetReached | None = None
        self._stored_left = sum(step.is_stored for step in plan.steps)
        asked = zip(plan.questions(), plan.steps, strict=True)
        tasks = ((question, step, Trial.unanswered(*question, step.size)) for question, step in asked)
        # NumPy gives way to other threads at every step, so small trials are cheaper to make before there are any.
        self._tasks: Iterator[tuple[Question, Step, Trial]] = iter(list(tasks)) if plan.kept else tasks
        self._taking = Lock()

    def work(self) -> None:
        """What each worker runs. Once the budget is reached, only the stored replies are still taken."""
        while not self._caller.closing.is_set():
            with self._taking:
                if (self.out_of_budget and not self._stored_left) or not (task := next(self._tasks, None)):
                    return
                question, step, trial = task
                self._stored_left -= step.is_stored
            try:
                if step.is_stored or not self.out_of_budget:
                    self._try(question, step, trial)
            except BudgetReached as reached:
                self.out_of_budget = self.out_of_budget or reached

    def _try(self, question: Question, step: Step, trial: Trial) -> None:
        channel = Channel(self._abandon)
        with sole_caller(trial.call_key, channel, self._caller.closing):
            if call := self._store.call(trial.call_key):
                trial = trial.answered(call)
            elif step.objection:
                trial = trial.failed("error", step.objection)
            elif step.size.overflow:
                trial = trial.failed("too-long", step.size.overflow)
            else:
                trial = self._answered(trial, question, channel)
            if not self._saver.keep(trial):
                return
        self._tally.add(trial)
        if self._tally.failures_in_a_row >= OUTAGE_FAILURES:
            raise WorkbenchError(
                f"Stopped after {OUTAGE_FAILURES} calls in a row failed every attempt. {trial.reason} "
                "What had arrived is saved. Run again later."
            )

    def _answered(self, trial: Trial, question: Question, channel: Channel) -> Trial:
        self._tally.channel = channel
        try:
            if not question.request.in_conversation:
                return trial.answered(self._ask(question.request, channel))
            conversation = self._plan.conversation(question, self._store)
            ask, save = partial(self._ask_if_it_fits, channel), partial(self._save_turn, trial, conversation.journal)
            try:
                with self._undisturbed(trial, channel):
                    return trial.answered(conversation.carry_out(ask, save))
            finally:
                trial = replace(trial, turns_so_far=tuple(conversation.journal))
        except TooLong as failure:
            return trial.failed("too-long", redact(str(failure)))
        except CallFailed as failure:
            return trial.failed("error", redact(str(failure)))
        except (Stopped, WorkbenchError):
            if trial.turns_so_far and self._saver.keep(_unfinished(trial)):
                self._tally.add(_unfinished(trial), is_over=False)
            raise

    @contextmanager
    def _undisturbed(self, trial: Trial, channel: Channel) -> Iterator[None]:
        """A user's memory may keep notes anywhere, so the whole program holds one such conversation at a time."""
        if not isinstance(trial.protocol.memory, OwnMemory):
            yield
            return
        with sole_caller("a memory of the user's", channel, self._caller.closing):
            self._tally.channel = channel
            yield

    def _save_turn(self, trial: Trial, journal: list[Call]) -> None:
        if len(journal) <= _SAVED_WHOLE:
            is_saved = self._saver.keep(_unfinished(replace(trial, turns_so_far=tuple(journal))))
        else:
            is_saved = self._saver.write(
                lambda: self._store.add_to_journal(trial.trial_id, len(journal) - 1, journal[-1])
            )
        if not is_saved:
            raise Stopped

    def _ask_if_it_fits(self, channel: Channel, request: Request) -> Call:
        if overflow := self._plan.model.size(request).overflow:
            raise TooLong(overflow)
        channel.restart()
        return self._ask(request, channel)

    def _ask(self, request: Request, channel: Channel) -> Call:
        has_run_out_of_attempts = False
        try:
            return make_call(self._caller, request, channel)
        except CallFailed as failure:
            has_run_out_of_attempts = failure.retry
            raise
        finally:
            with self._tally.lock:
                self._tally.failures_in_a_row = self._tally.failures_in_a_row + 1 if has_run_out_of_attempts else 0


def _unfinished(trial: Trial) -> Trial:
    taken = f"{len(trial.earlier_turns)} of its {trial.protocol.turns} turns"
    return trial.failed("error", f"The conversation has had {taken}. Run again to go on from there.")
