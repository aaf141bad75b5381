"""Scoring a reply that was obtained elsewhere."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import parse_mode
from statebench_core.formats.prompt import Prompt
from statebench_core.models.base import Reply
from statebench_core.scoring import score as scoring


@dataclass(frozen=True)
class Scored:
    outcome: str
    """correct, wrong or unparsed."""
    correct: bool
    variable_accuracy: float
    detail: str


def score(prompt: Prompt, reply: str | Iterable[tuple[float, int]], mode: str = "generate") -> Scored:
    """Score a reply to `prompt.text(mode)`, as a run would.

    In likelihood mode the reply is, for each of `prompt.choices`, its total log-probability and its number of tokens.
    """
    if not isinstance(prompt, Prompt):
        raise WorkbenchError("A reply is scored against its prompt. `render` makes a prompt of a problem.")
    asked = parse_mode(mode)
    prompt.text(asked)  # Refuses a mode that needs options, if the problem has none.
    if not asked.has_reply:
        given = Reply(option_scores=_option_scores(reply, len(prompt.choices)))
    elif isinstance(reply, str):
        given = Reply(reply)
    else:
        raise WorkbenchError(f"In {asked.name} mode the reply is text; got {reply!r:.40}.")
    problem = prompt.problem
    options = problem.options if asked.has_options else ()
    key = scoring.AnswerKey(prompt.format, prompt.names, problem.answer, options, bool(prompt.names_asked))
    result = scoring.score(given, key, asked)
    return Scored(result.outcome, result.outcome == "correct", result.variable_accuracy or 0.0, result.detail)


def _option_scores(reply: str | Iterable[tuple[float, int]], choices: int) -> tuple[tuple[float, int], ...]:
    try:
        scores = () if isinstance(reply, str) else tuple((float(total), int(tokens)) for total, tokens in reply)
    except (TypeError, ValueError):
        scores = ()
    if len(scores) != choices or any(math.isnan(total) or tokens < 1 for total, tokens in scores):
        raise WorkbenchError(
            f"In likelihood mode the reply is {choices} pairs: each choice's total log-probability and its tokens."
        )
    return scores
