"""Many logs give the first values together, and in an order of their own. They are put in the program's order."""

from statebench_core.problems.trace import CONSTANT, Line
from statebench_core.scoring.logs.entry import Entry
from statebench_core.scoring.logs.values import Values

_GIVEN_TOGETHER = "(given together with the other first values)"


def opening_of(program: list[Line]) -> list[Line]:
    """The statements at the top that each give a variable its first value."""
    opening: dict[int, Line] = {}
    for statement in program:
        kind, target, _ = statement
        if kind != CONSTANT or target in opening:
            break
        opening[target] = statement
    return list(opening.values())


def with_first_values(entries: list[Entry], listed: Values, program: list[Line]) -> list[Entry]:
    """`listed` are the values that the log gives before its first entry."""
    opening, statements = opening_of(program), [entry.statement for entry in entries]
    # A list that is mostly wrong is something else, such as a row of zeros.
    right = sum(listed.get(target) == value for _, target, value in opening)
    given = dict(listed) if 2 * right >= len(listed) else {}
    from_the_top, from_the_changes = _agreeing(statements, program), _agreeing(statements, program[len(opening) :])
    if not entries or (from_the_top >= len(opening) and (not given or from_the_top > from_the_changes)):
        return entries

    restated: dict[Line, Entry] = {}
    for entry in entries:
        _, target, value = entry.statement
        # The first change may be the very same statement as one of the opening.
        is_the_first_change = given.get(target) == value and [entry.statement] == program[len(opening) :][:1]
        if entry.statement not in opening or entry.statement in restated or is_the_first_change:
            break
        restated[entry.statement] = entry
        given |= entry.values
    # A log may show a variable as 0 until its statement comes, so only a right value stands in for a statement here.
    ordered = []
    for statement in opening:
        _, target, value = statement
        if statement in restated:
            own = restated[statement]
            ordered.append(Entry(statement, {target: own.values.get(target)}, own.text))
        elif given.get(target) == value or (target in given and target in listed):
            ordered.append(Entry(statement, {target: given[target]}, _GIVEN_TOGETHER))
    return ordered + entries[len(restated) :]


def _agreeing(given: list[Line], wanted: list[Line]) -> int:
    """How many statements the two begin with in common."""
    differences = (count for count, (ours, theirs) in enumerate(zip(given, wanted, strict=False)) if ours != theirs)
    return next(differences, min(len(given), len(wanted)))
