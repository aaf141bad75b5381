"""The four tiers as everyday games, and the four ways of reading a program that go with them."""

from typing import NamedTuple

from statebench_core.formats.format import Format
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.tiers import classify
from statebench_core.problems.trace import Trace


class Game(NamedTuple):
    name: str
    rule: str


GAMES = {
    "r-trivial": Game("Labels", "A label never changes. Each line only repeats it."),
    "aperiodic": Game("Whiteboard", "Each line wipes out a number and writes a new one."),
    "solvable": Game("Score", "Each line adds points to a score. “% 10” keeps only the last digit."),
    "general": Game("Shell game", "Each line copies a number from one place to another. Three copies make a swap."),
}
GAME_NAMES = {tier: game.name for tier, game in GAMES.items()}

# How each of the ladder's algorithms finds a variable's number, from the laziest up.
# Each wins one game more than the one before.
WAYS_OF_READING = {
    "first-write": "Read its first line",
    "last-write": "Read its last line",
    "accumulate": "Read all its lines",
    "exact": "Read other lines too",
}


class Naming(NamedTuple):
    tier: str
    reason: str
    line: int | None
    """The first line that gives the game away, from 0. Labels have none."""


def name_the_game(trace: Trace, format: Format) -> Naming:
    tier, line = classify(trace)
    if line is None:
        return Naming(tier, "Every later line repeats a starting number, so nothing ever changes.", None)
    reasons = {
        "aperiodic": "replaces a number with a new one, and no line adds or copies.",
        "solvable": "adds to the number that was there, and no line copies.",
        "general": "copies a number from one place to another.",
    }
    [statement] = statement_lines(trace, format, line, line + 1)
    return Naming(tier, f"Line {line + 1}, `{statement}`, {reasons[tier]}", line)
