"""The flags that choose problems, shared by `run`, `audit` and `dataset build`."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Annotated, Any

from typer import Option

from statebench_core.cli.terminal import say, showing_status
from statebench_core.datasets.ai2 import test_set
from statebench_core.datasets.read.dataset import Dataset, Selection
from statebench_core.errors import WorkbenchError, check_range, unknown
from statebench_core.formats.grid import DEFAULT_PROBLEMS, MAX_PROBLEMS, Grid, Prompts

DatasetFlag = Annotated[
    str | None,
    Option(
        metavar="PATH",
        help="A file, a folder or hub:CONFIG/STRATUM, in place of a grid. Grid flags filter it.",
    ),
]
SplitFlag = Annotated[str | None, Option(help="The dataset's split. Default: test.")]


def _items(texts: list[str]) -> list[str]:
    """A flag may be repeated, and each time may list several."""
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


def _numbers(flag: str, texts: list[str]) -> list[int]:
    given = f"{','.join(texts)!r:.40}"
    if any(re.fullmatch(r"0\d\d", item) for item in _items(texts)):
        raise WorkbenchError(
            f"--{flag} reads a comma as the start of another number; got {given}. Write 4096, not 4,096."
        )
    try:
        return list(map(int, _items(texts)))
    except ValueError:
        raise WorkbenchError(f"--{flag} takes whole numbers with commas between, as in 8,64; got {given}.") from None


@dataclass(frozen=True)
class GridFlags:
    """None means that the flag was not given."""

    tiers: Annotated[list[str] | None, Option(help="With commas between. Default: all four.")] = None
    formats: Annotated[list[str] | None, Option(help="Names or TOML files. Default: integer-code.")] = None
    variables: Annotated[list[str] | None, Option(help="Default: 5.")] = None
    lengths: Annotated[list[str] | None, Option(help="Assignments after the initial ones. Default: 8,16,32.")] = None
    problems: Annotated[int | None, Option(help=f"Problems a cell. Default: {DEFAULT_PROBLEMS}.")] = None
    seed: Annotated[int | None, Option(help="Default: 0.")] = None
    values: Annotated[int | None, Option(help="Default: 100.")] = None
    filler: Annotated[float | None, Option(help="Share of lines that change nothing, up to 0.9.")] = None
    filler_level: Annotated[str | None, Option(help="easy, medium or hard. Default: easy.")] = None
    strict: Annotated[bool, Option("--strict", help="Draw the solvable tier's deltas independently.")] = False
    preset: Annotated[str | None, Option(help="ai2-test: Ai2's published problems. Grid flags narrow it.")] = None

    def _given(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None and value is not False}
        given |= {name: _items(given[name]) for name in ("tiers", "formats") if name in given}
        return given | {name: _numbers(name, given[name]) for name in ("variables", "lengths") if name in given}

    def _refuse(self, what: str, *names: str) -> None:
        if name := next((name for name in names if name in self._given()), None):
            raise WorkbenchError(f"--{name.replace('_', '-')} cannot change {what}, whose problems are fixed. Drop it.")

    def generated(self) -> Grid | test_set.PublishedPrompts:
        given = self._given()
        preset = given.pop("preset", None)
        grid = Grid(**given)
        if preset is None:
            return grid
        if preset.lower() != test_set.PRESET:
            raise unknown("preset", preset, [test_set.PRESET])
        self._refuse(
            "the preset",
            "strict",
            *["seed"] * (self.seed != test_set.SEED),
            *["values"] * (self.values != test_set.VALUES),
        )
        level = self.filler_level and self.filler_level.lower()
        sources = test_set.select_published(
            given.get("variables"), given.get("lengths"), self.problems, self.filler, level
        )
        return test_set.PublishedPrompts(sources, grid.tiers, grid.formats)

    def prompts(self, dataset: str | None, split: str | None) -> Prompts:
        if dataset is None:
            if split:
                raise WorkbenchError("--split chooses among a dataset's files. Add --dataset, or drop it.")
            return self.generated()
        self._refuse("a dataset", "seed", "values", "filler", "filler_level", "strict", "preset")
        if self.problems is not None:
            check_range("Problems", self.problems, 1, MAX_PROBLEMS)
        opened = Dataset(dataset, Selection(**self._given(), split=split))
        with showing_status("Reading the dataset"):
            warning = opened.warning()
        if warning:
            say(warning)
        return opened


def with_grid_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads signatures, so the command's `grid` parameter is spelled out there as one flag a field."""
    flags = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in fields(GridFlags)
    ]

    @wraps(command)
    def gathered(**arguments: Any) -> None:
        command(grid=GridFlags(**{flag.name: arguments.pop(flag.name) for flag in flags}), **arguments)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for parameter in (flags if own.name == "grid" else [own])
    ]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
