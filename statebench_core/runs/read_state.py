"""Find the state that a reply commits to. The right one is not known here.

A reply is read as blocks of `name = value` pairs. The block after the last answer marker counts, unless the
model goes on to correct it. With no marker, the last block counts.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from statebench_core.formats.format import Format
from statebench_core.formats.parsing import any_of
from statebench_core.runs.reply_text import undecorated

Reading = tuple[str | None, ...]

_MARKER = re.compile(
    r"\b(?P<answer>answer)(?: is)? ?(?P<colon>:)?(?(colon)|(?=[\n=]|(?<=is )))|\bfinal(?: [a-z]{1,12}){1,2} ?[:\n]",
    re.IGNORECASE,
)
_CORRECTION = re.compile(r"\b(?:wait|actually|correction|corrected|sorry|mistake|oops|instead|revised?)\b", re.I)
_VERBS = (
    r"(?:is|holds|has|contains|shows|displays|equals|ends|should be|will be|becomes|remains|stays)"
    r"(?: (?:now|up|still|finally|equal|set|painted|in|at|to|as|with|the|value|number|magic|colou?r|of)){0,5}:?"
)
_SIGNS = r"(?:\?=|:=|==|=>|<-|->|[=:|]|[-–—] |, value:)"
_NUMERAL = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,3}(?![0-9])|-?[0-9]{1,20})(?:\.0{1,3}(?![0-9]))?"
# Working such as `7 + 5 =` may come before a value, but a value may not trail off into more of it.
_WORKING = r"(?:\(?[0-9]{1,20} ?[-+%] ?[0-9() +%mod-]{1,40}= ?){0,3}"
_UNFINISHED = r"(?!\w|\.[0-9]| ?[+%/] ?[0-9]| - ?[0-9]+ ?[)=%m]| or [0-9])"
_MAX_GAP = 80


@dataclass(frozen=True)
class _Pair:
    register: int
    value: str
    start: int
    end: int


class _Reader:
    def __init__(self, format: Format, names: tuple[str, ...]) -> None:
        self._count = len(names)
        self._registers = _aliases(names)
        self._spellings = {undecorated(value).casefold(): value for value in format.values}
        name = any_of(self._registers)
        word = rf"{any_of(self._spellings)}(?!\w| or )|" if format.values else ""
        known = rf"(?:{word}{_WORKING}{_NUMERAL}{_UNFINISHED})"
        between = undecorated(format.assertion.partition("{target}")[2].partition("{value}")[0])
        link = f"(?:{_SIGNS}|{_VERBS}" + (f"|{re.escape(between)})" if between else ")")
        # After a plain sign any word is an answer, if a wrong one. After a verb it is more likely prose.
        other = rf"(?:\?=|==|=) ?(?P<other>\?|[^\W\d]\w{{0,30}}(?= ?(?:[;,.\n]|$)))"
        self._pair = re.compile(
            rf"(?<![\w.+-])(?P<name>{name})(?!\w)(?:'s [a-z ]{{1,20}}?)?[)\]]? ?(?:\([^()\n]{{1,20}}\) ?)?"
            rf"(?:{link} ?(?:in )?(?:the )?[<(\[]?(?P<value>{known})|{other})",
            re.IGNORECASE,
        )
        self._value = re.compile(rf"(?:the )?({known})", re.IGNORECASE)
        self._tuple = re.compile(
            rf"[(\[]?(?P<names>{name}(?:, ?{name}){{1,{self._count}}})[)\]]? ?= ?[(\[]?(?P<values>[^()\[\]=\n;]{{1,2000}})",
            re.IGNORECASE,
        )

    def read(self, text: str) -> Reading | None:
        text = self._tuple.sub(self._unzip, self._flatten_tables(text))
        markers = list(_MARKER.finditer(text))
        # "ANSWER:" outranks looser markers such as "final values:", wherever they stand.
        markers.sort(key=lambda marker: bool(marker["answer"]))
        starts = sorted(marker.start() for marker in markers)
        next_start = dict(zip(starts, [*starts[1:], len(text)], strict=False))
        for marker in reversed(markers):
            section = text[marker.end() : next_start[marker.start()]]
            if "<value>" in section.lstrip().partition("\n")[0]:
                continue
            if self._pair.search(section):
                return self._in_order(self._after_marker(text[marker.end() :]))
            if marker["colon"]:
                return self._unnamed(section)
        return self._in_order(self._unmarked(text))

    def _in_order(self, state: dict[int, str]) -> Reading | None:
        return tuple(map(state.get, range(self._count))) if state else None

    def _pairs(self, text: str) -> list[_Pair]:
        return [
            _Pair(register, self._spelling(match["value"] or match["other"]), *match.span())
            for match in self._pair.finditer(text)
            if (register := self._register(match["name"])) is not None
        ]

    def _register(self, name: str) -> int | None:
        return self._registers.get(name.strip().casefold())

    def _spelling(self, value: str) -> str:
        value = value.rpartition("=")[2].strip()
        if value.casefold() not in self._spellings and re.fullmatch(_NUMERAL, value):
            value = str(int(value.replace(",", "").partition(".")[0]))
        return self._spellings.get(value.casefold(), value)

    def _after_marker(self, text: str) -> dict[int, str]:
        state: dict[int, str] = {}
        end, open_block = 0, True
        for pair in self._pairs(text):
            gap = text[end : pair.start]
            if state and _CORRECTION.search(gap):
                open_block, taken = True, set()
            elif not state:
                taken = set()
            elif pair.register in taken or len(gap) > _MAX_GAP:
                open_block = False
            if open_block:
                state[pair.register] = pair.value
                taken.add(pair.register)
            end = pair.end
        return state

    def _unmarked(self, text: str) -> dict[int, str]:
        blocks: list[dict[int, str]] = []
        pairs = self._pairs(text)
        for pair, later in zip(reversed(pairs), [None, *reversed(pairs)], strict=False):
            if later is None or pair.register in blocks[-1] or later.start - pair.end > _MAX_GAP:
                blocks.append({})
            blocks[-1][pair.register] = pair.value
        if blocks and len(blocks[0]) == self._count:
            return blocks[0]
        # A closing remark may repeat part of the answer. If it disagrees, the model was still working.
        if len(blocks) > 1 and len(blocks[1]) == self._count and blocks[0].items() <= blocks[1].items():
            return blocks[1]
        return blocks[0] if len(blocks) == 1 and len(text) - pairs[-1].end < 10 else {}

    def _unnamed(self, section: str) -> Reading | None:
        """Bare values, one per register, are taken in the order that the prompt asked for."""
        line = section.strip().partition("\n")[0].strip("()[]. ")
        cells = re.split(r" ?[,;|] ?" if re.search("[,;|]", line) else " ", line.rstrip(";"))
        values = [match[1] for cell in cells if (match := self._value.fullmatch(cell))]
        return tuple(map(self._spelling, values)) if len(values) == len(cells) == self._count else None

    def _unzip(self, match: re.Match[str]) -> str:
        names, values = match["names"].split(","), match["values"].split(",")
        return (
            "; ".join(map("{} = {}".format, names, map(str.strip, values))) if len(names) == len(values) else match[0]
        )

    def _flatten_tables(self, text: str) -> str:
        """Rewrite table rows as pairs. With a column per variable the last row counts; with a row each, the last cell."""
        lines: list[str] = []
        header: list[str] = []
        has_row = False
        for line in text.split("\n"):
            cells = [cell.strip() for cell in line.strip(" |").split("|")]
            named = [self._register(cell) is not None for cell in cells]
            if len(cells) < 2:
                header = header if not line.strip() and not has_row else []
            elif sum(named) > 1:
                header, has_row = cells, False
                continue
            elif not line.strip("|-: "):
                continue
            elif len(cells) == len(header):
                line = "; ".join(f"{name} = {cell}" for name, cell in zip(header, cells, strict=True))
                if has_row:
                    lines.pop()
                has_row = True
            elif named[0]:
                value = next(filter(self._value.fullmatch, reversed(cells)), cells[-1])
                line = f"{cells[0]} = {value}"
            lines.append(line)
        return "\n".join(lines)


def _aliases(names: tuple[str, ...]) -> dict[str, int]:
    """Each name, and the shorter ones that models use for it: `A1` for `cell A1`, `spare` for `the spare cell`."""
    full = [undecorated(name).casefold() for name in names]
    word_counts = Counter(word for name in full for word in set(name.split()))
    aliases: dict[str, int] = {}
    for register, name in enumerate(full):
        words = name.removeprefix("the ").split()
        own_words = [word for word in words if word_counts[word] == 1 and not word.isdigit()]
        aliases |= dict.fromkeys([*own_words, " ".join(words), "".join(words)], register)
    return aliases | {name: register for register, name in enumerate(full)}


_reader = lru_cache(maxsize=64)(_Reader)


def read_state(text: str, format: Format, names: tuple[str, ...]) -> Reading | None:
    """Each register's value as the format spells it, None for one left out. `text` is undecorated."""
    return _reader(format, names).read(text)
