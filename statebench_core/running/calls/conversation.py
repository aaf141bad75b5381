"""A trial that takes several turns: each request follows from the replies before it, and from what a memory keeps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Any

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.memory import Chat, fault_in, rewriter, sendable, turns_kept
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.asking.protocol import Message, Protocol
from statebench_core.formats.asking.turns import Turn, turns_of
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.models.base import Reply, Request
from statebench_core.models.keys import storable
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

    def _request(self, turn: Turn, messages: Sequence[Message], unseen: int = 0) -> Request:
        options = self._script.options if turn.mode.has_options else ()
        request = replace(self._script, mode=turn.mode, prefix=turn.prefix, options=options, names=turn.names)
        if not self._protocol.memory:
            return replace(request, messages=tuple(messages), unseen_tokens=unseen)
        # Providers bind reasoning to the history before it, so one that is rewritten goes as plain text.
        plain = tuple(starmap(Message, sendable([message[:2] for message in messages])))
        preamble = int(plain[0].role == "system")
        return replace(request, messages=plain, unseen_tokens=unseen, in_conversation=False, preamble=preamble)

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
                extra = self._protocol.side_questions * (2 if memory else 1) + bool(memory and kept is None)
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
        history, unseen = list(self._script.messages[: self._script.preamble]), 0
        for number, (turn, question) in enumerate(zip(self._turns, self._questions, strict=True)):
            if number:
                history = self._between_turns(history, number, unseen)
            if not (call := self._replayed()):
                call = ask(self._request(turn, [*history, question], unseen))
                if turn is self._turns[-1] or call.reply.finish == "refused" or not as_history(call.reply.text).strip():
                    break
                self._add(call)
            history += [question, Message("assistant", as_history(call.reply.text), call.reply.carried)]
            unseen += self._hidden_tokens(call.reply)
        assert call
        return _whole([*self.journal, call])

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

    def _between_turns(self, history: list[Message], number: int, unseen: int) -> list[Message]:
        def question(purpose: str, history: list[Message]) -> None:
            if self._protocol.side_questions and not self._replayed():
                turn = self._turns[number - 1]
                call = self._ask(self._request(turn, [*history, Message("user", turn.question)], unseen))
                self._add(replace(call, purpose=purpose))

        if self._protocol.memory:
            question(BEFORE, history)
            history = self._rewritten(history, number)
        question(AFTER, history)
        return history

    def _rewritten(self, history: list[Message], number: int) -> list[Message]:
        """A stored rewrite stands, since a memory may not give the same twice."""
        paid = []
        while (entry := self._replayed()) and entry.purpose == MEMORY:
            paid.append(entry)
        if not entry:
            messages = self._run_memory(history, number, paid)
            entry = self._add(Call(Reply(), 0.0, None, now(), purpose=REWRITE, messages=messages))
        return list(starmap(Message, entry.messages))

    def _run_memory(self, history: list[Message], number: int, paid: list[Call]) -> tuple[tuple[str, str], ...]:
        memory, interruptions = self._protocol.memory or "", list[Exception]()

        def fault(what: str) -> WorkbenchError:
            return WorkbenchError(
                f"Before turn {number + 1}, the memory {memory.partition('#')[0]} {what}. It should return a list of "
                "dicts with a role and text content, and give such a list to `ask`. The replies so far are saved."
            )

        def ask(chat: Chat) -> str:
            try:
                if interruptions:
                    raise interruptions[0]
                if why := fault_in(chat):
                    raise fault(f"asked with {why}")
                sent = sendable(_pairs(chat))
                if not sent or sent[-1][0] != "user":
                    raise fault("asked with messages that do not end in the user's")
                if call := next((each for each in paid if list(each.messages) == sent), None):
                    paid.remove(call)
                else:
                    turn = replace(self._turns[number - 1], mode=GENERATE)
                    call = self._ask(self._request(turn, list(starmap(Message, sent))))
                    self._add(replace(call, purpose=MEMORY, messages=tuple(sent)))
                return as_history(call.reply.text)
            except Exception as error:
                interruptions.append(error)
                raise

        try:
            rewritten = rewriter(memory)([{"role": role, "content": content} for role, content, _ in history], ask)
        except (Exception, SystemExit) as error:
            interruptions.append(fault(f"raised {type(error).__name__}: {error}"))
        # A stop or a spent budget must end the conversation, even if the function caught it.
        if interruptions:
            raise interruptions[0]
        if why := fault_in(rewritten):
            raise fault(f"returned {why}")
        return _pairs(rewritten)


def _pairs(chat: Chat) -> tuple[tuple[str, str], ...]:
    return tuple((message["role"], storable(message["content"])) for message in chat)


def _whole(journal: list[Call]) -> Call:
    *earlier, last = entries = [replace(each, reply=replace(each.reply, carried="")) for each in journal]
    calls = [each for each in entries if each.purpose != REWRITE]
    usage = {name: _total([getattr(each.reply, name) for each in calls]) for name in USAGE}
    seconds, cost = round(sum(each.seconds for each in calls), 3), _total([each.cost for each in calls])
    return Call(replace(last.reply, **usage), seconds, cost, last.answered_at, tuple(earlier))


def _total(amounts: list[Any]) -> Any:
    return None if None in amounts else sum(amounts)
