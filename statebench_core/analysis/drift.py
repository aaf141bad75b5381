"""Where in a conversation the model's stated values left the truth."""

from collections.abc import Iterator
from typing import NamedTuple

from statebench_core.formats.asking.modes import MODES
from statebench_core.formats.asking.turns import Turn, turns_of
from statebench_core.scoring.reply_text import as_history
from statebench_core.scoring.score import AnswerKey, Score, score
from statebench_core.store.trial import AFTER, BEFORE, REWRITE, Call, Trial


class ScoredTurn(NamedTuple):
    turn: Turn
    score: Score


class Rewrite(NamedTuple):
    """For each variable, whether the model gave it rightly when asked on the side, just before and just after."""

    names: tuple[str, ...]
    before: tuple[bool, ...]
    after: tuple[bool, ...]
    is_idle: bool
    """The memory gave the history back as it was, as `last:K` does for its first K turns."""

    @property
    def lost(self) -> list[str]:
        return [name for name, was, now in zip(self.names, self.before, self.after, strict=True) if was and not now]


def _scored(trial: Trial, turn: Turn, call: Call) -> Score:
    return score(call.reply, AnswerKey(trial.format, turn.names, turn.state, (), trial.key.lists_names), turn.mode)


def rewrites(trial: Trial) -> list[Rewrite]:
    """With the full history nothing is rewritten, and one question serves as both."""

    def rights(turn: Turn, call: Call) -> tuple[bool, ...]:
        reading = _scored(trial, turn, call).reading or [None] * len(turn.state)
        return tuple(given == trial.format.spell(true) for given, true in zip(reading, turn.state, strict=True))

    before, after = ([call for call in trial.journal if call.purpose == purpose] for purpose in (BEFORE, AFTER))
    turns = turns_of(trial.rebuilt_prompt(), MODES[trial.mode], trial.protocol.turns)
    idle = set(_idle_rewrites(trial))
    return [
        Rewrite(turn.names, rights(turn, first), rights(turn, second), number in idle)
        for number, (turn, first, second) in enumerate(zip(turns, before or after, after, strict=False))
    ]


def _idle_rewrites(trial: Trial) -> Iterator[int]:
    history = [message[:2] for message in trial.preamble()]
    rewritten = (list(call.messages) for call in trial.journal if call.purpose == REWRITE)
    for number, (text, call, kept) in enumerate(zip(trial.turn_texts(), trial.earlier_turns, rewritten, strict=False)):
        if kept == [*history, ("user", text), ("assistant", as_history(call.reply.text))]:
            yield number
        history = kept


def scored_turns(trial: Trial) -> list[ScoredTurn]:
    """Each turn that has a reply, against the state at its end. It is for turns that are not quiet."""
    turns = turns_of(trial.prompt(), MODES[trial.mode], trial.protocol.turns)
    scores = [_scored(trial, turn, call) for turn, call in zip(turns, trial.earlier_turns, strict=False)]
    return list(map(ScoredTurn, turns, [*scores, trial.score] if trial.call else scores))


def drift_sentence(turns: list[ScoredTurn]) -> str:
    outcomes = [scored.score.outcome for scored in turns]
    if "wrong" not in outcomes:
        right = outcomes.count("correct")
        unread = f" The other {len(turns) - right} gave no values to check." if right < len(turns) else ""
        return f"The values were right after {right} of the {len(turns)} turns answered.{unread}"
    first = outcomes.index("wrong")
    start = max((scored.turn.statements for scored in turns[:first] if scored.score.outcome == "correct"), default=0)
    sentence = (
        f"It first went wrong in turn {first + 1}, within statements {start + 1:,} to {turns[first].turn.statements:,}"
    )
    if "correct" in outcomes[first:]:
        return f"{sentence}, and was right again in turn {outcomes.index('correct', first) + 1}."
    return f"{sentence}."
