"""Every combination of some settings, as prompts made on demand."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, Protocol

from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import Prompt, render
from statebench_core.problems.family import Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_LENGTH, MIN_LENGTH, Spec, shortest_length
from statebench_core.problems.tiers import TIERS, parse_tier
from statebench_core.settings import as_flags, with_keywords

MAX_PROBLEMS = 10_000_000
DEFAULT_LENGTHS = (8, 16, 32)
DEFAULT_SEALED_LENGTHS = (16, 32, 64)
DEFAULT_SIMPLE_LENGTHS = (1, 2, 4, 8)
DEFAULT_PROBLEMS = 10


class Prompts(Protocol):
    """Work for a model. It can be counted, and gives the same prompts each time it is iterated."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Prompt]: ...


def _listed(name: str, given: Any) -> list[Any]:
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items:
        raise WorkbenchError(f"No {name} are chosen. Choose at least one.")
    return items


def values_for(formats: Iterable[Format], values: int) -> int:
    """The usual number of values gives way to the shortest list of them that a format has."""
    if values != Spec.values:
        return values
    return min([values, *(len(format.values) for format in formats if format.values)])


@dataclass(init=False)
class Grid:
    """`problems` source problems per variable count and length, each shown in every tier and format."""

    tiers: tuple[str, ...]
    formats: tuple[Format, ...]
    variables: tuple[int, ...]
    lengths: tuple[int, ...]
    problems: int
    seed: int
    values: int
    family: Family

    @with_keywords(Family)
    def __init__(
        self,
        *,
        tiers: str | Iterable[str] = TIERS,
        formats: str | Path | Format | Iterable[str | Path | Format] = BUILTIN_FORMATS[0],
        variables: int | Iterable[int] = Spec.variables,
        lengths: int | Iterable[int] = DEFAULT_LENGTHS,
        problems: int = DEFAULT_PROBLEMS,
        seed: int = Spec.seed,
        values: int = Spec.values,
        **family: Any,
    ) -> None:
        self.problems = check_range("Problems", problems, 1, MAX_PROBLEMS)
        self.family = Family(**family).as_asked_for()
        shared = Spec(seed=seed, values=values)
        self.tiers = tuple(dict.fromkeys(map(parse_tier, _listed("tiers", tiers))))
        self.formats = tuple(dict.fromkeys(map(load_format, _listed("formats", formats))))
        self.seed, self.values = shared.seed, values_for(self.formats, shared.values)
        self.variables = tuple(sorted({Spec(variables=n).variables for n in _listed("variables", variables)}))
        if lengths is DEFAULT_LENGTHS and self.family.sealed:
            lengths = DEFAULT_SEALED_LENGTHS
        if lengths is DEFAULT_LENGTHS and self.family.simple:
            lengths = DEFAULT_SIMPLE_LENGTHS
        checked = {check_range("Length", length, MIN_LENGTH, MAX_LENGTH) for length in _listed("lengths", lengths)}
        self.lengths = tuple(sorted(checked))
        # A size that the family refuses, or a format that cannot show it, should say so now and not during a run.
        self.spec(self.tiers[0], self.variables[0], self.lengths[0], 0)
        for tier, format in product(self.tiers, self.formats):
            render(make_problem(self.spec(tier, self.variables[-1], shortest_length(self.family), 0)), format)

    def spec(self, tier: str, variables: int, length: int, index: int) -> Spec:
        return Spec(tier, variables, length, self.values, self.seed, index, self.family)

    @property
    def keywords(self) -> dict[str, Any]:
        """Those that make this grid."""
        return {name: value for name, value in vars(self).items() if name != "family"} | vars(self.family)

    def changed(self, **keywords: Any) -> "Grid":
        return Grid(**self.keywords | keywords)

    def __len__(self) -> int:
        return self.problems * prod(map(len, (self.tiers, self.formats, self.variables, self.lengths)))

    def __iter__(self) -> Iterator[Prompt]:
        # One problem of every cell before the next of any, so that a stopped run is still a whole curve.
        for index in range(self.problems):
            for variables, length, tier in product(self.variables, self.lengths, self.tiers):
                problem = make_problem(self.spec(tier, variables, length, index))
                for format in self.formats:
                    yield render(problem, format)

    def flags(self) -> str:
        """This grid as command-line flags."""
        formats = [
            format.name
            if format.name in BUILTIN_FORMATS and format == load_format(format.name)
            else f"{format.name}.toml"
            for format in self.formats
        ]
        lists = {"tiers": self.tiers, "formats": formats, "variables": self.variables, "lengths": self.lengths}
        words = [word for name, items in lists.items() for word in (f"--{name}", ",".join(map(str, items)))]
        words += ["--problems", str(self.problems), "--seed", str(self.seed)]
        if self.values != Spec.values:
            words += ["--values", str(self.values)]
        # A filler's level is written even at its default: shards are matched by this very text.
        if self.family.filler:
            words += ["--filler", str(self.family.filler), "--filler-level", self.family.filler_level or "easy"]
        return shlex.join(words + as_flags(replace(self.family, filler=0.0, filler_level=None)))
