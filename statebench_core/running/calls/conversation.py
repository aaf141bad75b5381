"""A trial that takes several turns: each request follows from the replies before it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from statebench_core.formats.asking.protocol import Message, with_replies
from statebench_core.formats.asking.turns import turns_of
from statebench_core.formats.prompt import Prompt
from statebench_core.models.base import Reply, Request
from statebench_core.scoring.reply_text import as_history
from statebench_core.store.columns import USAGE
from statebench_core.store.trial import Call


class Conversation:
    def __init__(self, prompt: Prompt, script: Request, turns: int, output_cap: int, calls: Sequence[Call]) -> None:
        """`script` has every question, and blanks for the replies. `calls` are the turns that have been taken."""
        self._script, self._output_cap = script, output_cap
        self._turns = turns_of(prompt, script.mode, turns)
        self.calls = tuple(calls)

    def requests(self) -> Iterator[Request]:
        """Those still to be sent. The first is exact; in the others, replies yet to come are blank."""
        replies = [Message("assistant", as_history(call.reply.text), call.reply.carried) for call in self.calls]
        unseen = sum(self._hidden_tokens(call.reply) for call in self.calls)
        for turn in self._turns[len(self.calls) :]:
            yield replace(
                self._script,
                mode=turn.mode,
                messages=with_replies(self._script.messages, len(self._turns), replies),
                prefix=turn.prefix,
                options=self._script.options if turn.mode.has_options else (),
                names=turn.names,
                unseen_tokens=unseen,
            )
            replies.append(Message("assistant", ""))
            unseen += self._output_cap

    def _hidden_tokens(self, reply: Reply) -> int:
        """Reasoning that goes back to its provider is read, and billed, as input."""
        if not reply.carried:
            return 0
        counts = (reply.reasoning_tokens, reply.output_tokens, self._output_cap)
        return next(count for count in counts if count is not None)

    def take(self, call: Call) -> Call | None:
        """Add a turn. If the conversation ends with it, returns one call that stands for the whole."""
        reply = call.reply
        if len(self.calls) + 1 < len(self._turns) and reply.finish != "refused" and as_history(reply.text).strip():
            self.calls += (call,)
            return None
        *earlier, last = calls = [replace(each, reply=replace(each.reply, carried="")) for each in (*self.calls, call)]
        usage = {name: _total([getattr(each.reply, name) for each in calls]) for name in USAGE}
        seconds, cost = round(sum(each.seconds for each in calls), 3), _total([each.cost for each in calls])
        return Call(replace(last.reply, **usage), seconds, cost, last.answered_at, tuple(earlier))


def _total(amounts: list[Any]) -> Any:
    return None if None in amounts else sum(amounts)
