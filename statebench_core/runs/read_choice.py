"""Find the option that a reply commits to. The right one is not known here."""

import re

from statebench_core.formats.prompt import LETTERS

_MARKER = re.compile(
    r"\b(?:answer|(?:correct|final|right|best|my) (?:option|choice)|choice)"
    r"(?P<firm> ?[:=]| ?\n| ?[-–—] )?(?: (?:is|would be|must be|should be)\b:?)?"
    r"|\bI (?:choose|pick|select|go with)\b|\b(?:actually|wait|correction)[,:] (?:it is|it's)\b",
    re.IGNORECASE,
)
_LABEL = re.compile(r"[\s(\[<>:#-]{0,12}(?i:(?:option|choice|letter)[ :(]{1,3})?([A-Za-z])(?![\w'’-])[)\]>]?(.{0,30})")
_HEDGE = re.compile(
    r" ?(?:[,/|+]|,? ?\b(?:or|and)\b) ?\(?(?:option )?[A-J]\b(?! (?:is|are|was|has))|\?(?!=)| ?\??=| <-"
)
_VERDICT = re.compile(r"\b(?i:option|choice)? ?\(?\b([A-J])\)? is (?:the )?(?:correct|right|final state|answer)\b")
_LISTED = re.compile(r"^ ?\(?([A-J])[.):](?: |$)", re.MULTILINE)
_BARE = re.compile(r"[\s(\[#>-]{0,8}(?i:option )?([A-Ja-j])[)\].!]{0,2}")


def read_choice(text: str, option_count: int) -> int | None:
    """`text` is a reply's final part, undecorated."""
    letter = _marked_letter(text)
    if letter is None:
        listed = _LISTED.findall(text)
        if bare := _BARE.fullmatch(text.rpartition("\n")[2].strip()):
            letter = bare[1]
        elif verdicts := _VERDICT.findall(text):
            letter = verdicts[-1]
        elif len(listed) == 1:
            letter = listed[0]
    index = LETTERS.find(letter.upper(), 0, option_count) if letter else -1
    return index if index >= 0 else None


def _marked_letter(text: str) -> str | None:
    """The letter after the last marker; empty if that marker commits to none; None if nothing is marked."""
    for marker in reversed(list(_MARKER.finditer(text))):
        if label := _LABEL.match(text, marker.end()):
            letter, rest = label.groups()
            if _HEDGE.match(rest):
                return ""
            # "a" and "A" are also English words, so a letter that runs on into a sentence needs more.
            runs_on = re.match(r" (?!is\b|because\b|since\b|as\b|with\b|which\b)[a-z]{2}", rest)
            if not (runs_on and (letter.islower() or letter in "AI")):
                return letter
        echoes_template = text[marker.end() : marker.end() + 12].lstrip().startswith("<letter>")
        if (
            marker["firm"]
            and marker["firm"].strip() == ":"
            and marker[0].lower().startswith("answer")
            and not echoes_template
        ):
            return ""
    return None
