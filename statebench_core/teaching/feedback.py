"""Where a student's answer went wrong."""

from dataclasses import dataclass

import numpy as np

from statebench_core.formats.format import Format
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.lineage import lineage
from statebench_core.problems.problem import Problem
from statebench_core.problems.trace import COPY, Line, State, Trace


@dataclass(frozen=True)
class Feedback:
    correct: bool
    message: str
    line: int | None = None
    register: int | None = None


def feedback(problem: Problem, format: Format, given: State) -> Feedback:
    """Look for one slip that would explain the whole answer. Failing that, follow a wrong value to its source."""
    trace, names = problem.trace, format.names(problem.variables)
    if given == problem.answer:
        return Feedback(True, f"All correct: {', '.join(map('{} = {}'.format, names, given))}.")
    text, lines = statement_lines(trace, format), list(trace.lines())
    wrong = next(register for register, value in enumerate(given) if value != problem.answer[register])

    def gives(line: int, replacement: list[Line]) -> bool:
        slipped = [*lines[:line], *replacement, *lines[line + 1 :]]
        return Trace.from_lines(slipped, trace.variables, trace.modulus, trace.has_scratch).final_state == given

    for line in sorted(set(range(len(trace))) - set(trace.first_writes.tolist()), reverse=True):
        kind, target, operand = lines[line]
        effect = f"It sets {names[target]} to {trace.written[line]}."
        if gives(line, []):
            return Feedback(
                False,
                f"Your answer is what comes out if line {line + 1}, `{text[line]}`, is skipped. {effect}",
                line,
                wrong,
            )
        if kind == COPY and gives(line, [(COPY, operand, target)]):
            return Feedback(
                False,
                f"Your answer is what comes out if line {line + 1}, `{text[line]}`, copies the wrong way. {effect}",
                line,
                wrong,
            )
    own_lines = np.flatnonzero(trace.targets == wrong).tolist()
    stale = [line for line in own_lines[1:] if trace.overwritten[line] == given[wrong]]
    # A line that writes the value which is there already changes nothing.
    changes = [own_lines[0], *(line for line in own_lines[1:] if trace.overwritten[line] != trace.written[line])]
    line = stale[-1] if stale else changes[-1]
    history = (
        f"`{names[wrong]}` did hold {given[wrong]}, until"
        if stale
        else f"`{names[wrong]}` never holds {given[wrong]}. It gets its final value at"
    )
    path = [str(step + 1) for step in lineage(trace, wrong)]
    route = (
        f" The final value comes by way of lines {' → '.join(path)}."
        if len(path) > 1 and changes[-1] == own_lines[-1]
        else ""
    )
    return Feedback(
        False,
        f"{history} line {line + 1}, `{text[line]}`.{route}",
        line,
        wrong,
    )
