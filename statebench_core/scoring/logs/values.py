"""The values that one line of a log gives its variables.

Models show their working: `a = b = 7`, `a: 4 -> 9`, `a = 9 (was 4)`. The known forms are first reduced to
`name = value`. If another value still follows that, either could be the one that was meant, so the line gives none.
"""

import re

from statebench_core.formats.format import Format
from statebench_core.formats.parsing import any_of
from statebench_core.scoring.read_state import name_aliases, stated_pairs
from statebench_core.scoring.reply_text import undecorated

Values = dict[int, int | None]
"""By register. None where the line speaks of a variable's value, and the value cannot be read."""

NUMBER = r"-?[0-9]{1,12}"

_POSITION = re.compile(r"\b(?:step|line|statement)s? ?[:#]? ?[0-9]{1,7}\b", re.IGNORECASE)
_TAKES = re.compile(
    r"\b(?:gets|takes|receives|is assigned|(?:is |was )?(?:updated|changed) to|changes to|now (?:holds|has|equals))"
    r"(?: the value)?\b",
    re.IGNORECASE,
)
_MODULO = re.compile(r"\b([0-9]{1,12}) ?\(mod(?:ulo)? ([1-9][0-9]{0,11})\)")
_PAST = r"\b(?:was|were|had|before|previous(?:ly)?|formerly|prior|old|overwrit\w{1,4}|replac\w{1,3}|instead of|not)\b"
_PRESENT = r"\b(?:after|new|now|then|so|becomes)\b|->|=>"
# What speaks of an earlier state, or gives a reason, says nothing of what a variable holds now.
_ASIDES = (
    re.compile(rf"\((?=[^()]*{_PAST})(?![^()]*(?:{_PRESENT}))[^()]*\)", re.IGNORECASE),
    re.compile(rf"\b(?:before|previous(?:ly)?|prior|old)\b.*?(?={_PRESENT}|\)|$)", re.IGNORECASE),
    re.compile(rf"(?:{_PAST}|\b(?:since|because)\b)[^,;|()]*?(?={_PRESENT}|[,;|()]|$)", re.IGNORECASE),
)
_SUM_IN_BRACKETS = re.compile(r"(?<=[0-9]) ?\((?=[^=:]{0,40}[+%])(?:[^()=:]|\([^()]*\))*\)")
_LEADS_TO_A_BARE_VALUE = re.compile(r"[^=:>]{0,40}(?:->|=>|=|:) ?|[ ;.]{0,2}\((?=[^()]{1,30}\))")
_END_OF_CLAUSE = re.compile(r"[;|]")


class ValueReader:
    def __init__(self, format: Format, names: tuple[str, ...]) -> None:
        self._format, self._names = format, names
        self.words = {undecorated(word).casefold(): value for value, word in enumerate(format.values)}
        name = rf"(?<![\w.])(?:{any_of(name_aliases(names))})(?!\w)"
        value = rf"(?<![\w.]){any_of(self.words) if self.words else NUMBER}(?!\w)"
        the_value = rf"(?:in )?(?:the )?{value}"
        operand = rf"\(*(?:{name}|{value}|[0-9]{{1,12}})\)*"
        working = rf"(?:{operand}(?: ?(?:[-+%]|mod(?:ulo)?) ?{operand}){{1,6}}|{the_value})"
        sign, becomes = r" ?(?:==|:=|<-|->|[=:]|is(?: now)?|becomes) ?", r" ?(?:->|=>|[=≡]) ?"
        self._changes = [
            re.compile(pattern, re.IGNORECASE)
            for pattern in (
                rf"(?P<name>{name}):?(?: [a-z]{{2,9}}){{0,2}} from {the_value} to (?:the )?(?P<value>{value})",
                rf"(?P<name>{name}):? was {the_value}[,;]?(?: and| but)?(?: is)? now (?P<value>{the_value})",
                rf"(?P<name>{name}){sign}{name} ?\((?P<value>{value})\)",
                rf"(?P<name>{name}){sign}(?:{name}{becomes})?(?:{working}{becomes}){{0,4}}(?P<value>{the_value})",
            )
        ]
        self._name, self._value = re.compile(name, re.IGNORECASE), re.compile(value, re.IGNORECASE)
        self._result = re.compile(rf"(?:[=:>]|\b(?:is|becomes|gives)) ?(?:the )?({value})\W*$", re.IGNORECASE)

    def values_in(self, text: str, target: int | None = None) -> Values:
        """With a `target`, the text follows a statement, and a value with no name is that of the target."""
        text = _POSITION.sub("", text)
        values = self._named(text)
        if target is not None and not values and (lead := _LEADS_TO_A_BARE_VALUE.match(_without_asides(text))):
            return self._named(f"{undecorated(self._names[target])} = {lead.string[lead.end() :]}")
        return values

    def unnamed_result(self, line: str) -> int | None:
        """The value in which a line such as `4 + 5 = 9` or `New value: 9` ends."""
        match = self._result.search(_without_asides(_POSITION.sub("", line)))
        return self.value_of(match[1]) if match else None

    def value_of(self, text: str) -> int | None:
        if self.words:
            return self.words.get(undecorated(text).casefold())
        return int(text) if re.fullmatch(NUMBER, text) else None

    def _named(self, text: str) -> Values:
        text = _MODULO.sub(lambda match: str(int(match[1]) % int(match[2])), _TAKES.sub("becomes", text))
        for change in self._changes:
            text = change.sub(r"\g<name> = \g<value>", text)
        text = _SUM_IN_BRACKETS.sub("", _without_asides(text))
        values: Values = {}
        for pair in stated_pairs(text, self._format, self._names):
            value = self.value_of(pair.value)
            is_plain = all(self.value_of(other) == value for other in self._values_after(text, pair.end))
            values[pair.register] = value if is_plain else None
        return values

    def _values_after(self, text: str, start: int) -> list[str]:
        """Those that follow before the clause ends or another variable is named."""
        ends = (pattern.search(text, start) for pattern in (self._name, _END_OF_CLAUSE))
        return self._value.findall(text, start, min((end.start() for end in ends if end), default=len(text)))


def _without_asides(text: str) -> str:
    for aside in _ASIDES:
        text = aside.sub("", text)
    return text
