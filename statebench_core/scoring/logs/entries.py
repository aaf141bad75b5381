"""Cut a log into entries: each statement that the model restates, with the values that it gives after it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from statebench_core.formats.format import PLACEHOLDER, Format
from statebench_core.formats.parsing import any_of
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Line
from statebench_core.scoring.logs.entry import Entry
from statebench_core.scoring.logs.first_values import opening_of, with_first_values
from statebench_core.scoring.logs.values import NUMBER, ValueReader, Values
from statebench_core.scoring.read_state import name_aliases
from statebench_core.scoring.reply_text import undecorated

_ARROW = re.compile(r" (?:[→⇒⟶]|\$?\\(?:[Rr]ightarrow|to|implies)\$?) ")
_NUMBERING = re.compile(r"[-+•|# ]{0,6}(?P<number>(?:(?:step|line) ?[0-9]{1,7} ?[.):]?|[0-9]{1,7}[.):]) )?", re.I)
_LEADS_TO_VALUES = re.compile(r" ?(?:->|=>|[(#:|—–]|- |//)")
_BETWEEN_STATEMENTS = re.compile(r"[ ;,.]{1,3}(?:(?:and|then) ){0,2}", re.I)
_CLOSING = re.compile(r"\b(?:answer|final)\b", re.I)
_FIRST_VALUES = re.compile(r"\b(?:initial(?:ly|i[sz]\w{1,5})?|start(?:ing)?|begin(?:ning)?)\b", re.I)
# A model may restate any format's statement as code.
_AS_CODE = (
    (COPY, "{target} = {source}"),
    (COPY, "{target} <- {source}"),
    (CONSTANT, "{target} = {value}"),
    (INCREMENT, "{target} += {delta}"),
    (INCREMENT, "{target} = {target} + {delta}"),
    (INCREMENT, "{target} <- {target} + {delta}"),
)
# A line of prose is no entry, and looking for names all through it would be slow.
_LONGEST_LINE = 20_000


class _Grammar:
    def __init__(self, format: Format, names: tuple[str, ...]) -> None:
        self._registers, self.reader = name_aliases(names), ValueReader(format, names)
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
        shapes = {"target": name, "source": name, "value": any_of(self.reader.words) if self.reader.words else NUMBER}
        pieces = re.split("<([a-z]+)>", undecorated(PLACEHOLDER.sub(r"<\1>", template)))
        pattern = ""
        for position, piece in enumerate(pieces):
            if position % 2 == 0:
                pattern += r"\s?".join(map(re.escape, re.split(r"\s", piece)))
            elif f"<{piece}>" in pattern:
                pattern += f"(?P={piece})"
            else:
                pattern += rf"(?<!\w)(?P<{piece}>{shapes.get(piece, NUMBER)})(?!\w)"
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
        elif kind == CONSTANT:
            operand = self.reader.words.get(match["value"].casefold(), -1) if self.reader.words else int(match["value"])
        else:
            operand = int(match["delta"])
        return (kind, self._registers.get(match["target"].casefold(), -1), operand), match

    def reads_as_a_value(self, match: re.Match[str]) -> bool:
        return bool(self._assignment.fullmatch(match[0]))


def _last_placeholder(template: str) -> int:
    return max(match.end() for match in PLACEHOLDER.finditer(template))


_grammar = lru_cache(maxsize=32)(_Grammar)


class _Cutter:
    """Takes a log line by line. The program only tells a restated statement from a value that looks like one."""

    def __init__(self, grammar: _Grammar, program: list[Line]) -> None:
        self._grammar, self._reader, self._program = grammar, grammar.reader, program
        self._neighbours, self._opening = set(pairwise(program)), opening_of(program)
        self._earlier_passes: list[Entry] = []
        self._entries: list[Entry] = []
        # The values that are given before the first entry.
        self._listed: Values = {}
        self._is_open = False

    def entries(self) -> list[Entry]:
        return self._earlier_passes + with_first_values(self._entries, self._listed, self._program)

    def take(self, line: str) -> None:
        names_the_start = _FIRST_VALUES.search(line)
        if names_the_start and len(self._entries) >= len(self._program):
            # The program was copied out, and the log begins here.
            self._earlier_passes, self._entries, self._listed = self.entries(), [], {}
        if entries := self._entries_in(line):
            self._entries += entries
            self._is_open = True
        elif _CLOSING.search(line) and (self._entries or not names_the_start):
            self._is_open = False
        elif not self._entries:
            self._listed |= self._reader.values_in(line)
        elif self._is_open:
            self._add_below(self._entries[-1], line)

    def _add_below(self, entry: Entry, line: str) -> None:
        if not (values := self._reader.values_in(line)):
            # Working that goes on without names may lead to another value than the one that was read so far.
            result = self._reader.unnamed_result(line)
            if result is None or entry.values.get(entry.target) in (None, result):
                return
            values = {entry.target: None}
        entry.values |= values
        entry.text += f"; {line}"
        entry.has_lines_below = True

    def _entries_in(self, line: str) -> list[Entry]:
        """Several where statements stand side by side, as those of a swap may. The values go with the last."""
        if not (found := self._grammar.statement_in(line)):
            return []
        statement, match = found
        rest = line[match.end() :]
        if self._is_a_result(statement, line):
            return []
        if self._grammar.reads_as_a_value(match):
            values = self._reader.values_in(rest, statement[1])
            if not self._is_restated(statement, line[: match.start()], rest, values):
                return []
            return [Entry(statement, {statement[1]: statement[2], **values}, line)]
        entries = []
        while following := self._statement_beside(statement, rest):
            entries.append(Entry(statement, self._own_value(statement), line))
            statement, rest = following
        values = self._reader.values_in(rest, statement[1])
        return [*entries, Entry(statement, self._own_value(statement) | values if entries else values, line)]

    def _own_value(self, statement: Line) -> Values:
        """First values that stand side by side are a list of values, as much as a list of statements."""
        return {statement[1]: statement[2]} if statement in self._opening else {}

    def _is_a_result(self, statement: Line, line: str) -> bool:
        """Whether the line works out the statement above it, as `a = b = 7` or `a <- 7` does under `a <- b`."""
        if not self._is_open or not self._entries:
            return False
        above = self._entries[-1]
        if statement[1] != above.target or above.values.get(above.target) is not None:
            return False
        is_the_next = statement != above.statement and (above.statement, statement) in self._neighbours
        is_numbered = bool((numbering := _NUMBERING.match(line)) and numbering["number"])
        return not is_the_next and not is_numbered and self._reader.values_in(line).get(above.target) is not None

    def _is_restated(self, statement: Line, before: str, rest: str, values: Values) -> bool:
        """Whether `a = 5`, with this text around it, restates a statement. Otherwise it gives a value."""
        if values and _LEADS_TO_VALUES.match(rest):
            return True
        if rest.strip(" ;.") or not (numbering := _NUMBERING.fullmatch(before)):
            return False
        if numbering["number"]:
            return True
        if self._entries:
            above = self._entries[-1]
            # In a list of the state, a variable has the value that it had. A new one is the next statement.
            may_be_listed = above.has_lines_below and self._latest_value(statement[1]) == statement[2]
            return (above.statement, statement) in self._neighbours and not may_be_listed
        if self._listed and statement[1] not in self._listed:
            return False
        return statement == self._program[0] or (bool(self._listed) and statement in self._program)

    def _latest_value(self, register: int) -> int | None:
        given = (entry.values[register] for entry in reversed(self._entries) if register in entry.values)
        return next(given, self._listed.get(register))

    def _statement_beside(self, statement: Line, rest: str) -> tuple[Line, str] | None:
        """The program's next statement if `rest` begins with it, and the text after that."""
        gap = _BETWEEN_STATEMENTS.match(rest)
        if not gap or not (found := self._grammar.statement_in(rest[gap.end() :])):
            return None
        following, match = found
        if match.start() or following == statement or (statement, following) not in self._neighbours:
            return None
        return None if self._grammar.reads_as_a_value(match) else (following, match.string[match.end() :])


def entries_of(reply: str, format: Format, names: tuple[str, ...], program: list[Line]) -> list[Entry]:
    grammar = _grammar(format, names)
    cutter = _Cutter(grammar, program)
    for line in grammar.lines(reply):
        cutter.take(line)
    return cutter.entries()
