"""Format anatomy: each problem walks from one format to another, a part at a time."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.prompt import Prompt, render
from statebench_core.formats.variants.mixtures import Mixer
from statebench_core.hashing import derive_seed
from statebench_core.problems.spec import MAX_SEED
from statebench_core.running.rounds import Batch, Round, Study
from statebench_core.running.runner import Job


class AnatomyStudy(Study):
    """The grid gives the problems. Its own formats are not used."""

    def __init__(self, first: Format, second: Format, grid: Grid) -> None:
        self._grid = copy(grid)
        self._grid.formats = (first,)
        self.mixer = Mixer(first, second, grid.tiers, grid.family)
        self.label = f"anatomy of {first.name} against {second.name}, {len(self):,} trials"

    def __len__(self) -> int:
        return len(self._grid) * (len(self.mixer.groups) + 1)

    def __iter__(self) -> Iterator[Prompt]:
        # A problem's whole walk comes before the next one's, so that a stopped run wastes next to nothing.
        for prompt in self._grid:
            problem = prompt.problem
            for format in self.mixer.walk(problem.problem_id, problem.tier)[1]:
                yield render(problem, format)

    def next_round(self, job: Job) -> Round:
        return [] if job.total else [Batch(self)]


def repair_test(grid: Grid, original: Format, repaired: Format) -> Grid | None:
    """None until something is reworded. Each wording gets new problems, so none can be fitted to those seen so far."""
    wording = replace(repaired, name=original.name).fingerprint
    if wording == original.fingerprint:
        return None
    test = copy(grid)
    test.formats = original, repaired
    test.seed = (grid.seed + 1 + derive_seed(wording) % 1_000_000) % MAX_SEED
    return test
