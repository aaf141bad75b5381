"""Grids and datasets: choosing, building, checking and auditing them."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from statebench_core.datasets.ai2.test_set import PublishedPrompts
from statebench_core.datasets.build.chat_length import describe_length, may_be_cut
from statebench_core.datasets.build.options import BuildOptions, build_with
from statebench_core.datasets.choosing import Generated, filtered, generated
from statebench_core.datasets.read import check
from statebench_core.datasets.read.dataset import Dataset
from statebench_core.errors import WorkbenchError, warn
from statebench_core.formats import grid
from statebench_core.formats.prompt import Prompt
from statebench_core.problems.guessers import LAST_LINES
from statebench_core.settings import with_fields_of
from statebench_core.studies.study import checked_prompts

if TYPE_CHECKING:
    import pandas as pd


class Grid(grid.Grid):
    """`problems` source problems per variable count and length, each shown in every tier and format.

    With `preset="ai2-test"` they are Ai2's published problems, and the other keywords narrow them.
    """

    # An editor sees the inherited keywords.
    if not TYPE_CHECKING:
        _inherited = inspect.signature(grid.Grid)
        _preset = inspect.Parameter("preset", inspect.Parameter.KEYWORD_ONLY, default=None)
        __signature__ = _inherited.replace(parameters=[*_inherited.parameters.values(), _preset])

        def __new__(cls, *, preset: str | None = None, **given: Any) -> Generated:
            return super().__new__(cls) if preset is None else generated(preset, **given)

        def __init__(self, *, preset: None = None, **given: Any) -> None:
            super().__init__(**given)


def load_dataset(
    path: str | Path,
    *,
    split: str | None = None,
    tiers: str | Iterable[str] | None = None,
    formats: str | Path | Iterable[str | Path] | None = None,
    variables: int | Iterable[int] | None = None,
    lengths: int | Iterable[int] | None = None,
    problems: int | None = None,
) -> Dataset:
    """The prompts in a file, a folder or `hub:CONFIG/STRATUM`. Index it, iterate it or run it.

    The keywords keep some of its rows; `problems` keeps the first so many of each cell.
    """
    kept = {"tiers": tiers, "formats": formats, "variables": variables, "lengths": lengths, "problems": problems}
    dataset = filtered(path, split, **kept)
    if warning := dataset.warning():
        warn(warning)
    return dataset


@dataclass(frozen=True)
class _BuildArguments(BuildOptions):
    out: str | Path
    grid: Generated = field(default_factory=Grid)


@with_fields_of(_BuildArguments)
def build_dataset(given: _BuildArguments) -> Dataset:
    """Write a grid's problems as a folder in Ai2's layout, and return it as `load_dataset` would."""
    from tqdm.auto import tqdm

    if not isinstance(given.grid, grid.Grid | PublishedPrompts):
        raise WorkbenchError("A dataset is built from a Grid, as in build_dataset('folder', Grid(problems=100)).")
    with tqdm(unit="problem", disable=None) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        manifest = build_with(given, Path(given.out), given.grid, show, tell=bar.set_description_str)
    if may_be_cut(manifest):
        warn(describe_length(manifest))
    return Dataset(given.out)


def check_dataset(path: str | Path | Dataset) -> check.Check:
    """Run every row of every split again. `faults` names those whose answer is wrong."""
    dataset = path if isinstance(path, Dataset) else Dataset(path)
    outcome = check.check_dataset(dataset)
    if warning := dataset.warning():
        warn(warning)
    return outcome


def audit(prompts: Prompt | grid.Prompts, *, last_lines: int = LAST_LINES, mode: str = "choice") -> "pd.DataFrame":
    """What guessers that do not track the state score on a Grid or a dataset: a row for each guesser and cell."""
    from statebench_core.analysis.guessing.audit import audit as score_guessers

    return score_guessers(checked_prompts(prompts), last_lines, mode)
