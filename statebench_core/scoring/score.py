"""From a stored reply to an outcome. Scores are derived, so they can always be derived again."""

import math
import re
from dataclasses import dataclass

from statebench_core.formats.asking.modes import LETTERS, Mode
from statebench_core.formats.format import Format
from statebench_core.models.base import Reply
from statebench_core.problems.trace import State
from statebench_core.scoring.read_choice import read_choice
from statebench_core.scoring.read_state import Reading, read_state
from statebench_core.scoring.reply_text import final_text, first_turn
from statebench_core.scoring.strangers import read_strangers

# Raise this whenever reading changes: stores then rescore their replies when they are next opened.
READER_VERSION = 4

SCORED_OUTCOMES = ("correct", "wrong", "unparsed", "cut-off", "refused")
UNSCORED_OUTCOMES = ("too-long", "error")
ONLY_REASONING = (
    "The server put the whole reply under reasoning, which is never scored. Its reasoning parser may not suit the "
    "model: turn that off, or try --effort none."
)


@dataclass(frozen=True)
class AnswerKey:
    format: Format
    names: tuple[str, ...]
    answer: State
    options: tuple[State, ...]
    lists_names: bool = True
    """False if the question leaves it to the model to say who is there."""

    def spelled(self, state: State) -> tuple[str, ...]:
        return tuple(map(self.format.spell, state))


@dataclass(frozen=True)
class Score:
    outcome: str
    variable_accuracy: float | None = 0.0
    reading: Reading | None = None
    picked: int | None = None
    detail: str = ""
    strangers: tuple[tuple[str, str], ...] = ()
    """Names that the answer invents, with the values that it gives them."""

    @property
    def letter(self) -> str | None:
        return None if self.picked is None else LETTERS[self.picked]


def score(reply: Reply, key: AnswerKey, mode: Mode) -> Score:
    # A reply that reached the cap after its own end was whole.
    if reply.finish != "complete" and not (reply.finish == "cut-off" and first_turn(reply.text) != reply.text):
        return Score(reply.finish, detail=_FINISH_DETAILS[reply.finish])
    if reply.option_scores:
        per_token = [total / tokens for total, tokens in reply.option_scores]
        best = [index for index, value in enumerate(per_token) if math.isclose(value, max(per_token), abs_tol=1e-9)]
        if len(best) != 1:
            return Score("unparsed", detail=f"Options {', '.join(LETTERS[index] for index in best)} tie.")
        return _compare(key.spelled(key.options[best[0]]), key, best[0])

    if reply.reasoning.strip() and not reply.text.strip():
        return Score("unparsed", detail=ONLY_REASONING)
    text = final_text(reply.text)
    if not mode.has_options:
        reading = read_state(text, key.format, key.names)
        if not key.lists_names and (strangers := read_strangers(text, key.format, key.names)):
            return _with_strangers(reading or (None,) * len(key.names), key, strangers)
        if reading:
            return _compare(reading, key)
    else:
        picked = read_choice(text, len(key.options))
        options = [key.spelled(option) for option in key.options]
        # Writing out exactly one option, with no letter, is a commitment too.
        if picked is None and _mentions(key.names[-1], text) == 1:
            stated = read_state(text, key.format, key.names)
            picked = next((index for index, option in enumerate(options) if option == stated), None)
        if picked is not None:
            return _compare(options[picked], key, picked)
    return Score("unparsed", detail="No final answer was found in the reply.")


_FINISH_DETAILS = {
    "cut-off": "The reply reached the output cap before it ended.",
    "refused": "The model or its provider declined to answer.",
}


def _mentions(name: str, text: str) -> int:
    return len(re.findall(rf"(?<!\w){re.escape(name.removeprefix('the '))}(?!\w)", text, re.IGNORECASE))


def _compare(reading: Reading, key: AnswerKey, picked: int | None = None) -> Score:
    right = sum(given == true for given, true in zip(reading, key.spelled(key.answer), strict=True))
    return Score("correct" if right == len(reading) else "wrong", right / len(reading), reading, picked)


def _with_strangers(reading: Reading, key: AnswerKey, strangers: dict[str, str]) -> Score:
    """Each counts as one more variable, and a wrong one."""
    known = _compare(reading, key).variable_accuracy or 0.0
    share = known * len(reading) / (len(reading) + len(strangers))
    detail = f"The answer names {', '.join(strangers):.200}, which the program never does."
    return Score("wrong", share, reading, detail=detail, strangers=tuple(strangers.items()))
