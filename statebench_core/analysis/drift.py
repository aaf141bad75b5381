"""Where in a conversation the model's stated values left the truth."""

from typing import NamedTuple

from statebench_core.formats.asking.modes import MODES
from statebench_core.formats.asking.turns import Turn, turns_of
from statebench_core.scoring.score import AnswerKey, Score, score
from statebench_core.store.trial import Trial


class ScoredTurn(NamedTuple):
    turn: Turn
    score: Score


def scored_turns(trial: Trial) -> list[ScoredTurn]:
    """Each turn that has a reply, against the state at its end."""
    turns = turns_of(trial.prompt(), MODES[trial.mode], trial.protocol.turns)
    scores = [
        score(call.reply, AnswerKey(trial.format, turn.names, turn.state, (), trial.key.lists_names), turn.mode)
        for turn, call in zip(turns, trial.earlier_turns, strict=False)
    ]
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
