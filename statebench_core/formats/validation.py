"""Check a format file's keys, so that a mistake is named at once and not found in the results."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any
from unicodedata import category, normalize

from statebench_core.errors import WorkbenchError, unknown
from statebench_core.formats.format import PLACEHOLDER, Format
from statebench_core.formats.parsing import parse_prompt, parse_state
from statebench_core.formats.prompt import render
from statebench_core.problems.family import FILLER_LEVELS, Family
from statebench_core.problems.problem import Problem
from statebench_core.problems.spec import MAX_VARIABLES
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Trace

MAX_TEXT = 2_000
MAX_WORD = 60
MAX_WORDS = 1_000
_NAMES_CHECKED = 26
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")

# The placeholders that each template must have, and those that it may have.
_PLACEHOLDERS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "order": (("values",), ()),
    "statements.constant": (("target", "value"), ()),
    "statements.copy": (("target", "source"), ()),
    "statements.increment": (("target", "delta"), ("modulus",)),
    "statements.arrival": (("target", "value"), ()),
    "answer.assertion": (("target", "value"), ()),
    "filler.easy": ((), ("number",)),
    "filler.medium": ((), ("number",)),
    "filler.hard": (("target", "value"), ()),
}
_TEXT_KEYS = ("name", "description", "instruction", "separator", "scratch", "answer.cue", *_PLACEHOLDERS)
_LIST_KEYS = ("variables", "growth.more_variables", "values")
_REQUIRED = {
    "name": '"my-format"',
    "instruction": '"Follow the steps in order."',
    "variables": '["x", "y", "z"]',
    "scratch": '"spare"',
    "statements.constant": '"Set {target} to {value}."',
    "answer.assertion": '"{target} is {value}."',
}


def build_format(document: dict[str, Any]) -> Format:
    entries = _flatten(document)
    fields: dict[str, Any] = {}
    for key, value in entries.items():
        if key not in _TEXT_KEYS and key not in _LIST_KEYS:
            raise unknown("key", key, [*_TEXT_KEYS, *_LIST_KEYS], " (keys with no dot go above the first table)")
        fields[key.rpartition(".")[2]] = _words(key, value) if key in _LIST_KEYS else _text(key, value)
    for key, example in _REQUIRED.items():
        table, _, leaf = key.rpartition(".")
        if not fields.get(leaf):
            place = f" under [{table}]" if table else ""
            raise WorkbenchError(f"`{key}` is missing. Add {leaf} = {example}{place}.")
    format = Format(**fields)
    _check_together(format)
    _check_round_trip(format, _NAMES_CHECKED)
    return format


def file_entries(format: Format) -> dict[str, dict[str, object]]:
    """What `build_format` would make this format from, by table. Keys that go above the first table are under ""."""
    if count := format.grown_from:
        format = replace(
            format, variables=format.variables[:count], more_variables=format.variables[count:], grown_from=0
        )
    tables: dict[str, dict[str, object]] = {"": {}}
    for key in (*_TEXT_KEYS, *_LIST_KEYS):
        table, _, leaf = key.rpartition(".")
        if value := getattr(format, leaf):
            tables.setdefault(table, {})[leaf] = value
    return tables


def check_growth(format: Format) -> None:
    """Apart from the other checks because it is slow, and the built-in formats are known to pass."""
    if format.grown is not format:
        _words("growth.more_variables", [format.scratch, *format.grown.variables])
        _check_together(format.grown)
        _check_round_trip(format.grown, MAX_VARIABLES)


def _flatten(document: dict[str, Any]) -> dict[str, Any]:
    entries = {}
    for key, value in document.items():
        table = value if isinstance(value, dict) else {"": value}
        for leaf, entry in table.items():
            path = f"{key}.{leaf}".rstrip(".").lower()
            if path in entries:
                raise WorkbenchError(f"`{path}` is given twice. Keep one.")
            entries[path] = entry
    return entries


def _text(key: str, value: object) -> str:
    if not isinstance(value, str) or len(value) > MAX_TEXT:
        raise WorkbenchError(f"`{key}` must be text in quotes, of at most {MAX_TEXT:,} characters.")
    if key == "separator":
        if value not in (" ", "\n"):
            raise WorkbenchError('`separator` must be " " or "\\n".')
        return value
    # macOS stores an accent apart from its letter.
    text = normalize("NFC", value.strip()) if key == "name" else value.strip()
    _check_printable(key, text)
    if "\n" in text and not key.startswith(("instruction", "description", "statements.", "filler.")):
        raise WorkbenchError(f"`{key}` has a line break. Keep it on one line.")
    if "\n\n" in text and key in _PLACEHOLDERS:
        raise WorkbenchError(f"`{key}` has an empty line, which would end the program. Remove it.")
    required, optional = _PLACEHOLDERS.get(key, ((), ()))
    found = re.findall(r"\{(\w[^{}\s]*)\}", text) if key in _PLACEHOLDERS else []
    for name in found:
        if name not in required + optional:
            allowed = ", ".join(f"{{{name}}}" for name in required + optional)
            raise WorkbenchError(f"`{key}` has the unknown placeholder {{{name}}}. It may use {allowed}.")
    for name in required:
        if text and name not in found:
            raise WorkbenchError(f"`{key}` lacks {{{name}}}. Add it to the template.")
    if key in ("order", "answer.assertion") and found.count(required[-1]) > 1:
        raise WorkbenchError(f"`{key}` has {{{required[-1]}}} more than once. Keep one.")
    if found and "" in PLACEHOLDER.split(text)[2:-2:2]:
        raise WorkbenchError(f"`{key}` has two placeholders that touch. Put a space or a sign between them.")
    return text


def _check_printable(key: str, text: str) -> None:
    if found := _UNPRINTABLE.search(text):
        raise WorkbenchError(f"`{key}` has the unprintable character {found[0]!r}. Remove it.")


def _words(key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not 2 <= len(value) <= MAX_WORDS:
        raise WorkbenchError(f'`{key}` must be a list of 2 to {MAX_WORDS:,} entries, such as ["x", "y"].')
    words = tuple(str(word).strip() if type(word) in (str, int) else "" for word in value)
    for given, word in zip(value, words, strict=True):
        _check_printable(key, word)
        if not 0 < len(word) <= MAX_WORD or re.search(r"[\n,;=]", word):
            raise WorkbenchError(
                f"`{key}` has the entry {given!r:.70}. Use 1 to {MAX_WORD} characters, "
                "with no comma, semicolon, equals sign or line break."
            )
    # Replies are read in any letter case, so entries must differ in more than that.
    word, count = Counter(word.casefold() for word in words).most_common(1)[0]
    if count > 1:
        raise WorkbenchError(f"`{key}` has {word!r} more than once. Make every entry different.")
    return words


def _check_together(format: Format) -> None:
    without_marks = "".join(each for each in format.name if not category(each).startswith("M"))
    if not re.fullmatch(r"\w[\w .-]{0,39}", without_marks):
        raise WorkbenchError("`name` must be up to 40 letters, digits, spaces, dots or hyphens.")
    _words("scratch", [format.scratch, *format.variables][:MAX_WORDS])
    names = {name.casefold() for name in (*format.variables, format.scratch)}
    if shared := [word for word in format.values if word.casefold() in names]:
        raise WorkbenchError(f"`values` has {shared[0]!r}, which also names a variable. Rename one of them.")
    if not format.values and (numbers := sorted(name for name in names if re.fullmatch("-?[0-9]+", name))):
        raise WorkbenchError(
            f"`variables` or `scratch` has {numbers[0]!r}, which is also a value. Add a word, as in 'box {numbers[0]}'."
        )
    if format.order and not format.values:
        raise WorkbenchError("`order` is for formats with `values`. Remove it, or list the values.")
    if format.increment and format.values and not format.order:
        raise WorkbenchError(
            "`order` is missing, so nobody could follow an increment. "
            'Add order = "The values form a cycle: {values}." above the first table.'
        )
    if format.increment and not format.values and "{modulus}" not in format.increment:
        raise WorkbenchError("`statements.increment` lacks {modulus}. Add it, to say where sums wrap around.")


def _check_round_trip(format: Format, most_variables: int) -> None:
    """Templates that can be mistaken for one another would make baselines and diagnoses wrong."""
    variables, values = min(len(format.variables), most_variables), len(format.values) or 2
    registers = range(variables + 1)
    # Every name and every value takes a turn.
    opening = [(CONSTANT, turn % len(registers), turn % values) for turn in range(max(len(registers), values))]
    cases = [("statements.constant", opening, None)]
    cases += [("statements.copy", opening + [(COPY, registers[source - 1], source) for source in registers], None)]
    cases += [("statements.increment", [*opening, (INCREMENT, 0, 1), (INCREMENT, variables, 0)], None)]
    if format.grown_from:
        cases += [("statements.arrival", opening, None)]
    for key, lines, level in [*cases, *((f"filler.{level}", opening, level) for level in FILLER_LEVELS)]:
        if not getattr(format, key.partition(".")[2]):
            continue
        trace = Trace.from_lines(lines, variables, values, newcomers=(0,) if key == "statements.arrival" else ())
        family = Family(filler=0.1 if level else 0, filler_level=level)
        problem = Problem("check", "general", trace, trace.final_state, (), values, family)
        prompt = render(problem, format)
        try:
            same = list(parse_prompt(prompt.prefix, format).lines()) == lines
            same &= parse_state(prompt.completion, format, prompt.names) == problem.answer
        except WorkbenchError:
            same = False
        if not same:
            raise WorkbenchError(f"`{key}` can be mistaken for another template. Give it wording of its own.")
