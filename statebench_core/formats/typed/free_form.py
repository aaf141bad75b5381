"""Assignments as people write them. They are matched against patterns, and never executed."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import load_format
from statebench_core.problems.spec import MAX_VARIABLES
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Trace

_NAME = r"[^\W\d]\w{0,29}"
_NUMBER = r"[-+]? ?[0-9]{1,9}"
_MODULO = r"(?: ?\(?(?:%|mod) ?(?P<modulus>[0-9]{1,9})\)?)?"
_ARROWS = re.compile(r":=|<-|←|⟵")
_DECLARATION = re.compile(r"^(?:let|var|int|const|set|[0-9]{1,6}[.):]) (?=[^\W\d])", re.IGNORECASE)
_SWAP = re.compile(rf"swap[ (] ?({_NAME})(?: ?, ?| and | )({_NAME}) ?\)?", re.IGNORECASE)
_STEP = re.compile(rf"(?P<name>{_NAME}) ?(?:(?P<sign>[-+])= ?(?P<delta>{_NUMBER})|(?P<unit>\+\+|--)){_MODULO}")
_SUMS = (
    re.compile(rf"(?P<open>\()? ?(?P<name>{_NAME}) ?(?P<sign>[-+]) ?(?P<delta>{_NUMBER}) ?(?(open)\)){_MODULO}", re.I),
    re.compile(rf"(?P<open>\()? ?(?P<delta>{_NUMBER}) ?(?P<sign>\+) ?(?P<name>{_NAME}) ?(?(open)\)){_MODULO}", re.I),
)
_CHAIN = re.compile(rf"(?:{_NAME} ?= ?)+(?:{_NAME}|{_NUMBER})")
_SHAPES = "Write `x = 5`, `x = y`, `x += 5`, `x = (x + 5) % 10` or `x, y = y, x`."
AS_TYPED = "as-typed"
_SCRATCH_NAMES = ("tmp", "temp")
_SPARE = ""  # Stands for the register that a swap goes through, until it has a name.
_PLAIN_SUMS = {"python": "{target} += {delta}", "integer-code": "{target} <- {target} + {delta};"}
# RULER's variable tracking writes `VAR B = VAR A`, and may run several such statements together.
_VAR_AS_SOURCE = re.compile(r"(?<==) ?VAR (?=[^\W\d])", re.IGNORECASE)
_STATEMENT_END = re.compile(rf";|(?<=\w)\.? (?=VAR {_NAME} ?=)")


def with_plain_sums(format: Format) -> Format:
    """A built-in format of code, with sums that do not wrap around. Any other format comes back as it is."""
    if format.name in _PLAIN_SUMS and format == load_format(format.name):
        return replace(format, increment=_PLAIN_SUMS[format.name])
    return format


def _notation(arrow: str, sums_wrap: bool) -> Format:
    """The built-in format of code that is closest to what was typed, with the writer's own sign of assignment."""
    format = load_format("integer-code" if arrow else "python")
    format = format if sums_wrap else with_plain_sums(format)
    statements: dict[str, Any] = {
        key: getattr(format, key).replace("<-", arrow) for key in ("constant", "copy", "increment")
    }
    return replace(format, **statements)


class _Reader:
    def __init__(self) -> None:
        self.lines: list[tuple[int, str, int | str]] = []
        self.names: dict[str, str] = {}
        self.moduli: set[int | None] = set()
        self.arrow = ""
        """The first sign of assignment, other than `=`, that the program uses."""

    def read(self, statement: str) -> None:
        if arrow := _ARROWS.search(statement):
            self.arrow = self.arrow or arrow[0]
        statement = _DECLARATION.sub("", _DECLARATION.sub("", _ARROWS.sub("=", statement)))
        statement = _VAR_AS_SOURCE.sub(" ", statement)
        if swap := _SWAP.fullmatch(statement):
            return self._assign([swap[1], swap[2]], [swap[2], swap[1]])
        if (step := _STEP.fullmatch(statement)) and "%" not in statement:
            return self._add(step["name"], step["sign"] or step["unit"][0], step["delta"] or "1", step["modulus"])
        if statement.count("=") > 1 and _CHAIN.fullmatch(statement):
            *targets, source = (part.strip() for part in statement.split("="))
            return self._assign(targets, [source] * len(targets))
        left, equals, right = (part.strip() for part in statement.partition("="))
        for pattern in _SUMS:
            if total := pattern.fullmatch(right):
                if total["name"] != left:
                    raise WorkbenchError(f"a sum may only add to the variable itself, as in `{total['name']} += 5`.")
                if "%" in right and not total["open"]:
                    raise WorkbenchError("without brackets `%` applies to one number only. Write `x = (x + 5) % 10`.")
                return self._add(left, total["sign"], total["delta"], total["modulus"])
        targets, sources = ([part.strip() for part in side.strip("()[] ").split(",")] for side in (left, right))
        shaped = all(re.fullmatch(_NAME, name) for name in targets)
        if not (equals and shaped and all(re.fullmatch(f"{_NAME}|{_NUMBER}", source) for source in sources)):
            hint = " If its end is a comment, start that with `#`." if re.search("//|--|/[*]", statement) else ""
            raise WorkbenchError(
                f"cannot read {statement[:50]!r}. {_SHAPES} Numbers are whole, of up to nine digits.{hint}"
            )
        if not len(set(targets)) == len(targets) == len(sources):
            raise WorkbenchError("the left side needs one different name for each value on the right.")
        return self._assign(targets, sources)

    def _known(self, name: str) -> str:
        if self.names.get(name.casefold()) != name:
            raise WorkbenchError(f"{name} has no value yet. Assign it first, as in `{name} = 0`.")
        return name

    def _add(self, name: str, sign: str, delta: str, stated_modulus: str | None) -> None:
        modulus = int(stated_modulus) if stated_modulus else None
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
            if len(self.names) - any(name in self.names for name in _SCRATCH_NAMES) > MAX_VARIABLES:
                raise WorkbenchError(f"this is more than {MAX_VARIABLES} variables besides TMP. Use fewer.")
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
            scratch = next((name for name in names if name.casefold() in _SCRATCH_NAMES and len(names) > 1), "")
        ordinary = tuple(name for name in names if name != scratch)
        if all(len(name) == 1 for name in ordinary):
            # Letters have an order of their own, whichever is assigned first.
            ordinary = tuple(sorted(ordinary, key=str.casefold))
        index = {name: register for register, name in enumerate((*ordinary, scratch))} | {_SPARE: len(ordinary)}
        lines = [
            (kind, index[target], index[rest] if isinstance(rest, str) else rest) for kind, target, rest in self.lines
        ]
        modulus = next(iter(self.moduli), None)
        format = replace(_notation(self.arrow, bool(modulus)), name=AS_TYPED, variables=ordinary, scratch=scratch)
        return Trace.from_lines(lines, len(ordinary), modulus, has_scratch=bool(scratch)), format


def read_free_form(lines: Iterable[str]) -> tuple[Trace, Format]:
    """`lines` have single spaces and no comments. The format shows the program in its own names and notation."""
    reader = _Reader()
    for number, line in enumerate(lines, 1):
        for statement in filter(None, map(str.strip, _STATEMENT_END.split(line))):
            try:
                reader.read(statement.replace("−", "-"))
            except WorkbenchError as error:
                raise WorkbenchError(f"Line {number}: {error}") from None
    if not reader.lines:
        raise WorkbenchError(f"The program has no statements. {_SHAPES}")
    return reader.finish()
