"""Read a prompt back into a trace, with the templates that wrote it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import PLACEHOLDER, Format
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Line, State, Trace

_NUMBER = r"-?[0-9]{1,12}"
_SPACE = re.compile(r"\s*")
_STATEMENT_KINDS = {"constant": CONSTANT, "copy": COPY, "increment": INCREMENT, "arrival": CONSTANT}


@dataclass(frozen=True)
class Statement:
    """A recognised piece of a program. `key` names its template; `fields` holds its placeholders' text."""

    key: str
    fields: dict[str, str]

    @property
    def is_filler(self) -> bool:
        return self.key not in _STATEMENT_KINDS

    @property
    def is_constant(self) -> bool:
        return _STATEMENT_KINDS.get(self.key) == CONSTANT


def any_of(words: Iterable[str]) -> str:
    """A pattern for one of `words`, longest first so that `cube 12` is not read as `cube 1`."""
    return "(?:" + "|".join(map(re.escape, sorted(filter(None, words), key=len, reverse=True))) + ")"


def _template_pattern(template: str, format: Format, prefix: str) -> str:
    name = any_of([*format.variables, format.scratch])
    shapes = {"target": name, "source": name, "value": any_of(format.values) if format.values else _NUMBER}
    pattern = ""
    for position, piece in enumerate(PLACEHOLDER.split(template)):
        if position % 2 == 0:
            pattern += re.escape(piece)
        elif f"(?P<{prefix}_{piece}>" in pattern:
            pattern += f"(?P={prefix}_{piece})"
        else:
            pattern += f"(?P<{prefix}_{piece}>{shapes.get(piece, _NUMBER)})"
    return pattern


@lru_cache(maxsize=64)
def _grammar(format: Format, keys: tuple[str, ...]) -> re.Pattern[str]:
    # One template can begin another (`a = b` and `a = a + 1`), so the longer is tried first.
    templates = {key: getattr(format, key) for key in keys if getattr(format, key)}
    ordered = sorted(templates, key=lambda key: len(PLACEHOLDER.sub("_", templates[key])), reverse=True)
    choices = "|".join(f"(?P<{key}>{_template_pattern(templates[key], format, key)})" for key in ordered)
    return re.compile(rf"(?:{choices})(?:\s+|\Z)")


def _statement(match: re.Match[str]) -> Statement:
    key = str(match.lastgroup)
    groups = match.groupdict().items()
    return Statement(key, {name.partition("_")[2]: text for name, text in groups if name.startswith(f"{key}_")})


def scan(program: str, format: Format, first_line: int = 1) -> Iterator[tuple[Statement, int]]:
    """Each statement and filler line of a bare program, with where it starts. Equal text yields one object."""
    match_at = _grammar(format, (*_STATEMENT_KINDS, "easy", "medium", "hard")).match
    seen: dict[str, Statement] = {}
    position = len(program) - len(program.lstrip())
    while position < len(program):
        if match := match_at(program, position):
            yield seen.get(match[0]) or seen.setdefault(match[0], _statement(match)), position
            position = match.end()
            continue
        line_end = program.find("\n", position)
        rest = program[position:] if line_end < 0 else program[position:line_end]
        if not (format.foreign and (position == 0 or program[position - 1] == "\n")):
            raise WorkbenchError(
                f"Line {program.count(chr(10), 0, position) + first_line} is not a statement of the "
                f"{format.name} format: {rest[:60]!r}. Check its names and values, and word it as in "
                f"{format.constant!r}."
            )
        yield Statement("unknown", {"text": rest}), position
        gap = _SPACE.match(program, position + len(rest))
        position = gap.end() if gap else len(program)


def opens_with_statement(text: str, format: Format) -> bool:
    return bool(_grammar(format, tuple(_STATEMENT_KINDS)).match(text))


def split_prompt(prefix: str, format: Format) -> tuple[str, str, str]:
    """The text before the program, the program, and the text after it. Together they are `prefix`."""
    start = len(prefix) - len(prefix.lstrip())
    start = start + len(format.instruction) + 2 if prefix.startswith(f"{format.instruction}\n\n", start) else 0
    opening, _, closing = format.order.partition("{values}")
    is_stated = format.order and prefix.startswith(opening + format.values[0], start)
    if is_stated and (gap := prefix.find("\n\n", start)) >= 0 and prefix.endswith(closing, start, gap):
        start = gap + 2
    has_cue = format.cue and prefix.endswith(f"\n\n{format.cue}", start)
    stop = len(prefix) - len(format.cue) - 2 if has_cue else len(prefix)
    return prefix[:start], prefix[start:stop], prefix[stop:]


def parse_prompt(prefix: str, format: Format) -> Trace:
    """The inverse of rendering. The modulus is None unless the prompt states one."""
    opening, program, _ = split_prompt(prefix, format)
    stated_order = opening.lstrip().removeprefix(format.instruction).strip()
    modulus = stated_order.count(", ") - format.order.count(", ") + 1 if stated_order else None

    statements = [statement for statement, _ in scan(program, format)]
    distinct = {id(statement): statement for statement in statements if not statement.is_filler}
    used = {statement.fields["target"] for statement in distinct.values()}
    variables = max((index + 1 for index, name in enumerate(format.variables) if name in used), default=0)
    if not variables:
        raise WorkbenchError(f"Found no statement of the {format.name} format. Check that it is the right one.")
    registers = {name: index for index, name in enumerate(format.variables[:variables])}
    registers[format.scratch] = variables

    lines: dict[int, Line] = {}
    for key, statement in distinct.items():
        fields = statement.fields
        if statement.is_constant:
            operand = read_value(fields["value"], format)
        elif statement.key == "copy":
            operand = registers.get(fields["source"], -1)
        else:
            operand = int(fields["delta"])
            stated = int(fields.get("modulus", modulus or 0))
            if "modulus" in fields and (stated < 1 or stated != (modulus or stated)):
                raise WorkbenchError("The program's sums must share one positive modulus. Make them all the same.")
            modulus = stated or None
        lines[key] = (_STATEMENT_KINDS[statement.key], registers[fields["target"]], operand)
    ordered = filter(None, map(lines.get, map(id, statements)))
    return Trace.from_lines(ordered, variables, modulus, has_scratch=format.scratch in used)


def read_value(text: str, format: Format) -> int:
    return format.values.index(text) if format.values else int(text)


def _read_assertions(text: str, format: Format) -> dict[str, int]:
    """Empty unless `text` is nothing but assertions."""
    match_at = _grammar(format, ("assertion",)).match
    values, position = {}, 0
    while position < len(text) and (match := match_at(text, position)):
        values[match["assertion_target"]] = read_value(match["assertion_value"], format)
        position = match.end()
    return values if position == len(text) else {}


def is_state(text: str, format: Format) -> bool:
    return bool(_read_assertions(text, format))


def parse_state(text: str, format: Format, names: Sequence[str]) -> State:
    """The inverse of `Format.assertions`."""
    values = _read_assertions(text.strip(), format)
    if values.keys() != set(names):
        raise WorkbenchError(
            f"{text[:60]!r} does not state each of {', '.join(names)} in the {format.name} format. "
            f"Write each as in {format.assertion!r}."
        )
    return tuple(values[name] for name in names)
