"""A trace's statements and filler, as lines of text."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from random import Random
from typing import cast

import numpy as np

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format, fill
from statebench_core.hashing import derive_seed
from statebench_core.problems.problem import Problem
from statebench_core.problems.trace import CONSTANT, COPY, Column, Trace, unpack

LineWriter = Callable[[Column], list[str]]
# From this many lines on, finding the distinct ones first is quicker than looking each one up.
_LONG = 2_000


def line_writer(write: Callable[[int, int, int], str]) -> LineWriter:
    """`write` for an array of packed lines. Each text is made once, as even a long trace has few distinct lines."""
    text_of = lru_cache(maxsize=50_000)(lambda line: write(*unpack(line)))

    def texts(lines: Column) -> list[str]:
        if len(lines) < _LONG:
            return list(map(text_of, lines.tolist()))
        distinct, positions = np.unique(lines, return_inverse=True)
        return cast(list[str], np.array(list(map(text_of, distinct.tolist())), dtype=object)[positions].tolist())

    return texts


def statement_lines(trace: Trace, format: Format, start: int = 0, stop: int | None = None) -> list[str]:
    names = format.names(trace.variables, trace.has_scratch)
    texts = _statement_writer(format, names, trace.modulus)(trace.packed[start:stop])
    if trace.newcomers and format.arrival:
        for line in trace.arrivals.tolist():
            if 0 <= line - start < len(texts):
                value = format.spell(trace.operands.item(line))
                texts[line - start] = fill(format.arrival, target=names[trace.targets[line]], value=value)
    return texts


@lru_cache(maxsize=32)
def _statement_writer(format: Format, names: tuple[str, ...], modulus: int | None) -> LineWriter:
    def write(kind: int, target: int, operand: int) -> str:
        if kind == CONSTANT:
            return fill(format.constant, target=names[target], value=format.spell(operand))
        if kind == COPY:
            return fill(_template(format, "copy"), target=names[target], source=names[operand])
        if modulus is None and (format.values or "{modulus}" in format.increment):
            raise WorkbenchError(
                f"Sums wrap around in the {format.name} format, and this program has no modulus. "
                "Write each sum as in `x = (x + 5) mod 100`."
            )
        return fill(_template(format, "increment"), target=names[target], delta=operand, modulus=modulus)

    return line_writer(write)


def _template(format: Format, key: str, table: str = "statements") -> str:
    template: str = getattr(format, key)
    if not template:
        raise WorkbenchError(
            f"This problem needs `{table}.{key}`, which the {format.name} format lacks. "
            "Add that key to its file, or choose another format."
        )
    return template


def counted_lines(problem: Problem, format: Format) -> int:
    """The lines that a filler share is measured against: statements, instruction and cue."""
    return len(problem.trace) + 1 + bool(format.cue)


def with_filler(statements: Sequence[str], problem: Problem, format: Format) -> tuple[Sequence[str], Sequence[int]]:
    """The program with its filler mixed in, and the position of each filler line.

    The draws depend on the problem id alone, so tiers, formats and levels share their filler.
    """
    share, level = problem.family.filler, problem.family.filler_level
    if not share or not level:
        return statements, ()
    template = _template(format, level, "filler")
    count = max(1, round(counted_lines(problem, format) * share / (1 - share)))
    # NumPy promises a stable stream only for its legacy generator, so draw from Python's.
    noise = Random(derive_seed(problem.problem_id, "filler")).randbytes(12 * count)
    draws = np.frombuffer(noise, dtype="<u4").reshape(count, 3).astype(np.int64)
    gaps = draws[:, 0] % (len(statements) + 1)
    order = np.argsort(gaps, kind="stable")
    positions = gaps[order] + np.arange(count)

    if level == "hard":
        names = format.names(problem.variables, problem.trace.has_scratch)
        write = cache(lambda target, value: fill(template, target=names[target], value=format.spell(value)))
        targets, values = draws[order, 1] % len(names), draws[order, 2] % (problem.values or 100)
        filler = list(map(write, targets.tolist(), values.tolist()))
    else:
        filler = [template.replace("{number}", str(number)) for number in range(1, count + 1)]

    lines = np.empty(len(statements) + count, dtype=object)
    is_filler = np.zeros(len(lines), dtype=bool)
    is_filler[positions] = True
    lines[is_filler] = np.array(filler, dtype=object)
    lines[~is_filler] = np.array(statements, dtype=object)
    return lines.tolist(), positions.tolist()
