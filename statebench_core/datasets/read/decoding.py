"""One dataset row as a problem or a prompt, and whether its answer is right."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from statebench_core.datasets.ai2.formats import ai2_format, own_format
from statebench_core.datasets.schema import CANONICAL_TYPES, OPERATIONS, RENDERED_TYPES, Row, family_in_id, instance_id
from statebench_core.errors import WorkbenchError, check_range, unknown
from statebench_core.formats.asking.modes import LETTERS
from statebench_core.formats.format import Format
from statebench_core.formats.parsing import parse_prompt, parse_state
from statebench_core.formats.prompt import Prompt
from statebench_core.problems.family import FILLER_LEVELS, MAX_FILLER
from statebench_core.problems.problem import Problem, draw_options
from statebench_core.problems.spec import MAX_VALUES, MAX_VARIABLES
from statebench_core.problems.tiers import derive_tier, parse_tier
from statebench_core.problems.trace import COPY, State, Trace

_KINDS = {op: (kind, operand) for kind, (op, operand) in enumerate(OPERATIONS)}
_IDS = ("example_id", "source_example_id", "complexity")
_CANONICAL_NEEDS = (*_IDS, "num_variables", "num_values", "operations", "final_state")
_RENDERED_NEEDS = (*_IDS, "formatter", "prefix", "completion")
_COLUMNS_READ = (
    *_CANONICAL_NEEDS,
    *_RENDERED_NEEDS,
    *("num_extra_assignments", "temporary_variable", "filler_proportion", "filler_distraction"),
    *("surface_variables", "surface_values", "choices", "correct_choice_index"),
)
# A table with gaps in a column of integers holds floats instead.
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "string": ((str,), "text"),
    "int64": ((int, float), "a whole number"),
    "float64": ((int, float), "a number"),
}


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Name the row in whatever goes wrong with it."""
    try:
        yield
    except WorkbenchError as error:
        raise WorkbenchError(f"{where}: {error}") from None
    except KeyError as error:
        raise WorkbenchError(f"{where} lacks {error}. Use StateBench rows with all their columns.") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError):
        raise WorkbenchError(f"{where} has a column of the wrong type. Compare it with a row that loads.") from None


def check_columns(row: Row) -> None:
    """Name a column that is missing or of the wrong type, before it can be misread."""
    if row.get("operations") is None and row.get("prefix") is None:
        raise WorkbenchError("It has neither `operations` nor `prefix`, so it is no StateBench row. Check the file.")
    for name in _CANONICAL_NEEDS if is_canonical(row) else _RENDERED_NEEDS:
        if row.get(name) in (None, ""):
            raise WorkbenchError(f"`{name}` is missing. Use StateBench rows with all their columns.")
    types: Row = CANONICAL_TYPES if is_canonical(row) else RENDERED_TYPES
    for name in _COLUMNS_READ:
        if name in types and row.get(name) is not None and not _is_of(types[name], row[name]):
            expected = "a list, as in the other rows" if isinstance(types[name], list) else _TYPES[types[name]][1]
            given = f"the text {row[name]!r:.40}" if isinstance(row[name], str) else f"{row[name]!r:.40}"
            raise WorkbenchError(f"`{name}` should be {expected}, not {given}. Mend the row.")


def _is_of(kind: Any, value: object) -> bool:
    if isinstance(kind, list):
        item_types = (dict,) if isinstance(kind[0], dict) else _TYPES[kind[0]][0]
        return isinstance(value, list) and set(map(type, value)).issubset(item_types)
    return type(value) in _TYPES[kind][0]


def is_canonical(row: Row) -> bool:
    return row.get("operations") is not None


def lacks_deltas(row: Row) -> bool:
    """Ai2's Parquet writer drops `delta`."""
    return any(line["op"] == "increment" and line.get("delta") is None for line in row["operations"])


def _whole(number: object) -> int:
    if isinstance(number, int | float) and abs(number) < 2**31 and number == int(number):
        return int(number)
    raise WorkbenchError(f"It has {number!r:.40} in place of a whole number. Mend the row.")


def canonical_trace(row: Row) -> Trace:
    variables, values = _whole(row["num_variables"]), _whole(row["num_values"])
    check_range("`num_variables`", variables, 1, MAX_VARIABLES)
    check_range("`num_values`", values, 2, MAX_VALUES)
    if row.get("temporary_variable") not in (None, variables):
        raise WorkbenchError(f"`temporary_variable` should be {variables}, the index after the ordinary ones.")
    lines = []
    for line in row["operations"]:
        if line["op"] not in _KINDS:
            raise unknown("operation", line["op"], _KINDS)
        kind, operand = _KINDS[line["op"]]
        lines.append((kind, _whole(line["target"]), _whole(line[operand])))
    trace = Trace.from_lines(lines, variables, values, has_scratch=row.get("temporary_variable") is not None)
    registers = [*trace.targets.tolist(), *trace.operands[trace.kinds == COPY].tolist()]
    if not lines or not 0 <= min(registers) <= max(registers) < trace.registers:
        raise WorkbenchError("`operations` is empty, or uses a variable beyond `num_variables`. Mend the row.")
    numbers = trace.operands[trace.kinds != COPY]
    if ((numbers < 0) | (numbers >= values)).any():
        raise WorkbenchError(f"`operations` has a value or delta outside 0 to {values - 1}. Mend the row.")
    return trace


def with_deltas(solvable: Row, general: Row) -> Row:
    """A solvable row made whole from the general row of its source."""
    trace = derive_tier(canonical_trace(general), "solvable")
    if instance_id("solvable", trace, trace.modulus or 0, trace.final_state) != solvable["instance_id"]:
        raise WorkbenchError("Its deltas are missing, and those of its general row do not match. Use the JSONL rows.")
    lines = (
        {"op": OPERATIONS[kind][0], "target": target, OPERATIONS[kind][1]: rest} for kind, target, rest in trace.lines()
    )
    return solvable | {"operations": list(lines)}


def _problem(row: Row, trace: Trace, answer: State, options: tuple[State, ...]) -> Problem:
    tier, problem_id = parse_tier(row["complexity"]), str(row["source_example_id"])
    filler = float(row.get("filler_proportion") or 0)
    if not 0 <= filler <= MAX_FILLER:
        raise WorkbenchError(f"`filler_proportion` should be from 0 to {MAX_FILLER}, not {filler}. Mend the row.")
    level = (row.get("filler_distraction") or "").strip().lower() or None
    if level not in (None, *FILLER_LEVELS):
        raise unknown("filler level", level, FILLER_LEVELS)
    family = replace(family_in_id(row["example_id"], problem_id, tier, trace), filler=filler, filler_level=level)
    if family.newcomers:
        trace = trace.with_newcomers(family.newcomers)
    values = _whole(row["num_values"]) if row.get("num_values") else trace.modulus
    if values is not None:
        check_range("The number of values", values, 2, MAX_VALUES)
    return Problem(problem_id, tier, trace, answer, options, values, family)


def canonical_problem(row: Row) -> Problem:
    """Canonical rows have no options, so they get ours."""
    trace = canonical_trace(row)
    problem = _problem(row, trace, tuple(map(_whole, row["final_state"])), ())
    if problem.family.sealed or problem.family.simple or problem.family.newcomers:
        return replace(problem, options=_options_made_again(problem))
    if not trace.has_scratch or trace.variables < 2 or trace.targets[-1] == trace.variables:
        return problem
    options = draw_options(problem.problem_id, problem.tier, trace, problem.values or 0, problem.family.strict)
    return replace(problem, options=options)


def _options_made_again(problem: Problem) -> tuple[State, ...]:
    """These options come from the generator and not from the program. A row that was edited gets none."""
    again = problem.made_again()
    return again.options if np.array_equal(again.trace.packed, problem.trace.packed) else ()


def rendered_prompt(row: Row, known_formats: Mapping[str, Format]) -> Prompt:
    """The text and the options stay exactly as they are in the row."""
    format = own_format(row, known_formats) or ai2_format(row)
    trace = parse_prompt(row["prefix"], format)
    names = format.names(trace.variables, trace.has_scratch)
    choices = tuple(row.get("choices") or ())
    if len(choices) > len(LETTERS):
        raise WorkbenchError(f"It has more than {len(LETTERS)} choices. Keep fewer.")
    options = tuple(parse_state(choice, format, names) for choice in choices)
    problem = _problem(row, trace, parse_state(row["completion"], format, names), options)
    return Prompt(problem, format, row["prefix"], row["completion"], choices)


def fault(row: Row, problem: Problem) -> str:
    """What running the program shows to be wrong with the row; empty if nothing."""
    true = problem.trace.final_state
    stated = {"the answer": problem.answer, "final_state": tuple(row.get("final_state") or true)}
    if row.get("choices") and not is_canonical(row):
        index = _whole(row["correct_choice_index"])
        stated["the marked choice"] = problem.options[index] if 0 <= index < len(problem.options) else ()
    for what, state in stated.items():
        if state != true:
            return f"{what} is {list(state)}, but the program ends in {list(true)}"
    return "the right answer is among the choices more than once" if problem.options.count(true) > 1 else ""
