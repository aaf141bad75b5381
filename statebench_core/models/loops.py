"""Telling a reply that is caught in a loop from a long one that is merely repetitive."""

import re

from statebench_core.formats.parsing import scan, split_prompt
from statebench_core.models.base import Request

# A log may repeat itself once for each line of the program. A loop must repeat itself this many times more.
_SPARE_REPEATS = 4
# A ruled line or a table's border repeats too, but not for this many characters.
_SHORTEST_LOOP = 300
# The end of the text, of this length, is looked for earlier on. Where it is found, a repetition may begin.
_PROBE = 12
# A model may work out a sum by counting up to it.
_LONGEST_COUNT = 100
_NUMBER = re.compile(r"[0-9]+")


class LoopWatch:
    """A right log has at most one entry for each line of the program, so more repeats than that are no log."""

    def __init__(self, request: Request) -> None:
        program = split_prompt(request.prefix, request.format)[1]
        self._lines = sum(1 for _ in scan(program, request.format))
        self._variables = len(request.names)

    def is_loop(self, text: str) -> bool:
        if _ends_in_repeats(text, self._lines + _SPARE_REPEATS):
            return True
        # Some loops count as they go. Without its numbers, a log may look the same for every variable of every line.
        entries = max(self._lines * self._variables, _LONGEST_COUNT)
        return _ends_in_repeats(_NUMBER.sub("0", text), entries + _SPARE_REPEATS)


def _ends_in_repeats(text: str, repeats: int) -> bool:
    """Whether the text ends in some stretch, written this many times in a row."""
    if len(text) < _SHORTEST_LOOP:
        return False
    probe, period = text[-_PROBE:], 0
    while True:
        earlier = text.rfind(probe, 0, len(text) - period - 1)
        period = len(text) - _PROBE - earlier
        if earlier < 0 or period * repeats > len(text):
            return False
        tail = text[-max(period * repeats, _SHORTEST_LOOP) :]
        if tail[period:] == tail[:-period]:
            return True
