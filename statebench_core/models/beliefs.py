"""A whole belief map as the text of one reply, so that it is cached, stored and exported like any other."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Reply

NO_IDEA = "?"


class Belief(NamedTuple):
    top: str
    """The value that the model would give."""
    probability: float
    """Of the true value."""


Beliefs = Mapping[int, Sequence[Belief | None]]
"""For each number of lines read, a belief about each variable that has a value by then."""


def as_reply(beliefs: Beliefs, names: Sequence[str]) -> Reply:
    """A line of JSON for each cut. The last line is an ordinary answer, by which the trial is scored."""
    rows = (
        [position, [belief and [belief.top, float(f"{belief.probability:.6g}")] for belief in row]]
        for position, row in beliefs.items()
    )
    final = (f"{name} = {belief.top}" for name, belief in zip(names, beliefs[max(beliefs)], strict=True) if belief)
    return Reply("\n".join([*(orjson.dumps(row).decode() for row in rows), f"ANSWER: {'; '.join(final)}"]))


def read_beliefs(reply: str, lines: int, registers: int) -> Beliefs:
    """The reply may have come from somebody else's file."""
    try:
        *rows, answer = reply.strip().splitlines()
        beliefs = {
            int(position): [Belief(str(cell[0]), float(cell[1])) if cell else None for cell in row]
            for position, row in map(orjson.loads, rows)
        }
        is_whole = answer.startswith("ANSWER:") and all(
            0 < position <= lines and len(row) == registers and all(0 <= cell[1] <= 1 for cell in row if cell)
            for position, row in beliefs.items()
        )
    except (ValueError, TypeError, LookupError):
        is_whole = False
    if not is_whole:
        raise WorkbenchError(
            "A stored belief map is damaged, as it is if a spreadsheet cut its cell short. "
            "Delete its run, and then make it again or import the original file."
        )
    return beliefs
