"""A trial that takes several turns: each request follows from the replies before it, and from what a memory keeps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import starmap
from typing import Any

from statebench_core.formats.asking.memory import OwnMemory, sendable, turns_kept
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.asking.protocol import Message, Protocol
from statebench_core.formats.asking.turns import Turn, turns_of
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import Reply, Request
from statebench_core.running.calls.running_memory import Pairs, RunningMemory
from statebench_core.scoring.reply_text import as_history
from statebench_core.store.columns import USAGE
from statebench_core.store.trial import AFTER, BEFORE, MEMORY, REWRITE, TURN, Call, now


class Conversation:
    """Its journal has every call in order. Going on from a stored journal replays it, and asks only for the rest."""

    def __init__(
        self, prompt: Prompt, script: Request, protocol: Protocol, output_cap: int, journal: Sequence[Call]
    ) -> None:
        """`script` has every question, and blanks for the replies."""
        self._script, self._protocol, self._output_cap = script, protocol, output_cap
        self._turns = turns_of(prompt, script.mode, protocol.turns, protocol.quiet_turns)
        self._questions = script.messages[script.preamble :: 2]
        self.journal, self._position = list(journal), 0
        self._unseen = 0
        """Tokens of the reasoning that goes back with the history."""
        self._is_rewritten = False

    def _request(self, turn: Turn, messages: Sequence[Message], unseen: int = 0) -> Request:
        options = self._script.options if turn.mode.has_options else ()
        request = replace(self._script, mode=turn.mode, prefix=turn.prefix, options=options, names=turn.names)
        return replace(request, messages=tuple(messages), unseen_tokens=unseen)

    def _plain_request(self, turn: Turn, messages: Sequence[Message]) -> Request:
        """Providers bind reasoning to the history before it, so a history that was rewritten goes as plain text."""
        plain = tuple(starmap(Message, sendable([message[:2] for message in messages])))
        return replace(self._request(turn, plain), in_conversation=False, preamble=int(plain[0].role == "system"))

    def requests(self) -> Iterator[Request]:
        """For a plan: one for each call still to be made, with blanks or a count of tokens for what is yet unknown.

        A memory of the user's own is taken to keep the whole history, and to make one call a turn.
        """
        memory, cap = self._protocol.memory, self._output_cap
        kept = turns_kept(memory) if memory else None
        taken = [call for call in self.journal if call.purpose == TURN]
        history, unseen, sizes = list(self._script.messages[: self._script.preamble]), 0, list[int]()
        for number, (turn, question) in enumerate(zip(self._turns, self._questions, strict=True)):
            if memory:
                window = 2 if memory in ("summary", "notes") else number if kept is None else kept + 1
                unseen = sum(sizes[max(0, number - window) :])
            if number >= len(taken):
                cuts = memory and (kept is None or number > kept or self._protocol.shots)
                extra = self._protocol.side_questions * (2 if cuts else 1) + bool(memory and kept is None)
                yield from [self._request(turn, [*history, question], unseen)] * (1 + extra * bool(number))
            sizes.append(2 * estimate_tokens(question.content) + cap)
            if not memory:
                reply = taken[number].reply if number < len(taken) else Reply()
                history += [question, Message("assistant", as_history(reply.text), reply.carried)]
                unseen += self._hidden_tokens(reply) if number < len(taken) else cap

    def _hidden_tokens(self, reply: Reply) -> int:
        """Reasoning that goes back to its provider is read, and billed, as input."""
        if not reply.carried:
            return 0
        counts = (reply.reasoning_tokens, reply.output_tokens, self._output_cap)
        return next(count for count in counts if count is not None)

    def carry_out(self, ask: Callable[[Request], Call], save: Callable[[], None]) -> Call:
        """Returns one call that stands for the whole. `save` is called whenever the journal has grown."""
        self._ask, self._save = ask, save
        with ExitStack() as until_the_end:
            if self._protocol.memory:
                self._memory = until_the_end.enter_context(
                    RunningMemory.of(self._protocol.memory, self._ask_for_memory)
                )
            last = self._take_turns()
        return _whole([*self.journal, last])

    def _take_turns(self) -> Call:
        """Returns the last turn's call, which is not in the journal."""
        history = list(self._script.messages[: self._script.preamble])
        for number, (turn, question) in enumerate(zip(self._turns, self._questions, strict=True)):
            if number:
                history = self._between_turns(history, number)
            if not (call := self._replayed()):
                call = self._ask(self._request_after(history, turn, question))
                if turn is self._turns[-1] or call.reply.finish == "refused" or not as_history(call.reply.text).strip():
                    break
                self._add(call)
            history += [question, Message("assistant", as_history(call.reply.text), call.reply.carried)]
            self._unseen += self._hidden_tokens(call.reply)
        assert call
        return call

    def _request_after(self, history: list[Message], turn: Turn, question: Message) -> Request:
        if self._is_rewritten:
            return self._plain_request(turn, [*history, question])
        return self._request(turn, [*history, question], self._unseen)

    def _replayed(self) -> Call | None:
        if self._position == len(self.journal):
            return None
        self._position += 1
        return self.journal[self._position - 1]

    def _add(self, call: Call) -> Call:
        self.journal.append(call)
        self._position = len(self.journal)
        self._save()
        return call

    def _between_turns(self, history: list[Message], number: int) -> list[Message]:
        self._last_turn = self._turns[number - 1]
        if not self._protocol.memory:
            self._side_question(AFTER, history)
            return history
        before = self._side_question(BEFORE, history)
        rewritten = self._rewritten(history, number)
        if sendable(rewritten) == sendable([message[:2] for message in history]) and not self._is_rewritten:
            # Nothing is lost yet, so the conversation goes on exactly as the full history's does.
            if before and not self._replayed():
                self._add(_free_copy(before, AFTER))
            return history
        self._is_rewritten, history = True, list(starmap(Message, rewritten))
        self._side_question(AFTER, history)
        return history

    def _side_question(self, purpose: str, history: list[Message]) -> Call | None:
        if not self._protocol.side_questions:
            return None
        if stored := self._replayed():
            return stored
        request = self._request_after(history, self._last_turn, Message("user", self._last_turn.question))
        return self._add(replace(self._ask(request), purpose=purpose))

    def _rewritten(self, history: list[Message], number: int) -> Pairs:
        """A stored rewrite stands, since a memory may not give the same twice."""
        self._paid = []
        while (entry := self._replayed()) and entry.purpose == MEMORY:
            self._paid.append(entry)
        self._has_stored_rewrite = bool(entry)
        pairs = tuple(message[:2] for message in history)
        if not entry:
            rewritten = self._memory.rewrite(pairs, number)
            entry = self._add(Call(Reply(), 0.0, None, now(), purpose=REWRITE, messages=rewritten))
        elif isinstance(self._protocol.memory, OwnMemory):
            # It may keep notes outside the history. Going through the stored turns again restores them.
            self._memory.rewrite(pairs, number)
        return entry.messages

    def _ask_for_memory(self, sent: Pairs) -> str:
        if call := next((each for each in self._paid if each.messages == sent), None):
            self._paid.remove(call)
            return as_history(call.reply.text)
        turn = replace(self._last_turn, mode=GENERATE)
        call = self._ask(self._plain_request(turn, list(starmap(Message, sent))))
        # The journal can grow only at its end.
        if not self._has_stored_rewrite:
            self._add(replace(call, purpose=MEMORY, messages=sent))
        return as_history(call.reply.text)


def _free_copy(call: Call, purpose: str) -> Call:
    """For a question whose answer is known already."""
    no_usage: dict[str, Any] = {name: None if getattr(call.reply, name) is None else 0 for name in USAGE}
    cost = None if call.cost is None else 0.0
    return replace(call, reply=replace(call.reply, **no_usage), seconds=0.0, cost=cost, purpose=purpose)


def _whole(journal: list[Call]) -> Call:
    *earlier, last = entries = [replace(each, reply=replace(each.reply, carried="")) for each in journal]
    calls = [each for each in entries if each.purpose != REWRITE]
    usage = {name: _total([getattr(each.reply, name) for each in calls]) for name in USAGE}
    seconds, cost = round(sum(each.seconds for each in calls), 3), _total([each.cost for each in calls])
    hosts = dict.fromkeys(host for each in calls for host in (each.reply.host or "").split(", ") if host)
    is_replayed = any(each.reply.replayed for each in calls)
    reply = replace(last.reply, host=", ".join(hosts) or None, replayed=is_replayed, **usage)
    return Call(reply, seconds, cost, last.answered_at, tuple(earlier))


def _total(amounts: list[Any]) -> Any:
    return None if None in amounts else sum(amounts)
