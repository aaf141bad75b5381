"""The line shapes of Ai2's formats, so that their prompts can be parsed. We never render in them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from statebench_core.datasets.schema import Row
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import PLACEHOLDER, Format
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.parsing import any_of
from statebench_core.formats.validation import MAX_WORD, MAX_WORDS
from statebench_core.problems.spec import MAX_VARIABLES

AI2_PREFIX = "ai2:"

# Constant, copy, increment and assertion.
_SHAPES = {
    "integer-code": (
        "{target} <- {value};",
        "{target} <- {source};",
        "{target} <- ({target} + {delta}) mod {modulus};",
        "{target} ?= {value};",
    ),
    "spreadsheet-cells": (
        "Enter {value} in {target}.",
        "Copy the current contents of {source} into {target}.",
        "Add {delta} to the contents of {target}, keeping the result modulo {modulus}.",
        "{target} contains {value}.",
    ),
    "cube-painting": (
        "Paint {target} {value}.",
        "Paint {target} the same color as {source}.",
        "",
        "{target} is {value}.",
    ),
    "status-lights": (
        "Set {target} to {value}.",
        "Set {target} to the color currently displayed by {source}.",
        "",
        "{target} displays {value}.",
    ),
    "people-in-rooms": (
        "{target} enters the {value}.",
        "{target} moves to {source}'s current location.",
        "",
        "{target} is in the {value}.",
    ),
    "ruler": (
        "One of the special magic numbers for {target} is: {value}.",
        "The special magic number for {target} becomes the number currently assigned to {source}.",
        "",
        "{target} is {value}.",
    ),
}


def own_format(row: Row, known: Mapping[str, Format]) -> Format | None:
    """Ours and Ai2's share some names, so it is the hash that marks a row as ours."""
    name, fingerprint = row["formatter"], row.get("formatter_config_hash")
    if name in BUILTIN_FORMATS:
        for builtin in (load_format(name), load_format(name).grown):
            if builtin.fingerprint == fingerprint:
                return builtin
    return known.get(str(fingerprint))


def ai2_format(row: Row) -> Format:
    """The format of one row. Training rows list neither names nor values, so those are read off the text."""
    shapes = _SHAPES.get(row["formatter"].removesuffix("-modular"))
    if not shapes:
        raise WorkbenchError(
            f"The format {row['formatter']!r:.40} is not one of Ai2's, and no manifest beside the file defines it. "
            "Open the dataset's whole folder."
        )
    constant, _, _, assertion = shapes
    instruction, _, rest = row["prefix"].partition("\n\n")
    cue = rest.rpartition("\n\n")[2] if "\n\n" in rest else ""
    names = row.get("surface_variables") or _captures(assertion, "target", row["completion"])
    # With no list of names, the last is the scratch register, even if a table gave the row a gap for it.
    scratch = row.get("temporary_variable") or ("" if row.get("surface_variables") or not names else names[-1])
    if len(names) > MAX_VARIABLES + 1:
        raise WorkbenchError(f"It has more than {MAX_VARIABLES} variables. Use rows with fewer.")
    values = row.get("surface_values")
    if values is None:
        seen = _captures(constant, "value", rest, any_of(names)) + _captures(assertion, "value", row["completion"])
        # A copy can look like a constant whose value is a name, or a phrase that holds one.
        holds_name = re.compile(rf"\b{any_of(names)}\b").search
        words = {value for value in seen if not holds_name(value)}
        values = [] if all(map(str.isdigit, words)) else sorted(words)
    ordinary = tuple(name for name in names if name != scratch)
    base = _base(row["formatter"], shapes, ordinary, scratch, tuple(values))
    return replace(base, instruction=instruction, cue=cue)


@lru_cache(maxsize=64)
def _base(
    name: str, shapes: tuple[str, str, str, str], names: tuple[str, ...], scratch: str, values: tuple[str, ...]
) -> Format:
    constant, copy, increment, assertion = shapes
    # Only the modular formats print a value as its own index.
    words = () if values == tuple(map(str, range(len(values)))) else values
    if len(words) > MAX_WORDS or not all(0 < len(word) <= MAX_WORD for word in (*names, *words, scratch or "none")):
        raise WorkbenchError(
            f"It may have {MAX_WORDS:,} values, and each name or value 1 to {MAX_WORD} characters. Mend the row."
        )
    return Format(
        AI2_PREFIX + name, "", names, scratch, constant, assertion, copy, increment, values=words, foreign=True
    )


def _captures(template: str, wanted: str, text: str, name: str = r"\w[\w ]{0,40}?") -> list[str]:
    shapes = {"target": name, "value": r"\w[\w -]{0,40}?"}
    pieces = PLACEHOLDER.split(template)
    pattern = "".join(
        f"(?P<{piece}>{shapes[piece]})" if index % 2 else re.escape(piece) for index, piece in enumerate(pieces)
    )
    return [match[wanted] for match in re.finditer(rf"(?:^|(?<=[.;] )){pattern}", text, re.MULTILINE)]
