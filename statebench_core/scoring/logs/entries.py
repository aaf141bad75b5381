"""Cut a log into entries: each statement that the model restates, with the values that it gives after it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from statebench_core.formats.format import PLACEHOLDER, Format
from statebench_core.formats.parsing import any_of
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Line
from statebench_core.scoring.read_state import name_aliases, stated_values
from statebench_core.scoring.reply_text import undecorated

UNKNOWN_WORD = -1
"""Stands for a value that the format does not have."""

_NUMBER = r"-?[0-9]{1,12}"
_ARROW = re.compile(r" [→⇒⟶] ")
_NUMBERING = re.compile(r"[-+•|# ]{0,6}(?P<number>(?:(?:step|line) ?[0-9]{1,7} ?[.):]?|[0-9]{1,7}[.):]) )?", re.I)
_LEADS_TO_VALUES = re.compile(r" ?(?:->|=>|[(#:|—–]|- |//)")
_BARE_RESULT = re.compile(r"[^=:>]{0,40}(?:->|=>|=|:) ?")
_CLOSING = re.compile(r"\b(?:answer|final)\b", re.I)
# A model may restate any format's statement as code.
_AS_CODE = ((COPY, "{target} = {source}"), (COPY, "{target} <- {source}"), (CONSTANT, "{target} = {value}"))
# A line of prose is no entry, and looking for names all through it would be slow.
_LONGEST_LINE = 20_000


@dataclass
class Entry:
    statement: Line
    values: dict[int, int]
    text: str


class _Grammar:
    def __init__(self, format: Format, names: tuple[str, ...]) -> None:
        self._format, self._names, self._registers = format, names, name_aliases(names)
        self._words = {undecorated(word).casefold(): value for value, word in enumerate(format.values)}
        own = [
            (INCREMENT, format.increment),
            (COPY, format.copy),
            (CONSTANT, format.arrival),
            (CONSTANT, format.constant),
        ]
        # What follows a template's last placeholder, such as a tool's result, is often left out of a log.
        trimmed = [(kind, template[: _last_placeholder(template)]) for kind, template in own if template]
        self._statements = [(kind, self._pattern(template)) for kind, template in (*trimmed, *_AS_CODE)]
        self._tall = [self._pattern(template) for _, template in own if "\n" in template]
        self._filler = [self._pattern(template) for template in (format.medium, format.hard) if template]
        self._assignment = self._pattern("{target} = {value}")

    def _pattern(self, template: str) -> re.Pattern[str]:
        name = any_of(self._registers)
        shapes = {"target": name, "source": name, "value": any_of(self._words) if self._words else _NUMBER}
        pieces = re.split("<([a-z]+)>", undecorated(PLACEHOLDER.sub(r"<\1>", template)))
        pattern = ""
        for position, piece in enumerate(pieces):
            if position % 2 == 0:
                pattern += r"\s?".join(map(re.escape, re.split(r"\s", piece)))
            elif f"<{piece}>" in pattern:
                pattern += f"(?P={piece})"
            else:
                pattern += rf"(?<!\w)(?P<{piece}>{shapes.get(piece, _NUMBER)})(?!\w)"
        return re.compile(pattern, re.IGNORECASE)

    def lines(self, reply: str) -> Iterator[str]:
        """Without filler, with each statement on one line, and with a table's cells named by its header."""
        text = undecorated(_ARROW.sub(" -> ", reply))
        for filler in self._filler:
            text = filler.sub("\0", text)
        for tall in self._tall:
            text = tall.sub(lambda match: match[0].replace("\n", " "), text)
        header: list[str] = []
        for line in text.split("\n"):
            cells = [cell.strip() for cell in line.split("|")]
            if len(cells) > 2 and sum(cell.casefold() in self._registers for cell in cells) > 1:
                header = [f"{cell} = " if cell.casefold() in self._registers else "" for cell in cells]
            elif len(cells) == len(header):
                yield " | ".join(name + cell for name, cell in zip(header, cells, strict=True) if cell)
            elif "\0" not in line:
                yield line[:_LONGEST_LINE]

    def statement_in(self, line: str) -> tuple[Line, re.Match[str]] | None:
        """The earliest, and of those the longest."""
        found = [(kind, match) for kind, pattern in self._statements if (match := pattern.search(line))]
        if not found:
            return None
        kind, match = min(found, key=lambda each: (each[1].start(), -each[1].end()))
        if kind == COPY:
            operand = self._registers.get(match["source"].casefold(), -1)
        else:
            operand = self._value(match["value"]) if kind == CONSTANT else int(match["delta"])
        return (kind, self._registers.get(match["target"].casefold(), -1), operand), match

    def reads_as_a_value(self, match: re.Match[str]) -> bool:
        return bool(self._assignment.fullmatch(match[0]))

    def values_in(self, text: str, after: Line | None = None) -> dict[int, int]:
        """`after` a statement, a value with no name is that of its target."""
        pairs = stated_values(text, self._format, self._names)
        if after and not pairs and (bare := _BARE_RESULT.match(text)):
            pairs = stated_values(
                f"{undecorated(self._names[after[1]])} = {text[bare.end() :]}", self._format, self._names
            )
        return {register: self._value(value) for register, value in pairs if value != "?"}

    def _value(self, text: str) -> int:
        if self._words:
            return self._words.get(undecorated(text).casefold(), UNKNOWN_WORD)
        return int(text) if re.fullmatch(_NUMBER, text) else UNKNOWN_WORD


def _last_placeholder(template: str) -> int:
    return max(match.end() for match in PLACEHOLDER.finditer(template))


_grammar = lru_cache(maxsize=32)(_Grammar)


def entries_of(reply: str, format: Format, names: tuple[str, ...], program: list[Line]) -> list[Entry]:
    """The program is used only to tell whether a bare `a = 5` restates a statement or gives a value."""
    grammar, neighbours = _grammar(format, names), set(pairwise(program))
    entries: list[Entry] = []
    is_open = has_lines_below = False
    for line in grammar.lines(reply):
        found = grammar.statement_in(line)
        if found:
            statement, match = found
            values = grammar.values_in(rest := line[match.end() :], statement)
            if grammar.reads_as_a_value(match):
                numbering = _NUMBERING.fullmatch(line, 0, match.start())
                follows = (entries[-1].statement, statement) in neighbours if entries else statement == program[0]
                is_led = bool(values and _LEADS_TO_VALUES.match(rest))
                is_alone = not values and not rest.strip(" ;.")
                if is_led or (numbering and is_alone and (numbering["number"] or (follows and not has_lines_below))):
                    values = {statement[1]: statement[2]} | values
                else:
                    found = None
        if found:
            entries.append(Entry(statement, values, line))
            is_open, has_lines_below = True, False
        elif _CLOSING.search(line):
            is_open = False
        elif is_open and (values := grammar.values_in(line)):
            entries[-1].values |= values
            entries[-1].text += f"; {line}"
            has_lines_below = True
    return entries
