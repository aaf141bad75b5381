"""The flags that choose problems, shared by `run`, `audit` and `dataset build`."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any

from typer import Option

from statebench_core.cli.terminal import say, showing_status
from statebench_core.datasets.ai2 import test_set
from statebench_core.datasets.read.dataset import Dataset, Selection
from statebench_core.errors import WorkbenchError, check_range, unknown
from statebench_core.formats.grid import MAX_PROBLEMS, Grid, Prompts
from statebench_core.problems.family import Family
from statebench_core.settings import Setting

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

    tiers: Annotated[list[str] | None, Setting("Tiers", "With commas between. Default: all four.")] = None
    formats: Annotated[list[str] | None, Setting("Formats", "Names or TOML files. Default: integer-code.")] = None
    variables: Annotated[list[str] | None, Setting("Variables", "Default: 5.")] = None
    lengths: Annotated[
        list[str] | None,
        Setting("Lengths", "Assignments after the first ones. Default: 8,16,32, or 16,32,64 if sealed."),
    ] = None
    problems: Annotated[int | None, Setting("Problems", "Problems a cell. Default: 10, or 200 in an audit.")] = None
    seed: Annotated[int | None, Setting("Seed", "Default: 0.")] = None
    values: Annotated[int | None, Setting("Values", "Default: 100.")] = None
    preset: Annotated[str | None, Setting("Preset", "ai2-test: Ai2's published problems. Grid flags narrow it.")] = None
    family: Annotated[dict[str, Any], Family] = field(default_factory=dict)

    def given(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None and name != "family"}
        given |= {name: _items(given[name]) for name in ("tiers", "formats") if name in given}
        given |= {name: _numbers(name, given[name]) for name in ("variables", "lengths") if name in given}
        return given | self.family

    def _refuse(self, what: str, *names: str) -> None:
        if name := next((name for name in names if name in self.given()), None):
            raise WorkbenchError(f"--{name.replace('_', '-')} cannot change {what}, whose problems are fixed. Drop it.")

    def generated(self) -> Grid | test_set.PublishedPrompts:
        given = self.given()
        preset = given.pop("preset", None)
        grid = Grid(**given)
        if preset is None:
            return grid
        if preset.lower() != test_set.PRESET:
            raise unknown("preset", preset, [test_set.PRESET])
        filler, level = self.family.get("filler"), self.family.get("filler_level", "").lower() or None
        fixed = self.family.keys() - {"filler", "filler_level"}
        fixed |= {
            name for name, own in (("seed", test_set.SEED), ("values", test_set.VALUES)) if given.get(name) != own
        }
        self._refuse("the preset", *sorted(fixed))
        sources = test_set.select_published(given.get("variables"), given.get("lengths"), self.problems, filler, level)
        return test_set.PublishedPrompts(sources, grid.tiers, grid.formats)

    def prompts(self, dataset: str | None, split: str | None) -> Prompts:
        if dataset is None:
            if split:
                raise WorkbenchError("--split chooses among a dataset's files. Add --dataset, or drop it.")
            return self.generated()
        self._refuse("a dataset", "seed", "values", *self.family, "preset")
        if self.problems is not None:
            check_range("Problems", self.problems, 1, MAX_PROBLEMS)
        opened = Dataset(dataset, Selection(**self.given(), split=split))
        with showing_status("Reading the dataset"):
            warning = opened.warning()
        if warning:
            say(warning)
        return opened
