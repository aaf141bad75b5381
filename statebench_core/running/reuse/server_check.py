"""The check of one server: what it says about its model, and how it answers a few stored problems anew."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property, partial

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import CallFailed, Channel, Request, TooLong
from statebench_core.models.keys import redact
from statebench_core.running.calls.attempts import Caller, make_call
from statebench_core.running.calls.ledger import BudgetReached
from statebench_core.running.reuse.sameness import MOST_CALLS, Probe, SamenessTest
from statebench_core.running.rounds import Subject
from statebench_core.store.servers import Server, StoredReply
from statebench_core.store.store import Store
from statebench_core.store.trial import Call, Trial

_MOST_AT_ONCE = 4
_MOST_FAILED_CALLS = 4
_ELSEWHERE = "The stored result is still on the Curves page. To ask everything anew, give a --variant."


class ServerChanged(Exception):
    def __init__(self, server: Server, why: str, was_in_the_plan: bool = False) -> None:
        super().__init__(why)
        self.server, self.was_in_the_plan = server, was_in_the_plan


class ServerCheck:
    """It lasts for one start, and makes at most `MOST_CALLS` calls over all its rounds. Their replies are not kept."""

    def __init__(self, subject: Subject, store: Store, newest_call: int) -> None:
        """Replies that are stored after `newest_call` are this start's own, and need no check."""
        self.subject, self.server = subject, Server(subject.model.name, subject.model.address)
        self._store, self._newest_call = store, newest_call
        self._reused: set[str] = set()
        self._trials: dict[str, Trial | None] = {}
        self._failures: list[str] = []
        self._has_no_budget = False

    @cached_property
    def _replies(self) -> dict[str, StoredReply]:
        replies = self._store.servers.replies(self.subject.setup(), self._newest_call)
        return {reply.call_key: reply for reply in replies}

    @cached_property
    def _test(self) -> SamenessTest:
        return SamenessTest(list(self._replies.values()))

    @cached_property
    def restated(self) -> str:
        """How the server's account of its model has changed since the stored replies were made; empty if it has not."""
        before, now = self._store.servers.statement(self.server), self.subject.model.statement or {}
        differing = [name for name in before if name in now and now[name] != before[name]]
        if differing and self._store.servers.has_trials(self.server):
            return f"the server now gives another {' and '.join(differing)} for it"
        return ""

    def will_reuse(self, call_keys: Iterable[str]) -> None:
        self._reused.update(key for key in call_keys if key in self._replies)

    def will_reuse_turns(self) -> None:
        """An unfinished conversation has no outcome to compare with, so all the finished trials stand in for it."""
        self._reused.update(self._replies)

    @property
    def most_calls(self) -> int:
        """How many it may still make."""
        if self.restated or self._is_cut_short or not self._reused or not self._test.next_probe(self._reused):
            return 0
        return MOST_CALLS - self._test.calls

    @property
    def most_cost(self) -> float:
        """Any of the problems may be asked several times."""
        model, _, _, tariff = self.subject
        if not (tariff and self.most_calls):
            return 0.0
        probes = [*self._test.queue(True, self._reused), *self._test.queue(False, self._reused)]
        trials = filter(None, map(self._trial, probes))
        dearest = max((tariff.ceiling(self._request(trial), model.max_output_tokens) for trial in trials), default=0.0)
        return self.most_calls * dearest

    def _trial(self, probe: Probe) -> Trial | None:
        """None if its prompt cannot be rebuilt, as may be so for an imported one."""
        trial_id = probe.reply.trial_id
        if trial_id not in self._trials:
            self._trials[trial_id] = trial = self._store.trial(trial_id)
            if trial and trial.hash_of(trial.rebuilt_prompt()) != trial.prompt_hash:
                self._trials[trial_id] = None
        return self._trials[trial_id]

    def _request(self, trial: Trial) -> Request:
        """Of a conversation, only the last turn is asked again, after its stored history."""
        request = Request.of(trial.rebuilt_prompt(), self.subject.mode, trial.repeat, trial.protocol)
        return replace(request, messages=trial.messages(), in_conversation=False)

    def carry_out(self, caller: Caller, channel: Channel) -> None:
        """Raises `ServerChanged`, or a `WorkbenchError` if the stored replies could not be checked."""
        if self.restated:
            raise ServerChanged(self.server, self.restated, was_in_the_plan=True)
        if self.most_calls:
            self._ask_until_it_is_known(caller._replace(refuses_replay=True), channel)
        stated = self._store.servers.statement(self.server)
        if (merged := stated | (self.subject.model.statement or {})) != stated:
            self._store.servers.keep_statement(self.server, merged)

    def _ask_until_it_is_known(self, caller: Caller, channel: Channel) -> None:
        test, name = self._test, self.server.model
        at_once = min(self.subject.settings.concurrency or _MOST_AT_ONCE, _MOST_AT_ONCE, len(self._reused))
        with ThreadPoolExecutor(at_once) as pool:
            while not self._is_cut_short and (probes := test.take_probes(self._reused, at_once)):
                channel.status = f"Checking that {name} is the same model: {test.calls} of at most {MOST_CALLS} calls"
                trials = list(pool.map(partial(self._asked_anew, caller, channel), probes))
                for probe, trial in zip(probes, trials, strict=True):
                    if trial and trial.call:
                        self._check_name(trial.call)
                        test.add(probe, trial.outcome == "correct")
        channel.status = ""
        if test.shows_a_change:
            raise ServerChanged(self.server, f"{test.flips} of {test.answers} stored problems came out otherwise")
        is_unfinished = self._is_cut_short and test.next_probe(self._reused)
        if not test.answers or (is_unfinished and not test.shows_no_change):
            raise self._unchecked()

    @property
    def _is_cut_short(self) -> bool:
        return self._has_no_budget or len(self._failures) >= _MOST_FAILED_CALLS

    def _asked_anew(self, caller: Caller, channel: Channel, probe: Probe) -> Trial | None:
        if not (trial := self._trial(probe)):
            return None
        try:
            call = make_call(caller, self._request(trial), Channel(channel.stop))
        except BudgetReached:
            self._has_no_budget = True
            return None
        except (CallFailed, TooLong) as failure:
            self._failures.append(redact(str(failure)))
            return None
        if call.reply.replayed:
            self._failures.append("A gateway replayed its old replies, so turn its cache off.")
            return None
        return trial.answered(call)

    def _check_name(self, call: Call) -> None:
        names = {reply.answered_by for reply in self._replies.values() if reply.answered_by}
        if names and call.reply.answered_by and call.reply.answered_by not in names:
            raise ServerChanged(self.server, f"the server now says that {call.reply.answered_by} answers")

    def _unchecked(self) -> WorkbenchError:
        if self._has_no_budget:
            why = f"The budget has no room for the check, which takes up to {MOST_CALLS} calls. Raise the budget."
        else:
            why = self._failures[-1] if self._failures else "Their prompts can no longer be rebuilt."
        return WorkbenchError(
            f"The stored replies of {self.server.model} are not reused, since it could not be checked that the same "
            f"model is still there. {why} {_ELSEWHERE}"
        )
