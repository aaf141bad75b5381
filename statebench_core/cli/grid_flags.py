"""The flags that choose problems, shared by `run`, `audit` and `dataset build`."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any

from typer import Option

from statebench_core.cli.terminal import say, showing_status
from statebench_core.datasets.choosing import Generated, filtered, generated
from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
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

    def generated(self) -> Generated:
        return generated(**self.given())

    def prompts(self, dataset: str | None, split: str | None) -> Prompts:
        if dataset is None:
            if split:
                raise WorkbenchError("--split chooses among a dataset's files. Add --dataset, or drop it.")
            return self.generated()
        opened = filtered(dataset, split, **self.given())
        with showing_status("Reading the dataset"):
            warning = opened.warning()
        if warning:
            say(warning)
        return opened
