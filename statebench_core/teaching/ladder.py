"""Four algorithms and the recorded models, on the same simple problems of each tier."""

from functools import lru_cache

import pandas as pd

from statebench_core.formats.grid import Grid
from statebench_core.models.baselines import LADDER
from statebench_core.problems.tiers import TIERS
from statebench_core.teaching.games import GAME_NAMES, WAYS_OF_READING
from statebench_core.teaching.grid import grid_models
from statebench_core.teaching.lessons import baseline_cells
from statebench_core.teaching.race import FORMAT, PROBLEMS, VARIABLES, lesson_cells
from statebench_core.teaching.remarks import in_a_row

_COLUMNS = ["who", "tier", "right", "scored"]


def ladder_lengths() -> list[int]:
    return sorted(set(lesson_cells()["length"].tolist()))


@lru_cache(maxsize=8)
def algorithm_scores(length: int) -> pd.DataFrame:
    grid = Grid(simple=True, formats=FORMAT, variables=VARIABLES, lengths=length, problems=PROBLEMS)
    cells = baseline_cells(LADDER, [grid], "tier")
    return cells.assign(who=cells["strategy"].map(WAYS_OF_READING))[_COLUMNS]


def model_scores(length: int) -> pd.DataFrame:
    """A row for every model and tier. The counts are missing where the model's curve had ended."""
    cells = lesson_cells()
    everything = pd.MultiIndex.from_product([grid_models(), TIERS], names=["who", "tier"]).to_frame(index=False)
    return everything.merge(cells.loc[cells["length"] == length, _COLUMNS], how="left")


def model_remarks(scores: pd.DataFrame) -> list[str]:
    """For each model, the games in which it gets more than half right."""
    sentences = []
    for model, rows in scores.dropna().groupby("who", sort=False):
        won = [GAME_NAMES[tier] for tier in rows.loc[2 * rows["right"] > rows["scored"], "tier"]]
        if len(won) == len(TIERS):
            sentences.append(f"{model} gets most problems right in all four games.")
        elif won:
            sentences.append(f"{model} gets most problems right only in {in_a_row(won)}.")
        else:
            sentences.append(f"{model} gets no more than half right in any game.")
    return sentences
