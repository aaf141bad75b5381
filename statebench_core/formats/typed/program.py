"""A program that somebody typed or pasted, in a built-in format or in free form."""

import re
from dataclasses import replace
from unicodedata import normalize

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import CHOICE_QUESTION, GENERATE_QUESTION, OPEN_QUESTION
from statebench_core.formats.format import Format, fill
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.parsing import is_state, opens_with_statement, parse_prompt, scan
from statebench_core.formats.prompt import Prompt, render
from statebench_core.formats.typed.comments import without_comments
from statebench_core.formats.typed.free_form import AS_TYPED, read_free_form, with_plain_sums
from statebench_core.hashing import digest
from statebench_core.problems.problem import Problem
from statebench_core.problems.tiers import classify
from statebench_core.problems.trace import INCREMENT, Trace
from statebench_core.textfiles import unify_line_ends

MAX_PROGRAM_CHARACTERS = 200_000

# Composed a letter at a time, since `normalize` takes quadratic time over a long run of accents.
_ACCENTED = re.compile(r"\w[\u0300-\u036f]{1,3}")
_OPTION_LETTER = re.compile(r"^[A-E]\. ")
# Free form reads these two as well, with any names.
_CODE_FORMATS = ("integer-code", "python")


def parse_program(text: str) -> Prompt:
    if not isinstance(text, str):
        raise WorkbenchError("Give the program as text. For a file, pass `path.read_text()`.")
    return edited_program(text, None)


def edited_program(text: str, earlier: Format | None) -> Prompt:
    """`earlier` is the format that the text was in before it was edited, which need not be a built-in one."""
    if len(text) > MAX_PROGRAM_CHARACTERS:
        raise WorkbenchError(f"The program is over the limit of {MAX_PROGRAM_CHARACTERS:,} characters. Shorten it.")
    text = _ACCENTED.sub(lambda letter: normalize("NFC", letter[0]), unify_line_ends(text)).replace("’", "'")
    # Whatever is dropped leaves an empty line, so that errors count lines as the writer does.
    is_own = bool(earlier and earlier.name != AS_TYPED and not _is_worded_as_built_in(earlier))
    if earlier and is_own:
        text = text.replace(earlier.instruction, "\n" * earlier.instruction.count("\n"), 1)
    lines = without_comments(text)
    format = _written_in(lines, [earlier] if earlier and is_own else [])
    endings = [format] if format else list(map(load_format, _CODE_FORMATS))
    while lines and any(_follows_program(lines[-1], ending) for ending in endings):
        lines.pop()
    trace, format = _read(lines, format)
    return render(typed_problem(trace), format)


def typed_problem(trace: Trace) -> Problem:
    problem_id = f"own-{digest(*trace.lines(), trace.modulus)}"
    return Problem(problem_id, classify(trace)[0], trace, trace.final_state, values=trace.modulus, is_typed=True)


def _is_worded_as_built_in(format: Format) -> bool:
    return format.name in BUILTIN_FORMATS and format.constant == load_format(format.name).constant


def _read(lines: list[str], format: Format | None) -> tuple[Trace, Format]:
    if not format:
        return read_free_form(lines)
    try:
        return _read_formatted(lines, format)
    except WorkbenchError:
        if format.name not in _CODE_FORMATS:
            raise
        return read_free_form("" if line == format.instruction else line for line in lines)


def _written_in(lines: list[str], own: list[Format]) -> Format | None:
    """The user's own format, or else the built-in one, whose instruction or statements are among the lines."""
    for format in [*own, *map(load_format, BUILTIN_FORMATS)]:
        height = format.constant.count("\n") + 1
        distinct = list(
            filter(None, dict.fromkeys("\n".join(lines[start : start + height]) for start in range(len(lines))))
        )
        if format.instruction in lines or (
            format.name not in _CODE_FORMATS and any(opens_with_statement(line, format) for line in distinct)
        ):
            return format
    return None


def _follows_program(line: str, format: Format) -> bool:
    """A cue, an answer, an option or a question, as at the end of a prompt that was copied whole."""
    return (
        line in ("", format.cue, GENERATE_QUESTION, OPEN_QUESTION, CHOICE_QUESTION)
        or line.startswith("ANSWER:")
        or is_state(_OPTION_LETTER.sub("", line), format.grown)
    )


def _read_formatted(lines: list[str], format: Format) -> tuple[Trace, Format]:
    lines = ["" if line == format.instruction else line for line in lines]
    cycle = None
    first = next((index for index, line in enumerate(lines) if line), None)
    if first is not None and format.order and lines[first].startswith(format.order.partition("{values}")[0]):
        cycle = lines[first].count(", ") - format.order.count(", ") + 1
        if lines[first] != fill(format.order, values=", ".join(format.values[:cycle])):
            raise WorkbenchError(
                f"Line {first + 1}: the {format.name} format's cycle runs {', '.join(format.values[:3])} and so on. "
                "It can be cut short, but not reordered."
            )
        lines[first] = ""

    program = "\n".join(lines)
    assigned = _assigned_names(program, format.grown)
    if not assigned.isdisjoint(format.more_variables):
        format = format.grown
    # A pasted program need not use the first names of the format, or all of them.
    used = tuple(name for name in format.variables if name in assigned)
    if not used:
        raise WorkbenchError(f"The program gives no variable a value. Add a line such as {format.constant!r}.")
    format = format if used == format.variables[: len(used)] else replace(format, variables=used)
    trace = parse_prompt(program, format)
    if format.values and trace.uses(INCREMENT):
        trace = replace(trace, modulus=cycle or len(format.values))
    return trace, format


def _assigned_names(program: str, format: Format) -> set[str]:
    """Also finds the faults that `parse_prompt` would report with no line number."""
    assigned: set[str] = set()
    moduli: set[int] = set()
    for statement, start in scan(program, format):
        if statement.is_filler:
            continue
        fields, fault = statement.fields, ""
        if "modulus" in fields:
            moduli.add(int(fields["modulus"]))
        if not statement.is_constant and (read := fields.get("source", fields["target"])) not in assigned:
            fault = f"{read} has no value yet. Give it one first."
        elif len(moduli) > 1 or min(moduli, default=1) < 1:
            fault = "all sums must wrap around at one positive modulus. Make them agree."
        if fault:
            raise WorkbenchError(f"Line {program.count(chr(10), 0, start) + 1}: {fault}")
        assigned.add(fields["target"])
    return assigned


def render_elsewhere(problem: Problem, format: Format) -> Prompt:
    """A typed program in another format. Words have a place in the cycle only from 0 up to the modulus."""
    if problem.trace.modulus is None and problem.trace.uses(INCREMENT):
        format = with_plain_sums(format)
    written = problem.trace.written
    if format.values and problem.values and not 0 <= written.min() <= written.max() < problem.values:
        raise WorkbenchError(
            f"The {format.name} format needs every value to be from 0 to {problem.values - 1}. "
            "Change the program, or choose a format whose values are numbers."
        )
    return render(problem, format)
