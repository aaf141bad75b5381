"""The programs that shrinking tries: fewer lines, other values, and other statements of the same number."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random

import numpy as np

from statebench_core.formats.prompt import Prompt, render
from statebench_core.formats.typed.program import typed_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.trace import CONSTANT, COPY, Line, Trace


def runnable(trace: Trace, kept: Iterable[int]) -> list[int]:
    """The `kept` lines, with any others that must stay so that no line reads a variable before it has a value."""
    lines, assigned = set(kept), set[int]()
    for line in sorted(lines):
        if (register := _register_read(trace, line)) is not None and register not in assigned:
            lines.update(_lines_that_give_a_value(trace, register, line))
            assigned.add(register)
        assigned.add(trace.targets.item(line))
    return sorted(lines)


def _register_read(trace: Trace, line: int) -> int | None:
    kind = trace.kinds.item(line)
    return None if kind == CONSTANT else int((trace.operands if kind == COPY else trace.targets).item(line))


def _lines_that_give_a_value(trace: Trace, register: int, before: int) -> list[int]:
    """The latest constant that the register was given. If it has only had copies, the first and its source."""
    writes = (trace.targets[:before] == register).nonzero()[0]
    if len(constants := writes[trace.kinds[writes] == CONSTANT]):
        return [int(constants[-1])]
    first = int(writes[0])
    return [first, *_lines_that_give_a_value(trace, trace.operands.item(first), first)]


def lines_without(trace: Trace, register: int) -> list[int]:
    is_involved = (trace.targets == register) | ((trace.kinds == COPY) & (trace.operands == register))
    return list(map(int, (~is_involved).nonzero()[0]))


def prompt_of(lines: Iterable[Line], like: Prompt) -> Prompt:
    """In the format of `like`. A variable that no line assigns is left out, and the others keep their names."""
    lines, trace = list(lines), like.problem.trace
    used = sorted({target for _, target, _ in lines})
    has_scratch = used[-1] == trace.variables and len(used) > 1
    names = tuple(like.names[register] for register in used[: len(used) - has_scratch])
    format = like.format
    if names != format.variables[: len(names)]:
        scratch = "" if format.scratch in names else format.scratch
        format = replace(format, variables=names, scratch=scratch, more_variables=(), arrival="", grown_from=0)
    place = {register: number for number, register in enumerate(used)}
    renumbered = [(kind, place[target], place[rest] if kind == COPY else rest) for kind, target, rest in lines]
    return render(typed_problem(Trace.from_lines(renumbered, len(names), trace.modulus, has_scratch)), format)


def _value_range(prompt: Prompt) -> range:
    trace, words = prompt.problem.trace, prompt.format.values
    return range(trace.modulus or len(words) or max(Spec.values, 2 * len(trace.constants)))


def with_other_values(prompt: Prompt, rng: Random) -> Prompt:
    """The same statements. Values that were equal stay equal, and those that differed still differ."""
    trace, possible = prompt.problem.trace, _value_range(prompt)
    old = np.unique(trace.operands[trace.constants]).tolist()
    if len(old) > len(possible):
        possible = range(len(old))
    new = dict(zip(old, rng.sample(possible, len(old)), strict=True))
    return prompt_of(
        [(kind, target, new[rest] if kind == CONSTANT else rest) for kind, target, rest in trace.lines()], prompt
    )


def with_other_statements(prompt: Prompt, rng: Random) -> Prompt:
    """As long as the prompt's program, but of nothing except overwrites, so that it shares no pattern with it."""
    trace, possible = prompt.problem.trace, _value_range(prompt)
    targets = [*range(trace.registers), *rng.choices(range(trace.registers), k=trace.length)]
    return prompt_of([(CONSTANT, target, rng.choice(possible)) for target in targets], prompt)
