"""From a user's choices to prompts: a grid, Ai2's published problems, or some rows of a dataset."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from statebench_core.datasets.ai2 import test_set
from statebench_core.datasets.read.dataset import Dataset, Selection
from statebench_core.errors import WorkbenchError, check_range, unknown
from statebench_core.formats.grid import MAX_PROBLEMS, Grid
from statebench_core.settings import changed

Generated = Grid | test_set.PublishedPrompts

_FILTERS = ("tiers", "formats", "variables", "lengths", "problems")


def generated(preset: str | None = None, **given: Any) -> Generated:
    """`given` are a Grid's keywords. They narrow a preset, and one that is left out does not."""
    grid = Grid(**given)
    if preset is None:
        return grid
    if str(preset).strip().lower() != test_set.PRESET:
        raise unknown("preset", preset, [test_set.PRESET])
    own = {"seed": test_set.SEED, "values": test_set.VALUES}
    changes = [name for name, value in own.items() if name in given and getattr(grid, name) != value]
    _refuse_others([*changes, *changed(grid.family)], ("filler", "filler_level"), "the preset")
    checked = vars(grid) | vars(grid.family)
    narrowing = {name: checked[name] for name in (*_FILTERS, "filler", "filler_level") if given.get(name) is not None}
    sources = test_set.select_published(**{name: narrowing[name] for name in narrowing.keys() - {"tiers", "formats"}})
    return test_set.PublishedPrompts(sources, grid.tiers, grid.formats, narrowing)


def filtered(path: str | Path, split: str | None = None, **given: Any) -> Dataset:
    """`given` are a Grid's keywords. Here they keep some rows; `problems` keeps the first so many of each cell."""
    _refuse_others(given, _FILTERS, "a dataset")
    problems = given.get("problems")
    selection = Selection(
        tiers=_several(given.get("tiers")),
        formats=list(map(str, _several(given.get("formats")))),
        variables=[_whole("Variables", each) for each in _several(given.get("variables"))],
        lengths=[_whole("Lengths", each) for each in _several(given.get("lengths"))],
        problems=None if problems is None else check_range("Problems", problems, 1, MAX_PROBLEMS),
        split=split,
    )
    return Dataset(path, selection)


def _several(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _whole(name: str, value: object) -> int:
    return check_range(name, value, 0, 2**31)


def _refuse_others(given: Iterable[str], allowed: Iterable[str], what: str) -> None:
    for name in sorted(set(given) - set(allowed)):
        raise WorkbenchError(f"--{name.replace('_', '-')} cannot change {what}, whose problems are fixed. Drop it.")
