"""A program as people type it. It is matched against patterns, and never executed."""

import re
from contextlib import suppress
from dataclasses import replace

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.parsing import parse_prompt, scan, split_prompt
from statebench_core.formats.prompt import Prompt, render
from statebench_core.hashing import digest
from statebench_core.problems.problem import AD_HOC_PREFIX, Problem
from statebench_core.problems.spec import MAX_VARIABLES
from statebench_core.problems.tiers import classify
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Trace
from statebench_core.textfiles import unify_line_ends

MAX_PROGRAM_CHARACTERS = 200_000

_NAME = r"[^\W\d]\w{0,29}"
_NUMBER = r"[-+]? ?[0-9]{1,9}"
_MODULO = r"(?: ?\(?(?:%|mod) ?(?P<modulus>[0-9]{1,9})\)?)?"
_COMMENT = re.compile(r"#.*|//.*|(?:^|\s)--\s.*")
_ARROWS = re.compile(r":=|<-|←|⟵")
_DECLARATION = re.compile(r"^(?:let|var|int|const|set|[0-9]{1,6}[.):]) (?=[^\W\d])", re.IGNORECASE)
_SWAP = re.compile(rf"swap[ (] ?({_NAME})(?: ?, ?| and | )({_NAME}) ?\)?", re.IGNORECASE)
_STEP = re.compile(rf"(?P<name>{_NAME}) ?(?:(?P<sign>[-+])= ?(?P<delta>{_NUMBER})|(?P<unit>\+\+|--))")
_SUMS = (
    re.compile(rf"(?P<open>\()? ?(?P<name>{_NAME}) ?(?P<sign>[-+]) ?(?P<delta>{_NUMBER}) ?(?(open)\)){_MODULO}", re.I),
    re.compile(rf"(?P<open>\()? ?(?P<delta>{_NUMBER}) ?(?P<sign>\+) ?(?P<name>{_NAME}) ?(?(open)\)){_MODULO}", re.I),
)
_SHAPES = "Write `x = 5`, `x = y`, `x += 5`, `x = (x + 5) % 10` or `x, y = y, x`."
_SPARE = ""  # Stands for the register that a swap goes through, until it has a name.


class _Reader:
    def __init__(self) -> None:
        self.lines: list[tuple[int, str, int | str]] = []
        self.names: dict[str, str] = {}
        self.moduli: set[int | None] = set()

    def read(self, statement: str) -> None:
        statement = _DECLARATION.sub("", _DECLARATION.sub("", _ARROWS.sub("=", statement)))
        if swap := _SWAP.fullmatch(statement):
            return self._assign([swap[1], swap[2]], [swap[2], swap[1]])
        if step := _STEP.fullmatch(statement):
            return self._add(step["name"], step["sign"] or step["unit"][0], step["delta"] or "1", None)
        left, equals, right = (part.strip() for part in statement.partition("="))
        for pattern in _SUMS:
            if total := pattern.fullmatch(right):
                if total["name"] != left:
                    raise WorkbenchError(f"a sum may only add to the variable itself, as in `{left[:30]} += 5`.")
                if "%" in right and not total["open"]:
                    raise WorkbenchError("without brackets `%` applies to one number only. Write `x = (x + 5) % 10`.")
                return self._add(left, total["sign"], total["delta"], total["modulus"] and int(total["modulus"]))
        targets, sources = ([part.strip() for part in side.strip("()[] ").split(",")] for side in (left, right))
        shaped = all(re.fullmatch(_NAME, name) for name in targets)
        if not (equals and shaped and all(re.fullmatch(f"{_NAME}|{_NUMBER}", source) for source in sources)):
            raise WorkbenchError(f"cannot read {statement[:50]!r}. {_SHAPES} Numbers are whole, of up to nine digits.")
        if not len(set(targets)) == len(targets) == len(sources):
            raise WorkbenchError("the left side needs one different name for each value on the right.")
        return self._assign(targets, sources)

    def _known(self, name: str) -> str:
        if self.names.get(name.casefold()) != name:
            raise WorkbenchError(f"{name} has no value yet. Assign it first, as in `{name} = 0`.")
        return name

    def _add(self, name: str, sign: str, delta: str, modulus: int | None) -> None:
        self.moduli.add(modulus)
        if len(self.moduli) > 1 or modulus == 0:
            raise WorkbenchError("all sums must wrap around at one positive modulus, or none of them. Make them agree.")
        amount = int(delta.replace(" ", "")) * (-1 if sign == "-" else 1)
        self.lines.append((INCREMENT, self._known(name), amount % modulus if modulus else amount))

    def _assign(self, targets: list[str], sources: list[str]) -> None:
        """All at once, as Python does: nothing is overwritten while another target still needs it."""
        pending: dict[str, int | str] = {
            target: int(source.replace(" ", "")) if re.fullmatch(_NUMBER, source) else self._known(source)
            for target, source in zip(targets, sources, strict=True)
        }
        for target in targets:
            if self.names.setdefault(target.casefold(), target) != target:
                raise WorkbenchError(f"{target} differs from another name only in letter case. Rename one.")
            if len(self.names) > MAX_VARIABLES + 1:
                raise WorkbenchError(f"this is more than {MAX_VARIABLES} variables and a spare. Use fewer.")
        while pending:
            needed = {source for target, source in pending.items() if source != target}
            target = next((name for name in pending if name not in needed), next(iter(pending)))
            if target in needed:
                self.lines.append((COPY, _SPARE, target))
                pending = {name: _SPARE if source == target else source for name, source in pending.items()}
            source = pending.pop(target)
            self.lines.append((CONSTANT if isinstance(source, int) else COPY, target, source))

    def finish(self) -> tuple[Trace, Format]:
        names = list(self.names.values())
        if any(target == _SPARE for _, target, _ in self.lines):
            scratch = next(name for name in (f"TMP{n or ''}" for n in range(30)) if name.casefold() not in self.names)
        else:
            scratch = next((name for name in names if name.casefold() in ("tmp", "temp") and len(names) > 1), "")
        ordinary = tuple(name for name in names if name != scratch)
        index = {name: register for register, name in enumerate((*ordinary, scratch))} | {_SPARE: len(ordinary)}
        lines = [
            (kind, index[target], index[rest] if isinstance(rest, str) else rest) for kind, target, rest in self.lines
        ]
        modulus = next(iter(self.moduli), None)
        python = load_format("python")
        increment = python.increment if modulus else "{target} += {delta}"
        format = replace(python, name="as-typed", variables=ordinary, scratch=scratch, increment=increment)
        return Trace.from_lines(lines, len(ordinary), modulus, has_scratch=bool(scratch)), format


def _read_free_form(text: str) -> tuple[Trace, Format]:
    reader = _Reader()
    for number, line in enumerate(text.split("\n"), 1):
        for statement in filter(None, (" ".join(part.split()) for part in _COMMENT.sub("", line).split(";"))):
            try:
                reader.read(statement.replace("−", "-"))
            except WorkbenchError as error:
                raise WorkbenchError(f"Line {number}: {error}") from None
    if not reader.lines:
        raise WorkbenchError(f"The program has no statements. {_SHAPES}")
    return reader.finish()


def _read_formatted(text: str, format: Format) -> tuple[Trace, Format]:
    opening, program, _ = split_prompt(text, format)
    assigned: set[str] = set()
    for line, start in scan(program, format, first_line=opening.count("\n") + 1):
        if (
            read := line.fields.get("source" if line.key == "copy" else "target" if line.key == "increment" else "")
        ) and read not in assigned:
            number = text.count("\n", 0, len(opening) + start) + 1
            raise WorkbenchError(f"Line {number}: {read} has no value yet. Give it one first.")
        if not line.is_filler:
            assigned.add(line.fields["target"])
    # A pasted program need not use the first names of the format, or all of them.
    used = tuple(name for name in format.variables if name in assigned)
    format = format if used == format.variables[: len(used)] else replace(format, variables=used)
    trace = parse_prompt(text, format)
    if format.values and not trace.modulus and INCREMENT in trace.kinds:
        trace = replace(trace, modulus=len(format.values))
    return trace, format


def _written_in(text: str) -> Format | None:
    """The built-in format that the text opens in. Bare code needs none: it is read as people write it."""
    for format in map(load_format, BUILTIN_FORMATS):
        opening, program, _ = split_prompt(text, format)
        if opening and format.name != "python":
            return format
        if format.name not in ("python", "integer-code"):
            with suppress(WorkbenchError, StopIteration):
                next(line for line, _ in scan(program, format) if not line.is_filler)
                return format
    return None


def parse_program(text: str) -> Prompt:
    if len(text) > MAX_PROGRAM_CHARACTERS:
        raise WorkbenchError(f"The program is over the limit of {MAX_PROGRAM_CHARACTERS:,} characters. Shorten it.")
    text = "\n".join(line.strip() for line in unify_line_ends(text).split("\n")).rstrip()
    format = _written_in(text.lstrip())
    trace, format = _read_formatted(text, format) if format else _read_free_form(text)
    problem_id = AD_HOC_PREFIX + digest(*trace.lines(), trace.modulus)
    return render(Problem(problem_id, classify(trace)[0], trace, trace.final_state, values=trace.modulus), format)


def render_elsewhere(problem: Problem, format: Format) -> Prompt:
    """Words have a place in the cycle only from 0 up to the modulus."""
    if (
        format.values
        and problem.values
        and not 0 <= problem.trace.written.min() <= problem.trace.written.max() < problem.values
    ):
        raise WorkbenchError(f"The {format.name} format needs every value to be from 0 to {problem.values - 1}.")
    return render(problem, format)
