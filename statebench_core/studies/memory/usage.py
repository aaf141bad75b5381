"""What a conversation would have cost an agent: its turns and its memory's calls, without our side questions."""

from typing import NamedTuple

from statebench_core.formats.tokens import estimate_tokens
from statebench_core.store.trial import AFTER, BEFORE, MEMORY, REWRITE, TURN, Trial


class Usage(NamedTuple):
    input_tokens: int
    output_tokens: int
    cost: float | None
    is_counted: bool
    """The model counted the tokens. Otherwise they are estimated from the messages."""


def usage_of(trial: Trial) -> Usage:
    assert trial.call
    total, side = trial.call.reply, [call for call in trial.journal if call.purpose in (BEFORE, AFTER)]
    cost = trial.call.cost and trial.call.cost - sum(call.cost or 0 for call in side)
    if total.input_tokens and total.output_tokens is not None:
        read = total.input_tokens - sum(call.reply.input_tokens or 0 for call in side)
        return Usage(read, total.output_tokens - sum(call.reply.output_tokens or 0 for call in side), cost, True)
    texts, read, written = iter(trial.turn_texts()), 0, 0
    history = sum(estimate_tokens(message.content) for message in trial.preamble())
    for call in (*trial.journal, trial.call):
        given, reply = sum(estimate_tokens(content) for _, content in call.messages), estimate_tokens(call.reply.text)
        if call.purpose == REWRITE:
            history = given
        elif call.purpose == MEMORY:
            read, written = read + given, written + reply
        elif call.purpose == TURN:
            history += estimate_tokens(next(texts))
            read, written, history = read + history, written + reply, history + reply
    return Usage(read, written, cost, False)
