"""A format made from a few lists and sentences, for people who would rather not write its file."""

import re
from dataclasses import dataclass
from typing import Any

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.validation import MAX_WORDS, build_format
from statebench_core.problems.spec import MAX_VALUES, MAX_VARIABLES

_RANGE = re.compile(r"(\d{1,9}) ?(?:-|–|to|\.\.) ?(\d{1,9})")
_BLANK = re.compile(r"\{\s*(\w+)\s*\}")
# What people type for each blank, and its name in a format file.
_BLANKS = {"thing": "target", "value": "value", "other": "source", "amount": "delta"}
_SPARE = "the spare one"

THINGS, VALUES, ANSWER, COPY, SUM = "Things", "Their values", "The answer", "A copy", "A sum"
WORDINGS = ("First wording", "Second wording", "A rewording to try")


@dataclass(frozen=True)
class Domain:
    """All as typed."""

    things: str = ""
    values: str = ""
    first: str = ""
    second: str = ""
    # Without the quotation marks, a model that fills in blanks goes on with "has been" and gives no value.
    answer: str = '{thing} has "{value}".'
    rewording: str = ""
    copy: str = ""
    sum: str = ""


READY_DOMAINS = {
    "Warehouse bins": Domain(
        "bin A, bin B, bin C, bin D",
        "0 to 99",
        "Set the count of {thing} to {value}.",
        "A recount found {value} items in {thing}.",
        "The count of {thing} is {value}.",
    ),
    "Support tickets": Domain(
        "ticket A, ticket B, ticket C, ticket D",
        "Ana, Ben, Chen, Dara, Eli, Femi",
        "Assign {thing} to {value}.",
        "{value} takes over {thing}.",
        "{thing} is assigned to {value}.",
    ),
    "Meetings and rooms": Domain(
        "the review, the interview, the training, the lunch",
        "Oak, Elm, Pine, Birch, Maple, Cedar, Willow, Ash",
        "Move {thing} to {value}.",
        "{value} is now booked for {thing}.",
        "{thing} is in {value}.",
    ),
    "An empty form": Domain(),
}


def _listed(label: str, text: str, most: int, example: str) -> list[str]:
    items = [" ".join(item.split()) for item in re.split(r"[,;\n]", text) if item.strip()]
    if not 2 <= len(items) <= most:
        raise WorkbenchError(f"Under “{label}”, list 2 to {most:,} with commas between, as in {example}.")
    return items


def _values(text: str) -> tuple[list[str], int]:
    """The words for the values, and how many there are. Numbers from 0 need no words."""
    if not (span := _RANGE.fullmatch(text.strip())):
        words = _listed(VALUES, text, MAX_WORDS, "Ana, Ben, Chen; or give a range, as in 1 to 50")
        return words, len(words)
    low, high = int(span[1]), int(span[2])
    most = MAX_WORDS if low else MAX_VALUES
    if not 2 <= high - low + 1 <= most:
        raise WorkbenchError(f"Under “{VALUES}”, give a range of 2 to {most:,} numbers, the lower end first.")
    return list(map(str, range(low, high + 1))) if low else [], high - low + 1


def _template(label: str, sentence: str, *blanks: str) -> str:
    found = [name.lower() for name in _BLANK.findall(sentence)]
    needed = " and ".join(f"{{{name}}}" for name in blanks)
    if set(found) != set(blanks):
        raise WorkbenchError(
            f"“{label}” needs the blanks {needed}, with their braces, and no others. Add or mend them."
        )
    return _BLANK.sub(lambda blank: f"{{{_BLANKS[blank[1].lower()]}}}", " ".join(sentence.split()))


def _in_the_forms_words(message: str, wording: str) -> str:
    labels = {"variables": THINGS, "scratch": THINGS, "values": VALUES, "answer.assertion": ANSWER}
    labels |= {"statements.constant": wording, "statements.copy": COPY, "statements.increment": SUM}
    message = message.replace("`variables` or `scratch`", "`variables`").replace("names a variable", "names a thing")
    message = message.replace("can be mistaken for another template", "cannot be told from another of your sentences")
    for blank, name in _BLANKS.items():
        message = message.replace(f"{{{name}}}", f"{{{blank}}}")
    return re.sub(r"`([\w.]+)`", lambda key: f"“{labels.get(key[1], key[1])}”", message).replace(
        "placeholders", "blanks"
    )


@dataclass(frozen=True)
class OwnWordings:
    formats: list[Format]
    values: int
    tiers: list[str]
    """Those that its sentences can say."""


def own_wordings(domain: Domain) -> OwnWordings:
    things = _listed(THINGS, domain.things, MAX_VARIABLES, "ticket A, ticket B, ticket C")
    words, count = _values(domain.values)
    shared: dict[str, Any] = {
        "instruction": "Read these changes in order and keep track of how things stand.",
        "variables": things,
        "scratch": _SPARE,
        "answer.cue": "After the last change:",
        "answer.assertion": _template(ANSWER, domain.answer, "thing", "value"),
    }
    tiers = ["aperiodic", "r-trivial"]
    if words:
        shared["values"] = words
    if domain.sum.strip():
        tiers.append("solvable")
        shared["statements.increment"] = _template(SUM, domain.sum, "thing", "amount")
        if words:
            shared["order"] = "The values form a cycle, and the first comes again after the last: {values}."
        else:
            shared["statements.increment"] += " (Wrap around to 0 at {modulus}.)"
    if domain.copy.strip():
        tiers.append("general")
        shared["statements.copy"] = _template(COPY, domain.copy, "thing", "other")
    formats = []
    for label, sentence in zip(WORDINGS, (domain.first, domain.second, domain.rewording), strict=True):
        if label == WORDINGS[-1] and not sentence.strip():
            continue
        own = {
            "name": label.lower().removesuffix(" to try"),
            "statements.constant": _template(label, sentence, "thing", "value"),
        }
        try:
            formats.append(build_format(shared | own))
        except WorkbenchError as error:
            raise WorkbenchError(_in_the_forms_words(str(error), label)) from None
    if len({format.constant for format in formats}) < len(formats):
        raise WorkbenchError("Two of the wordings are the same sentence. Change one of them.")
    return OwnWordings(formats, count, tiers)
