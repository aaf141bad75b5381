"""Formats between two others, made by taking some parts from each."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import fields, replace
from functools import cache
from itertools import chain, combinations
from random import Random
from typing import Any

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.validation import build_format, check_growth
from statebench_core.hashing import derive_seed
from statebench_core.problems.family import FILLER_LEVELS, Family

_KEYS = {
    "instruction": ("instruction",),
    "names": ("variables", "scratch", "more_variables"),
    "values": ("values", "order"),
    "statements": (),
    "layout": ("separator",),
    "answer": ("cue", "assertion"),
}
_OTHER_KEYS = {"name", "description", "foreign", "grown_from", *chain(*_KEYS.values())}
PARTS = _KEYS | {"statements": tuple(field.name for field in fields(Format) if field.name not in _OTHER_KEYS)}
"""Each part of a format, with its keys. Filler counts among the statements."""

_TABLES = {
    **dict.fromkeys(PARTS["statements"], "statements"),
    **dict.fromkeys(PARTS["answer"], "answer"),
    **dict.fromkeys(FILLER_LEVELS, "filler"),
    "more_variables": "growth",
}

Group = tuple[str, ...]


class Mixer:
    """`groups` are the parts in which two formats differ. Parts that are ambiguous when mixed share a group."""

    def __init__(self, first: Format, second: Format, tiers: Collection[str], family: Family) -> None:
        self.first, self.second = first, second
        unused = [level for level in FILLER_LEVELS if not family.filler or level != (family.filler_level or "easy")]
        if "solvable" not in tiers:
            unused += ["increment", "order"]
        if not family.newcomers:
            unused.append("arrival")
        self._has_newcomers = bool(family.newcomers)
        blanks: dict[str, Any] = dict.fromkeys(unused, "")
        # A template that these problems never use can neither make a difference nor be mistaken for another.
        self._ends = [replace(format, **blanks) for format in (first, second)]
        self._mixed = cache(self._mix)
        differing = [part for part in PARTS if self._keys(0, [part]) != self._keys(1, [part])]
        if not differing:
            raise WorkbenchError(
                f"{first.name} and {second.name} word these problems alike. Choose two formats that differ."
            )
        self._differing = frozenset(differing)
        finest_first = sorted(_partitions(differing), key=len, reverse=True)
        groups = next(groups for groups in finest_first if all(map(self._mixed, _unions(groups))))
        self.groups = sorted(groups, key=lambda group: differing.index(group[0]))

    def _keys(self, end: int, parts: Collection[str]) -> dict[str, Any]:
        return {key: getattr(self._ends[end], key) for part in parts for key in PARTS[part]}

    def _mix(self, moved: frozenset[str]) -> Format | None:
        """The first format with these parts of the second; None if its text could be read in two ways."""
        if not moved or moved == self._differing:
            return self.second if moved else self.first
        try:
            mixture = build_format(
                {"name": "mixture", **_entries(replace(self._ends[0], **self._keys(1, moved)), PARTS)}
            )
            if self._has_newcomers:
                check_growth(mixture)
        except WorkbenchError:
            return None
        parts = "+".join(part for part in PARTS if part in moved)
        # The colon keeps a format file from ever taking this name.
        return replace(mixture, name=f"mix:{self.first.name} with the {parts} of {self.second.name}")

    def walk(self, problem_id: str, tier: str) -> tuple[list[Group], list[Format]]:
        """This problem's order of the groups, and its formats: the first, then one more group changed at a time."""
        order = Random(derive_seed(problem_id, tier, "anatomy")).sample(self.groups, len(self.groups))
        formats = (self._mixed(frozenset(chain(*order[:count]))) for count in range(len(order) + 1))
        return order, list(filter(None, formats))


def _entries(format: Format, parts: Iterable[str]) -> dict[str, Any]:
    """As in a format file, with dotted keys."""
    values = {key: getattr(format, key) for part in parts for key in PARTS[part]}
    return {
        f"{_TABLES[key]}.{key}" if key in _TABLES else key: list(value) if isinstance(value, tuple) else value
        for key, value in values.items()
        if value
    }


def text_to_repair(format: Format, parts: Sequence[str]) -> str:
    """A format file with these parts at its top."""

    def lines(entries: dict[str, Any]) -> str:
        # TOML writes texts, and lists of them, as JSON does.
        return "".join(f"{key} = {orjson.dumps(value).decode()}\n" for key, value in entries.items())

    rest = {"name": f"{format.name[:31]}-repaired", **_entries(format, (part for part in PARTS if part not in parts))}
    return f"# Reword the {' and '.join(parts)}:\n{lines(_entries(format, parts))}\n# The rest:\n{lines(rest)}"


def _partitions(parts: Sequence[str]) -> Iterator[list[Group]]:
    if not parts:
        yield []
        return
    for groups in _partitions(parts[1:]):
        yield [(parts[0],), *groups]
        for index, group in enumerate(groups):
            yield [*groups[:index], (parts[0], *group), *groups[index + 1 :]]


def _unions(groups: Sequence[Group]) -> Iterator[frozenset[str]]:
    for count in range(1, len(groups)):
        for chosen in combinations(groups, count):
            yield frozenset(chain(*chosen))
