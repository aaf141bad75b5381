"""The recorded grid: three real models on simple problems, by tier, format, variables and length."""

import math
from functools import cache
from typing import NamedTuple

import pandas as pd

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.results import labelled
from statebench_core.formats.format import FINGERPRINT_DIGITS
from statebench_core.formats.prompt import Prompt
from statebench_core.store.columns import FRAME_COLUMNS
from statebench_core.store.recorded import bundled_runs
from statebench_core.store.trial import Trial
from statebench_core.teaching.recorded import GRID_RUNS, runs_by_name

HOW_THEY_WERE_ASKED = "The recorded models did not chat: each was given the answer with a blank to fill in."


class Point(NamedTuple):
    tier: str
    format: str
    variables: int
    length: int


@cache
def grid_frame() -> pd.DataFrame:
    """A row for each trial, the largest model first."""
    runs = [runs_by_name()[name] for name in GRID_RUNS]
    frame = labelled(pd.concat([bundled_runs().table(FRAME_COLUMNS, run.run_id) for run in runs]))
    return frame.assign(setup=frame["who"])


@cache
def grid_cells() -> pd.DataFrame:
    """Accuracy for each model, in the column `who`, at each point."""
    return accuracy_by(grid_frame(), ["who", *Point._fields])


@cache
def grid_models() -> list[str]:
    return list(grid_frame()["who"].unique())


@cache
def _trial_ids() -> dict[tuple[str, str, str, int], list[str]]:
    frame = grid_frame()
    keys = [frame["problem_id"], frame["tier"], frame["format_id"].str[:FINGERPRINT_DIGITS], frame["length"]]
    return {key: frame["trial_id"].to_numpy()[rows].tolist() for key, rows in frame.groupby(keys).indices.items()}  # type: ignore[misc]


@cache
def _trial(trial_id: str) -> Trial | None:
    return bundled_runs().trial(trial_id)


def recorded_answers(prompt: Prompt) -> list[Trial]:
    """What the recorded models answered to this very prompt."""
    problem = prompt.problem
    ids = _trial_ids().get((problem.problem_id, problem.tier, prompt.format.fingerprint, problem.length), [])
    return [trial for trial in map(_trial, ids) if trial and trial.condition.family == problem.family]


def nearest_point(wanted: Point) -> Point:
    """The recorded point that keeps most of what was chosen: first the tier, and last the length.

    Between formats that do equally well it takes Python, in which most was recorded.
    """

    def distance(point: Point) -> tuple[bool, bool, float, float, bool]:
        variables, length = (abs(math.log(point[at] / wanted[at])) for at in (2, 3))  # type: ignore[operator]
        return point.tier != wanted.tier, point.format != wanted.format, variables, length, point.format != "python"

    points = grid_cells()[list(Point._fields)].drop_duplicates().itertuples(index=False)
    return min((Point(tier, format, int(count), int(length)) for tier, format, count, length in points), key=distance)
