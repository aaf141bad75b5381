"""A surface format, and the templates that it is made of."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.hashing import digest

FINGERPRINT_DIGITS = 12
PLACEHOLDER = re.compile(r"\{([a-z]+)\}")


def fill(template: str, **fields: object) -> str:
    """Plain substitution. Unlike `str.format`, it cannot reach attributes, and other braces stay text."""
    return PLACEHOLDER.sub(lambda match: str(fields.get(match[1], match[0])), template)


@lru_cache(maxsize=8)
def _numerals(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


@dataclass(frozen=True, repr=False)
class Format:
    """The fields are the keys of a format file; docs/formats.md explains each."""

    name: str
    instruction: str
    variables: tuple[str, ...]
    scratch: str
    constant: str
    assertion: str
    copy: str = ""
    increment: str = ""
    description: str = ""
    values: tuple[str, ...] = ()
    order: str = ""
    cue: str = ""
    separator: str = " "
    easy: str = ""
    medium: str = ""
    hard: str = ""
    foreign: bool = False
    """Somebody else wrote the prompts, so a line that matches no statement is taken for filler."""
    arrival: str = ""
    more_variables: tuple[str, ...] = ()
    grown_from: int = 0
    """In the `grown` format, how many `variables` there were before."""

    @cached_property
    def grown(self) -> "Format":
        """The format for a cast that grows, or outgrows `variables`.

        Only here do `arrival` and `more_variables` enter the definition. So a file can gain them and keep the ids
        of all the prompts that do not use them.
        """
        if self.grown_from or not (self.arrival or self.more_variables):
            return self
        everyone = self.variables + self.more_variables
        return replace(self, variables=everyone, more_variables=(), grown_from=len(self.variables))

    def suited_to(self, variables: int, has_newcomers: bool) -> "Format":
        return self.grown if has_newcomers or variables > len(self.variables) else self

    @cached_property
    def definition(self) -> str:
        """All that shapes a prompt, as JSON. Stored with results, so that they outlive the file."""
        unused = ("description",) if self.grown_from else ("description", "arrival", "more_variables")
        fields = {key: value for key, value in asdict(self).items() if value and key not in unused}
        return orjson.dumps(fields, option=orjson.OPT_SORT_KEYS).decode()

    @classmethod
    def from_definition(cls, definition: str) -> "Format":
        fields: dict[str, Any] = {"instruction": "", "scratch": "", **orjson.loads(definition)}
        for key, value in fields.items():
            texts = value if key in ("variables", "more_variables", "values") else [value]
            if key not in ("foreign", "grown_from") and not (
                isinstance(texts, list) and all(isinstance(text, str) for text in texts)
            ):
                raise TypeError(f"{key} is not text")
        fields.update({key: tuple(value) for key, value in fields.items() if isinstance(value, list)})
        return cls(**fields)

    @cached_property
    def fingerprint(self) -> str:
        """A grown format's begins with that of the format that it grew from."""
        own = digest(self.definition)[:FINGERPRINT_DIGITS]
        if not self.grown_from:
            return own
        return replace(self, variables=self.variables[: self.grown_from], grown_from=0).fingerprint + own[:4]

    def names(self, variables: int, has_scratch: bool = True) -> tuple[str, ...]:
        """The name of each register, scratch last."""
        names = self.suited_to(variables, has_newcomers=False).variables
        if variables > len(names):
            raise WorkbenchError(
                f"The {self.name} format has names for {len(names)} variables, not {variables}. "
                "Ask for fewer, or add names to its `variables`."
            )
        return names[:variables] + ((self.scratch,) if has_scratch else ())

    def vocabulary(self, count: int) -> Sequence[str]:
        """How the values 0 to `count - 1` are written."""
        if not self.values:
            return _numerals(count)
        if count > len(self.values):
            raise WorkbenchError(
                f"The {self.name} format has {len(self.values)} values, not {count:,}. "
                "Ask for fewer, or choose a format whose values are numbers."
            )
        return self.values[:count]

    def spell(self, value: int) -> str:
        if not self.values:
            return str(value)
        if not 0 <= value < len(self.values):
            raise WorkbenchError(
                f"The {self.name} format can show the values 0 to {len(self.values) - 1}, not {value}. "
                "Choose a format whose values are numbers."
            )
        return self.values[value]

    def assertions(self, names: Sequence[str], state: Sequence[int]) -> str:
        """A whole state in the format's own words."""
        pieces = _assertion_pieces(self.assertion, tuple(names))
        words = map(self.spell, state) if self.values else state
        return " ".join([f"{head}{word}{tail}" for (head, tail), word in zip(pieces, words, strict=True)])

    def assertion_pieces(self, names: Sequence[str]) -> tuple[tuple[str, str], ...]:
        """The text before and after the value in each register's assertion."""
        return _assertion_pieces(self.assertion, tuple(names))

    def __hash__(self) -> int:
        # Formats key several caches, and hashing every name and value would cost more than those save.
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<Format {self.name}>"


@lru_cache(maxsize=64)
def _assertion_pieces(template: str, names: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    head, _, tail = template.partition("{value}")
    return tuple((fill(head, target=name), fill(tail, target=name)) for name in names)
