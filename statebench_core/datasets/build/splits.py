"""The source problems of each split. No two splits share a program, in any tier."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from statebench_core.datasets.ai2.test_set import Source
from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.grid import MAX_PROBLEMS, Grid
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS

GUARANTEE = (
    "No two splits hold the same program in any tier. Every tier's program fixes the initial assignments and the "
    "order of targets, and a source is drawn again if those match a source of an earlier split."
)
SIMPLE_GUARANTEE = (
    "No two splits hold the same program in any tier, and no program begins with one of another split. A source is "
    "in one split at all its lengths, and is drawn again if its shortest program has the initial assignments and the "
    "order of targets of one in an earlier split."
)
ATTEMPTS = 100
# The test split is the grid's own problems. The others take indices that no grid reaches.
_FIRST_INDEX = {"validation": 10**12, "train": 2 * 10**12}


def skeletons(spec: Spec, shortest: int) -> set[bytes]:
    """One serves all tiers of Ai2's problems. Sealed and simple tiers each have lines of their own.

    A simple program begins with its shorter ones, so it is known by its opening at the dataset's `shortest` length.
    Otherwise a long training program could hold a short test program, line for line.
    """
    if spec.family.simple:
        spec = replace(spec, length=shortest)
    specs = map(spec.in_tier, TIERS) if spec.family.sealed or spec.family.simple else [spec]
    traces = [make_problem(each).trace for each in specs]
    parts = (trace.operands[trace.first_writes].tobytes() + trace.targets.tobytes() for trace in traces)
    return {hashlib.blake2b(part, digest_size=12).digest() for part in parts}


@dataclass(frozen=True)
class Splits:
    """`validation` and `train` count problems a cell, as the grid's `problems` does for test."""

    grid: Grid
    validation: int = 0
    train: int = 0

    def __post_init__(self) -> None:
        check_range("The validation size", self.validation, 0, MAX_PROBLEMS)
        check_range("The training size", self.train, 0, MAX_PROBLEMS)

    def flags(self) -> str:
        return f"{self.grid.flags()} --validation {self.validation} --train {self.train}"

    @property
    def guarantee(self) -> str:
        return SIMPLE_GUARANTEE if self.grid.family.simple else GUARANTEE

    def sizes(self) -> dict[str, int]:
        cells = len(self.grid.variables) * len(self.grid.lengths)
        counts = {"test": self.grid.problems, "validation": self.validation, "train": self.train}
        return {split: count * cells for split, count in counts.items() if count}

    def __iter__(self) -> Iterator[tuple[str, Source]]:
        """Keeps 12 bytes for each held-out source, and nothing for training ones."""
        held_out: set[bytes] = set()
        sizes = self.sizes()
        cells = list(product(self.grid.variables, self.grid.lengths))
        for split, size in sizes.items():
            drawn = set()
            for position in range(size):
                index, (variables, length) = position // len(cells), cells[position % len(cells)]
                if split == "test":
                    spec = self.grid.spec("general", variables, length, index)
                else:
                    spec = self._fresh(split, variables, length, index, held_out)
                if split != list(sizes)[-1]:
                    drawn |= skeletons(spec, min(self.grid.lengths))
                yield split, Source(spec, length)
            held_out |= drawn

    def _fresh(self, split: str, variables: int, length: int, index: int, held_out: set[bytes]) -> Spec:
        for attempt in range(ATTEMPTS):
            spec = self.grid.spec("general", variables, length, _FIRST_INDEX[split] + index * ATTEMPTS + attempt)
            if held_out.isdisjoint(skeletons(spec, min(self.grid.lengths))):
                return spec
        if self.grid.family.simple:
            length = min(self.grid.lengths)
        raise WorkbenchError(
            f"There are too few different problems with {variables} variables, {self.grid.values} values and length "
            f"{length} to keep the {split} split apart from the others. Raise one of those, or hold out fewer problems."
        )
