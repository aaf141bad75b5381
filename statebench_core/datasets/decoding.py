"""One dataset row as a problem or a prompt, and whether its answer is right."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from statebench_core.datasets.ai2_formats import ai2_format, own_format
from statebench_core.datasets.schema import OPERATIONS, Row, example_id, instance_id
from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.format import Format
from statebench_core.formats.parsing import parse_prompt, parse_state
from statebench_core.formats.prompt import LETTERS, Prompt
from statebench_core.problems.problem import Problem, draw_options
from statebench_core.problems.spec import MAX_FILLER, MAX_VALUES, MAX_VARIABLES
from statebench_core.problems.tiers import derive_tier, parse_tier
from statebench_core.problems.trace import COPY, State, Trace

_KINDS = {op: (kind, operand) for kind, (op, operand) in enumerate(OPERATIONS)}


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


def is_canonical(row: Row) -> bool:
    if "operations" not in row and "prefix" not in row:
        raise WorkbenchError("It has neither `operations` nor `prefix`, so it is no StateBench row. Check the file.")
    return row.get("operations") is not None


def lacks_deltas(row: Row) -> bool:
    """Ai2's Parquet writer drops `delta`."""
    return any(line["op"] == "increment" and line.get("delta") is None for line in row["operations"])


def _whole(number: object) -> int:
    # A table with gaps in a column of integers holds floats instead.
    if isinstance(number, int | float) and number == int(number) and abs(number) < 2**31:
        return int(number)
    raise ValueError(number)


def canonical_trace(row: Row) -> Trace:
    variables, values = _whole(row["num_variables"]), _whole(row["num_values"])
    check_range("`num_variables`", variables, 1, MAX_VARIABLES)
    check_range("`num_values`", values, 2, MAX_VALUES)
    if row.get("temporary_variable") not in (None, variables):
        raise WorkbenchError(f"`temporary_variable` should be {variables}, the index after the ordinary ones.")
    lines = [
        (_KINDS[line["op"]][0], _whole(line["target"]), _whole(line[_KINDS[line["op"]][1]]))
        for line in row["operations"]
    ]
    trace = Trace.from_lines(lines, variables, values, has_scratch=row.get("temporary_variable") is not None)
    registers = [*trace.targets.tolist(), *trace.operands[trace.kinds == COPY].tolist()]
    if not lines or not 0 <= min(registers) <= max(registers) < trace.registers:
        raise WorkbenchError("`operations` is empty, or uses a variable beyond `num_variables`. Mend the row.")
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
        raise ValueError(filler)
    level = str(row["filler_distraction"]) if row.get("filler_distraction") else None
    strict = row["example_id"] == example_id(problem_id, tier, strict=True)
    values = _whole(row["num_values"]) if row.get("num_values") else trace.modulus
    return Problem(problem_id, tier, trace, answer, options, values, filler, level, strict)


def canonical_problem(row: Row) -> Problem:
    """Canonical rows have no options, so they get ours."""
    trace = canonical_trace(row)
    problem = _problem(row, trace, tuple(map(_whole, row["final_state"])), ())
    if not trace.has_scratch or trace.variables < 2 or trace.targets[-1] == trace.variables or problem.strict:
        return problem
    return replace(problem, options=draw_options(problem.problem_id, problem.tier, trace, problem.values or 0))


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
    if row.get("choices"):
        index = _whole(row["correct_choice_index"])
        stated["the marked choice"] = problem.options[index] if 0 <= index < len(problem.options) else ()
    for what, state in stated.items():
        if state != true:
            return f"{what} is {list(state)}, but the program ends in {list(true)}"
    return "the right answer is among the choices more than once" if problem.options.count(true) > 1 else ""
