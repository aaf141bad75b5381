"""Find the option that a reply commits to. The right one is not known here.

The letter after the last firm marker counts, unless the model goes on to correct it. With no firm marker, looser
ways of naming an option count.
"""

import re

from statebench_core.formats.asking.modes import LETTERS
from statebench_core.scoring.reply_text import BOX, CORRECTION, FIRM_MARKER, undecorated, without_asides

_FIRM = re.compile(rf"(?:{FIRM_MARKER})(?!\s{{0,3}}<letter>)")
_LOOSE = re.compile(
    r"\b(?:answer|(?:correct|final|right|best|my) (?:option|choice)|choice(?= ?:))"
    r"(?: ?[:=]| [-–—]| (?:is|would be|must be|should be)\b:?)?"
    r"|\bI(?: will|'ll| would|'d)? (?:choose|pick|select|go with|meant?)\b"
    r"|\b(?:actually|wait|correction|so|therefore)[,:]? (?:it is|it's|it should be)\b|\bcorrection:",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"[\s(\[<>:#-]{0,12}(?i:I (?:think|believe) (?:it is |it's )?)?(?i:(?:option|choice|letter)[ :(]{1,3})?"
    r"([A-Za-z])(?![\w'’-])[)\]>]?(.{0,30})"
)
_HEDGE = re.compile(
    r" ?(?:[,/|+]|,? ?\b(?:or|and)\b) ?(?:maybe |possibly )?\(?(?:option )?[A-J]\b(?! (?:is|are|was|has))"
    r"| [A-J]\b(?! [a-z])|\?(?!=)| ?\??=| <-"
)
_RUNS_ON = re.compile(r" (?!is\b|because\b|since\b|as\b|with\b|which\b)[a-z]{2}")
_VERDICT = re.compile(r"\b([A-J])\)? (?:is (?:the )?(?:correct|right|final state|answer)|matches)\b")
_LISTED = re.compile(r"^\(?([A-J])[.):](?: |$)", re.MULTILINE)
# A letter alone on the last line, or after a label in a script that is not English.
_BARE = re.compile(r"(?:(?=[^:]*[^\W\x00-\x7f])[^:]{1,30}:)?[ (\[#>-]{0,8}(?i:option )?([A-Ja-j])[)\].!;]{0,2}")


def read_choice(reply: str, option_count: int) -> int | None:
    """`reply` is without its reasoning."""
    text = without_asides(undecorated(reply))
    if marker := _deciding_marker(text):
        rest = text[marker.end() :]
        letter = _label(rest, 0)
        if letter is None:
            letter = _loosely_named(rest)
        elif correction := CORRECTION.search(rest):
            letter = _loosely_named(rest[correction.start() :]) or letter
    else:
        letter = _loosely_named(text)
        if letter is None and len(listed := _LISTED.findall(text)) == 1:
            letter = listed[0]
    index = LETTERS.find(letter.upper(), 0, option_count) if letter else -1
    return index if index >= 0 else None


def _deciding_marker(text: str) -> re.Match[str] | None:
    """The last one, except that a box replaces a stated letter only after a correction, and only with a letter."""
    deciding, has_letter, searched = None, False, 0
    for marker in _FIRM.finditer(text):
        is_letter = _label(text, marker.end()) is not None
        is_corrected = CORRECTION.search(text, searched, marker.start())
        searched = marker.end()
        if deciding and has_letter and marker[0] == BOX and not (is_letter and (is_corrected or deciding[0] == BOX)):
            continue
        deciding, has_letter = marker, is_letter
    return deciding


def _loosely_named(text: str) -> str | None:
    if bare := _BARE.fullmatch(text.rpartition("\n")[2]):
        return bare[1]
    named = {marker.end(): _label(text, marker.end()) for marker in _LOOSE.finditer(text)}
    named |= {verdict.end(): verdict[1] for verdict in _VERDICT.finditer(text)}
    return next((named[position] for position in sorted(named, reverse=True) if named[position] is not None), None)


def _label(text: str, position: int) -> str | None:
    """The letter that stands at `position`; empty if it is hedged, None if there is none."""
    if not (label := _LABEL.match(text, position)):
        return None
    letter, rest = label.groups()
    if _HEDGE.match(rest):
        return ""
    # "a", "A" and "I" are also English words, so a letter that runs on into a sentence needs more.
    return None if _RUNS_ON.match(rest) and (letter.islower() or letter in "AI") else letter
