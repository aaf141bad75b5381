"""Short solved problems to show before a prompt."""

from dataclasses import replace
from functools import lru_cache

from statebench_core.formats.asking.modes import LETTERS, Mode
from statebench_core.formats.format import Format
from statebench_core.formats.prompt import Prompt, render
from statebench_core.formats.statements import statement_lines
from statebench_core.hashing import digest
from statebench_core.problems.family import Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec, shortest_length

EXAMPLE_LENGTH = 10
# Enough to show an arrival, and few enough for an example to stay short.
EXAMPLE_NEWCOMERS = 2


def examples_for(prompt: Prompt, count: int) -> list[Prompt]:
    """The same for every problem of one tier, format, family and size of state, whatever its length and seed."""
    if not count:
        return []
    problem, format = prompt.problem, prompt.format
    values = problem.values or len(format.values) or 100
    variables = max(2, problem.variables - problem.family.newcomers)
    family = replace(problem.family, newcomers=min(problem.family.newcomers, EXAMPLE_NEWCOMERS))
    examples = _examples(problem.tier, format, variables, max(2, values), family, count + 1)
    # With few variables and values, another stream can still hit on the very same program.
    return [example for example in examples if example.prefix != prompt.prefix][:count]


@lru_cache(maxsize=64)
def _examples(tier: str, format: Format, variables: int, values: int, family: Family, count: int) -> list[Prompt]:
    # No seed or index gives a test problem one of these ids, and all that is drawn follows from the id.
    ids = (digest("example", index, variables, values) for index in range(count))
    length = max(EXAMPLE_LENGTH, shortest_length(family))
    specs = (Spec(tier, variables, length, values, family=family, source_id=source) for source in ids)
    return [render(make_problem(spec), format) for spec in specs]


@lru_cache(maxsize=256)
def solution(example: Prompt, mode: Mode, worked: bool = False, short_log: bool = False) -> str:
    """The reply that the question asks for."""
    problem, trace = example.problem, example.problem.trace

    names, held, log = example.names, dict[int, str](), []
    writes = zip(statement_lines(trace, example.format), trace.targets.tolist(), trace.written.tolist(), strict=True)
    for statement, target, value in writes:
        held[target] = f"{names[target]} = {example.format.spell(value)}"
        if worked:
            log.append(f"{statement} -> {held[target] if short_log else _listed(held)}\n")

    answer = LETTERS[problem.options.index(problem.answer)] if mode.has_options else _listed(held)
    return "".join([*log, "\n" * worked, f"ANSWER: {answer}"])


def _listed(held: dict[int, str]) -> str:
    return "; ".join(held[register] for register in sorted(held))
