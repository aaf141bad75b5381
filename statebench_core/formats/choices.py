"""The settings that choose problems, declared once for every command and study."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from statebench_core.formats.fitting import fit_length
from statebench_core.formats.format import Format
from statebench_core.formats.grid import DEFAULT_LENGTHS, DEFAULT_PROBLEMS, values_for
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import Prompt, render
from statebench_core.hashing import digest
from statebench_core.problems.family import Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_LENGTH, MAX_SEED, MAX_VALUES, MAX_VARIABLES, MIN_LENGTH, Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.settings import Setting, part_of

AnyFormat = str | Path | Format
Tiers = Annotated[str | Iterable[str], Setting("Tiers", "With commas between.", each=str)]
Formats = Annotated[AnyFormat | Iterable[AnyFormat], Setting("Formats", "Names or TOML files.", each=str)]
_MOST = 10_000_000


@dataclass(frozen=True, kw_only=True)
class Source(Family):
    """What problems of any size have in common."""

    seed: Annotated[int, Setting("Seed", "Another seed gives other problems. Default: 0.", 0, MAX_SEED)] = Spec.seed
    values: Annotated[int, Setting("Values", "How many a variable can hold.", 2, MAX_VALUES)] = Spec.values


@dataclass(frozen=True, kw_only=True)
class Curves(Source):
    """Problems of any length."""

    tiers: Tiers = TIERS
    formats: Formats = BUILTIN_FORMATS[0]
    variables: Annotated[int | Iterable[int], Setting("Variables", "How many.", each=int)] = Spec.variables


@dataclass(frozen=True, kw_only=True)
class GridChoice(Curves):
    lengths: Annotated[
        int | Iterable[int],
        Setting(
            "Lengths",
            "Changes after the first values. Default: 8,16,32; doubled if sealed; 1,2,4,8 if simple.",
            each=int,
        ),
    ] = DEFAULT_LENGTHS
    problems: Annotated[int, Setting("Problems", "Problems a cell; an audit takes 200.", 1, _MOST)] = DEFAULT_PROBLEMS
    preset: Annotated[str | None, Setting("Preset", "ai2-test: Ai2's published problems. Grid flags narrow it.")] = None


@dataclass(frozen=True, kw_only=True)
class RowChoice(GridChoice):
    dataset: Annotated[
        str | None,
        Setting("Dataset", "A file, a folder or hub:CONFIG/STRATUM, in place of a grid. Grid flags filter it."),
    ] = None
    split: Annotated[str | None, Setting("Split", "The dataset's split. Default: test.")] = None


@dataclass(frozen=True, kw_only=True)
class SealedByDefault:
    sealed: Annotated[bool | None, Setting("Sealed", "The default. --no-sealed or --strict gives Ai2's problems.")] = (
        None
    )


def sealed_by_default(given: dict[str, Any]) -> dict[str, Any]:
    """A Grid's keywords, made to ask for sealed problems unless they ask for another family."""
    is_another = given.get("strict") or given.get("preset") or given.get("simple")
    return given | {"sealed": not is_another} if given.get("sealed") is None else given


@dataclass(frozen=True, kw_only=True)
class SealedGridChoice(SealedByDefault, GridChoice):
    pass


@dataclass(frozen=True, kw_only=True)
class OneProblem(Source):
    tier: Annotated[str, Setting("Tier", f"{', '.join(TIERS)}.")] = Spec.tier
    format: Annotated[str, Setting("Format", "A built-in format, or a TOML file.")] = BUILTIN_FORMATS[0]
    variables: Annotated[int, Setting("Variables", "How many.", 2, MAX_VARIABLES)] = Spec.variables
    length: Annotated[int, Setting("Length", "Assignments after the initial ones.", MIN_LENGTH, MAX_LENGTH)] = (
        Spec.length
    )
    index: Annotated[int, Setting("Index", "Which of the seed's problems.", 0, MAX_SEED)] = 0
    fit_tokens: Annotated[
        int | None, Setting("The number of tokens", "Choose the length that fits about this many tokens.", 1, _MOST)
    ] = None

    def prompts(self, formats: Iterable[AnyFormat]) -> list[Prompt]:
        """The problem in each format."""
        surfaces = list(dict.fromkeys(map(load_format, formats)))
        spec = Spec(
            self.tier,
            self.variables,
            self.length,
            values_for(surfaces, self.values),
            self.seed,
            self.index,
            part_of(self, Family).as_asked_for(),
        )
        if self.fit_tokens is not None:
            spec = replace(spec, length=min(fit_length(spec, each, self.fit_tokens) for each in surfaces))
        problem = make_problem(spec)
        return [render(problem, surface) for surface in surfaces]


@dataclass(frozen=True)
class Following:
    """One problem's prompts, and then the same for the problems after it, made on demand."""

    first: Sequence[Prompt]
    problems: int

    def __len__(self) -> int:
        return len(self.first) * self.problems

    def __iter__(self) -> Iterator[Prompt]:
        yield from self.first
        if spec := self.first[0].problem.spec:
            for problem in (make_problem(replace(spec, index=spec.index + step)) for step in range(1, self.problems)):
                yield from (render(problem, prompt.format) for prompt in self.first)

    @property
    def identity(self) -> str:
        return digest(*((prompt.format.fingerprint, prompt.prefix) for prompt in self.first))
