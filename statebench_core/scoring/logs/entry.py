"""One statement of a log."""

from dataclasses import dataclass

from statebench_core.problems.trace import Line
from statebench_core.scoring.logs.values import Values


@dataclass
class Entry:
    """A statement that the model restates, with the values that it gives after it."""

    statement: Line
    values: Values
    text: str
    has_lines_below: bool = False
    """Some of the values stand on later lines, where they may belong to a statement that was not recognised."""

    @property
    def target(self) -> int:
        return self.statement[1]
