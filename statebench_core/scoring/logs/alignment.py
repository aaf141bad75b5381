"""Which statement of the program each entry of a log stands for."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from statebench_core.problems.trace import Line

# A log that has lost its place has rejoined the program once this many statements agree. Swaps look much alike, so
# a place that is further away needs a longer run.
_NEAR, _NEAR_RUN, _FAR_RUN = 9, 3, 12


def aligned(log: list[Line], program: list[Line]) -> Iterator[tuple[int | None, int | None]]:
    """Pairs of positions, in order. None for the program marks an entry that is repeated or invented, and None for
    the log a statement that is skipped. Statements after the log's end are left out.
    """
    starts: dict[tuple[Line, ...], list[int]] = defaultdict(list)
    entry = line = 0
    while entry < len(log):
        if line < len(program) and log[entry] == program[line]:
            yield entry, line
            entry, line = entry + 1, line + 1
            continue
        if not starts:
            for start in range(len(program) - _FAR_RUN + 1):
                starts[tuple(program[start : start + _FAR_RUN])].append(start)
        extra, skipped = _nearby(log, entry, program, line) or _far(log, entry, starts, line) or (1, 0)
        yield from ((each, None) for each in range(entry, entry + extra))
        yield from ((None, each) for each in range(line, line + skipped))
        entry, line = entry + extra, line + skipped


def _nearby(log: list[Line], entry: int, program: list[Line], line: int) -> tuple[int, int] | None:
    """The fewest entries and statements to pass over."""
    for distance in range(1, _NEAR + 1):
        for extra in range(distance + 1):
            ours, theirs = entry + extra, line + distance - extra
            given, wanted = log[ours : ours + _NEAR_RUN], program[theirs : theirs + _NEAR_RUN]
            if given and given == wanted:
                return extra, distance - extra
    return None


def _far(log: list[Line], entry: int, starts: dict[tuple[Line, ...], list[int]], line: int) -> tuple[int, int] | None:
    places = starts.get(tuple(log[entry : entry + _FAR_RUN]), [])
    later = bisect_left(places, line)
    # A run that the program also has further back is more likely a repetition than a leap.
    if later == len(places) or (later and line - places[later - 1] < places[later] - line):
        return None
    return 0, places[later] - line
