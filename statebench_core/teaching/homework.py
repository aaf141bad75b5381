"""The worksheet's homework, which is done on the Build page, and the recorded answers to it."""

from dataclasses import dataclass
from urllib.parse import urlencode

from statebench_core.problems.tiers import TIERS
from statebench_core.teaching.grid import grid_models
from statebench_core.teaching.race import PROBLEMS, Round, lesson_cells

_LENGTHS = (1, 2, 4, 8)


@dataclass(frozen=True)
class Homework:
    model: str
    rounds: list[Round]

    @property
    def address(self) -> str:
        return f"/build?{urlencode(self.rounds[0].on_build)}"

    def first_lengths_under_half(self) -> dict[str, int | None]:
        """For each tier. None where the model got at least half right at every recorded length."""
        cells = lesson_cells()
        fallen = cells[(cells["who"] == self.model) & (cells["accuracy"] < 0.5)]
        return {tier: min(fallen.loc[fallen["tier"] == tier, "length"].tolist(), default=None) for tier in TIERS}


def homework(sheet: int) -> Homework:
    """It is about the largest recorded model."""
    return Homework(grid_models()[0], [Round("general", length, sheet % PROBLEMS) for length in _LENGTHS])
