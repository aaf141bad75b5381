"""Format anatomy: each problem walks from one format to another, a part at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from statebench_core.datasets.choosing import generated
from statebench_core.errors import WorkbenchError
from statebench_core.formats.choices import AnyFormat, GridChoice
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import load_format
from statebench_core.formats.prompt import MIXTURE, Prompt, render
from statebench_core.formats.variants.mixtures import Mixer
from statebench_core.hashing import derive_seed
from statebench_core.problems.spec import MAX_SEED
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.studies.anatomy.effects import Effects, signed
from statebench_core.studies.finding import Evidence, Finding, in_words
from statebench_core.studies.study import Study


@dataclass(frozen=True)
class _Walks:
    mixer: Mixer
    problems: Grid

    def __len__(self) -> int:
        return len(self.problems) * (len(self.mixer.groups) + 1)

    def __iter__(self) -> Iterator[Prompt]:
        # A problem's whole walk comes before the next one's, so that a stopped run wastes next to nothing.
        for problem in (prompt.problem for prompt in self.problems):
            first, *between, last = (
                render(problem, each) for each in self.mixer.walk(problem.problem_id, problem.tier)[1]
            )
            yield from (first, *(replace(prompt, role=MIXTURE) for prompt in between), last)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AnatomyFinding(Finding):
    effects: Effects


@dataclass(frozen=True)
class Anatomy(Study):
    """Find which part of a format causes a gap. Give two formats, as in --formats python,spreadsheet.

    Each part gets its share of the change in accuracy from the first format to the second, on the grid's problems.
    """

    name, title, button = "anatomy", "Which part?", "Find the part"
    ProblemFlags = GridChoice

    first: AnyFormat
    second: AnyFormat
    grid: Grid

    def __post_init__(self) -> None:
        if not isinstance(self.grid, Grid):
            raise WorkbenchError('Anatomy takes its problems from a Grid, as in Grid(tiers="r-trivial", problems=50).')
        self._set(first=load_format(self.first), second=load_format(self.second))
        _ = self.walks  # Refuses formats that word these problems alike.

    @classmethod
    def from_flags(cls, problems: dict[str, Any], **options: Any) -> Self:
        if not isinstance(grid := generated(**problems), Grid):
            raise WorkbenchError("Anatomy makes problems of its own. Drop --preset.")
        if len(grid.formats) != 2:
            raise WorkbenchError("Anatomy needs two different formats, as in --formats python,spreadsheet.")
        return cls(grid.formats[0], grid.formats[1], grid)

    @cached_property
    def walks(self) -> _Walks:
        mixer = Mixer(load_format(self.first), load_format(self.second), self.grid.tiers, self.grid.family)
        return _Walks(mixer, self.grid.changed(formats=self.first))

    @property
    def label(self) -> str:
        mixer = self.walks.mixer
        return f"anatomy of {mixer.first.name} against {mixer.second.name}, {len(self.walks):,} trials"

    def rounds(self, progress: Progress) -> Iterator[Round]:
        yield Round([Batch(self.walks)])

    def finding(self, evidence: Evidence) -> AnatomyFinding:
        effects = Effects(self.walks.mixer, evidence.trials, evidence.is_partial)
        shown = in_words(in_words(effects.table, ("effect", "low", "high"), signed), ("p",), "{:.2g}".format)
        wordings = shown[["part", "first", "second"]].itertuples(index=False)
        listing = "\n".join(f"\n{part}:\n    {before}\n  → {after}" for part, before, after in wordings)
        shown = shown.drop(columns=["first", "second"])
        return AnatomyFinding(
            evidence,
            effects.table,
            effects.sentence,
            details=effects.whole.detail,
            missing=evidence.unanswered,
            shown=shown,
            listing=listing,
            effects=effects,
        )


def repair_test(grid: Grid, original: Format, repaired: Format) -> Grid | None:
    """None until something is reworded. Each wording gets new problems, so none can be fitted to those seen so far."""
    wording = replace(repaired, name=original.name).fingerprint
    if wording == original.fingerprint:
        return None
    return grid.changed(formats=(original, repaired), seed=(grid.seed + 1 + derive_seed(wording) % 10**6) % MAX_SEED)
