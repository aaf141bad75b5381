"""Names in an answer that the program never had. They count only where the question lists no names."""

import re

from statebench_core.formats.format import Format
from statebench_core.scoring.read_state import read_state
from statebench_core.scoring.reply_text import FIRM_MARKER, undecorated, without_asides

_NAME = r"[^\W\d]\w{0,30}(?: \w{1,30}){0,2}?"


def read_strangers(reply: str, format: Format, names: tuple[str, ...]) -> dict[str, str]:
    """Each unknown name that the last marked answer gives a value, with that value. `z = none` invents nobody."""
    *before, section = re.split(FIRM_MARKER, without_asides(undecorated(reply)))
    if not before:
        return {}
    between = undecorated(format.assertion.partition("{target}")[2].partition("{value}")[0])
    pair = re.compile(rf"[-• ]*({_NAME}) ?(?:=|{re.escape(between or '=')}) ?(?:the )?(.{{1,60}}?)[. ]*")
    known, values = {name.casefold() for name in names}, {value.casefold() for value in format.values}
    strangers = {}
    for cell in re.split(r"[;,\n]|(?<=\.) ", section.strip().partition("\n\n")[0]):
        if not (match := pair.fullmatch(cell)) or match[1].casefold() in known:
            continue
        is_value = match[2].casefold() in values if values else match[2].isdecimal()
        # The reader knows shorter forms of the names too.
        if is_value and not read_state(f"ANSWER: {match[1]} = {match[2]}", format, names):
            strangers[match[1]] = match[2]
    return strangers
