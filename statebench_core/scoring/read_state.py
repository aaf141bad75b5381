"""Find the state that a reply commits to. The right one is not known here.

A reply is read as blocks of `name = value` pairs. The block after the last answer marker counts, unless the
model goes on to correct it. With no marker, the closing block counts if it stands apart from the working.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from statebench_core.formats.format import Format
from statebench_core.formats.parsing import any_of
from statebench_core.scoring.reply_text import BOX, CORRECTION, FIRM_MARKER, undecorated, without_asides

Reading = tuple[str | None, ...]
_Block = dict[int, str]
_Section = tuple[re.Match[str], str]
"""A marker, and the text from there to the next."""

_MARKER = re.compile(rf"(?P<firm>{FIRM_MARKER})|(?i:\banswer(?: is\b:?| ?:)|\bfinal(?: [a-z]{{1,12}}){{1,3}} ?[:\n])")
_WORKING_BEGINS = re.compile(r"\b(?:steps?|trac(?:e|ing)|let|initial(?:ly)?|start(?:ing)?)\b", re.IGNORECASE)
_SETS_APART = re.compile(r"\n\n|:\n|\b(?:so|thus|therefore|hence|end|final|finally|result|last)\b", re.IGNORECASE)
_VERBS = (
    r"(?:is|holds|has|contains|shows|displays|equals|ends|should be|will be|becomes|remains|stays)"
    r"(?: (?:now|up|still|finally|equal|set|painted|in|at|to|as|with|the|value|number|magic|colou?r|of)){0,5}:?"
)
_SIGNS = r"(?:\?=|:=|==|=>|<-|->|[=:|]|[-–—] |,\s?value:)"
# Values are whole, so any usual mark between groups of three digits joins them. Only `5.000` is taken for 5.
_GROUPED = "|".join(
    [
        *(rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}}){{1,3}}" for mark in (",", " ", "['’]", r"\.(?!000(?![.0-9]))")),
        r"[1-9][0-9]{0,2}(?:\.[0-9]{3}){2,3}",
        r"[1-9][0-9]?(?:,[0-9]{2}){1,3},[0-9]{3}",  # Indian: 21,53,650
    ]
)
_NUMERAL = rf"-?(?:(?:{_GROUPED})(?![0-9]|\.[0-9]{{3}})|[0-9]{{1,20}})(?:\.0{{1,3}}(?![0-9]))?"
# Working such as `7 + 5 =` may come before a value, but a value may not trail off into more of it.
_WORKING = r"(?:\(?[0-9]{1,20} ?[-+%] ?[0-9() +%mod-]{1,40}= ?){0,3}"
_UNFINISHED = r"(?!\w|\.[0-9]| ?[+%/] ?[0-9]| - ?[0-9]+ ?[)=%m]| or [0-9])"
_MAX_GAP = 80


@dataclass(frozen=True)
class Pair:
    register: int
    value: str
    start: int
    end: int


class _Reader:
    def __init__(self, format: Format, names: tuple[str, ...]) -> None:
        self._count = len(names)
        self._registers = name_aliases(names)
        self._values = set(format.values)
        plain = "[^;]+" if format.values else "0|[1-9][0-9]{0,18}"
        self._as_asked = re.compile("ANSWER: " + "; ".join(f"{re.escape(name)} = ({plain})" for name in names))
        self._spellings = {undecorated(value).casefold(): value for value in format.values}
        name = any_of(self._registers)
        word = rf"{any_of(self._spellings)}(?!\w| or )|" if format.values else ""
        known = rf"(?:{word}{_WORKING}{_NUMERAL}{_UNFINISHED})"
        between = undecorated(format.assertion.partition("{target}")[2].partition("{value}")[0])
        link = f"(?:{_SIGNS}|{_VERBS}" + (f"|{re.escape(between)})" if between else ")")
        # After a plain sign any word is an answer, if a wrong one. After a verb it is more likely prose.
        other = r"(?:\?=|==|=) ?(?P<other>\?|[^\W\d]\w{0,30}(?= ?(?:[;,.\n]|$)))"
        self._pair = re.compile(
            rf"(?<![\w.+-])(?P<name>{name})(?!\w)(?:'s [a-z ]{{1,20}}?)?[)\]]? ?(?:\([^()\n]{{1,20}}\) ?)?"
            rf"(?:{link} ?(?:in )?(?:the )?[<(\[]?(?P<value>{known})|{other})",
            re.IGNORECASE,
        )
        self._value = re.compile(rf"(?:the )?({known})", re.IGNORECASE)
        self._tuple = re.compile(
            rf"[(\[]?(?<!\w)(?P<names>{name}(?:, ?{name}){{1,{self._count}}})[)\]]? ?= ?[(\[]?"
            rf"(?P<values>[^()\[\]=\n;]{{1,2000}})",
            re.IGNORECASE,
        )
        self._shared = re.compile(
            rf"(?<![\w=])(?<!= )(?P<names>{name}(?: ?= ?{name}){{1,{self._count}}}) ?= ?(?P<value>{known})",
            re.IGNORECASE,
        )

    def read(self, reply: str) -> Reading | None:
        # The line as it was asked for is taken literally, since a format's own words may look like decoration.
        line = self._as_asked.fullmatch(reply.strip().rpartition("\n")[2])
        if line and (not self._values or self._values.issuperset(line.groups())):
            return line.groups()
        text = self._flatten_tables(without_asides(undecorated(reply)))
        state = self._committed(self._shared.sub(self._share, self._tuple.sub(self._unzip, text)))
        return tuple(map(state.get, range(self._count))) if state else None

    def _committed(self, text: str) -> _Block:
        markers = list(_MARKER.finditer(text))
        ends = [*(marker.start() for marker in markers[1:]), len(text)]
        sections = [(marker, text[marker.end() : end]) for marker, end in zip(markers, ends, strict=False)]
        sections = [(marker, rest) for marker, rest in sections if "<value>" not in rest.lstrip().partition("\n")[0]]
        partial: _Block = {}
        later: _Block = {}
        for marker, section in reversed(self._without_later_talk(sections)):
            state = self._after_marker(section)
            if not marker["firm"]:
                # Words such as "final step:" also come up in explanations, so they outrank nothing unless whole.
                if not later and self._is_whole(whole := state if self._is_whole(state) else self._unmarked(section)):
                    return whole
                partial = partial or state
                continue
            # An answer may be spread over several markers, each with variables of its own.
            if later and (not state or later.keys() & state.keys() or len(section) > _MAX_GAP):
                break
            later = state | later or partial
            if not later or self._is_whole(later):
                return later
        return later or partial or self._unmarked(text)

    def _without_later_talk(self, sections: list[_Section]) -> list[_Section]:
        """Once a whole answer is stated, only a correction or another answer line can replace it."""
        kept: list[_Section] = []
        is_stated = is_as_asked = False
        for marker, section in sections:
            is_answer_line = bool(marker["firm"]) and marker[0] != BOX
            is_whole = self._is_whole(self._after_marker(section))
            is_talk = not is_answer_line and (is_as_asked or (is_stated and marker[0] == BOX and not is_whole))
            if not is_talk:
                kept.append((marker, section))
                is_stated = is_whole and bool(marker["firm"])
                is_as_asked = is_stated and is_answer_line and not section.lstrip(" ").startswith("\n")
            if CORRECTION.search(section):
                if is_talk:
                    kept[-1] = (kept[-1][0], f"{kept[-1][1]}\n{section}")
                is_stated = is_as_asked = False
        return kept

    def _is_whole(self, state: _Block) -> bool:
        return len(state) == self._count

    def pairs(self, text: str) -> list[Pair]:
        return [
            Pair(register, self._spelling(match["value"] or match["other"]), *match.span())
            for match in self._pair.finditer(text)
            if (register := self._register(match["name"])) is not None
        ]

    def _register(self, name: str) -> int | None:
        return self._registers.get(name.strip().casefold())

    def _spelling(self, value: str) -> str:
        value = value.rpartition("=")[2].strip()
        if value.casefold() not in self._spellings and re.fullmatch(_NUMERAL, value):
            whole = value if value.count(".") > 1 else re.sub(r"\.0+$", "", value)
            value = str(int(re.sub(r"[^-0-9]", "", whole)))
        return self._spellings.get(value.casefold(), value)

    def _after_marker(self, section: str) -> _Block:
        if not (pairs := self.pairs(section)):
            return self._unnamed(section)
        # Some models put the marker first, and the working after it.
        if pairs[0].start > _MAX_GAP or _WORKING_BEGINS.search(section, 0, pairs[0].start):
            return self._unmarked(section)
        state: _Block = {}
        end = pairs[0].start
        for pair in pairs:
            is_apart = pair.start - end > _MAX_GAP or CORRECTION.search(section, end, pair.start)
            if is_apart or state.setdefault(pair.register, pair.value) != pair.value:
                break
            end = pair.end
        if correction := CORRECTION.search(section, end):
            afterthought = section[correction.end() :]
            blocks = _blocks_from_end(self.pairs(afterthought))
            state |= _state(blocks[0]) if len(blocks) == 1 else self._unmarked(afterthought)
        return state

    def _unmarked(self, text: str) -> _Block:
        pairs = self.pairs(text)[-3 * self._count :]
        # A closing remark may repeat part of the answer. If it disagrees, the model was still working.
        for kept in range(len(pairs), max(0, len(pairs) - self._count), -1):
            last, *earlier = _blocks_from_end(pairs[:kept])
            state = _state(last)
            if self._is_whole(state) and all(state[pair.register] == pair.value for pair in pairs[kept:]):
                if not earlier or len(earlier[0]) == self._count:
                    return state
                # The last lines of a program that was merely copied out are no answer.
                return state if _SETS_APART.search(text, earlier[0][0].end, last[-1].start) else {}
        is_all_there_is = len(blocks := _blocks_from_end(pairs)) == 1 and len(text) - pairs[-1].end < 10
        return _state(blocks[0]) if is_all_there_is else {}

    def _unnamed(self, section: str) -> _Block:
        """Bare values, one per register, are taken in the order that the prompt asked for."""
        line = section.strip().partition("\n")[0].strip("()[]. ")
        separator = next((mark for mark in (";", "|", ", ", ",") if mark in line.rstrip(";")), " ")
        cells = [cell.strip() for cell in line.rstrip(";").split(separator)]
        values = [match[1] for cell in cells if (match := self._value.fullmatch(cell))]
        return dict(enumerate(map(self._spelling, values))) if len(values) == len(cells) == self._count else {}

    def _share(self, match: re.Match[str]) -> str:
        return "; ".join(f"{name.strip()} = {match['value']}" for name in match["names"].split("="))

    def _unzip(self, match: re.Match[str]) -> str:
        names, values = match["names"].split(","), match["values"].split(",")
        return (
            "; ".join(map("{} = {}".format, names, map(str.strip, values))) if len(names) == len(values) else match[0]
        )

    def _flatten_tables(self, text: str) -> str:
        """Table rows as pairs. With a column per variable the last row counts; with a row each, the last cell."""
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


def _blocks_from_end(pairs: list[Pair]) -> list[list[Pair]]:
    """Runs of nearby pairs that name no register twice. Both the blocks and their pairs come last first."""
    blocks: list[list[Pair]] = []
    for pair in reversed(pairs):
        if not blocks or blocks[-1][-1].start - pair.end > _MAX_GAP or pair.register in _state(blocks[-1]):
            blocks.append([])
        blocks[-1].append(pair)
    return blocks


def _state(block: list[Pair]) -> _Block:
    return {pair.register: pair.value for pair in block}


def name_aliases(names: tuple[str, ...]) -> dict[str, int]:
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


def read_state(reply: str, format: Format, names: tuple[str, ...]) -> Reading | None:
    """Each register's value as the format spells it, None for one left out. `reply` is without its reasoning."""
    return _reader(format, names).read(reply)


def stated_pairs(text: str, format: Format, names: tuple[str, ...]) -> list[Pair]:
    """Each `name = value` of an undecorated text, in order."""
    return _reader(format, names).pairs(text)
