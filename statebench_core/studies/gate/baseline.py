"""The gate file: which problems were put to a model, how, and which it got right."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import GATE, Prompt, render
from statebench_core.hashing import digest
from statebench_core.problems.family import Family
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_LENGTH, Spec
from statebench_core.running.run_settings import TERMS, RunSettings
from statebench_core.settings import changed, offered
from statebench_core.textfiles import decode, read_limited

VERSION, MARK = 1, "statebench_gate"
RIGHT, WRONG, UNSCORED = "1", "0", "-"
LEAST_MARGIN, MOST_MARGIN = 0.02, 0.5
_MAX_BYTES = 2_000_000
# The search for the length takes its problems from 0 up, and those of the gate must be others.
_FIRST_INDEX = 1_000_000
# These say what is behind the name, or how to reach it. They are what a gate is there to compare, so they may differ.
_FREE = (*TERMS, "base_url", "variant", "precision", "revision", "context_window")
_RECORD_AGAIN = "Restore it, or make a new one with --record."


def pinned(settings: RunSettings) -> dict[str, Any]:
    return {name: value for name, value in changed(settings).items() if name not in _FREE}


def format_entry(format: Format) -> str | dict[str, Any]:
    is_built_in = format.name in BUILTIN_FORMATS and format == load_format(format.name)
    return format.name if is_built_in else dict(json.loads(format.definition))


class Cell(BaseModel, frozen=True, extra="forbid"):
    tier: str
    format: str | dict[str, Any]
    length: Annotated[int, Field(ge=1, le=MAX_LENGTH)]

    @cached_property
    def surface(self) -> Format:
        if isinstance(self.format, dict):
            return Format.from_definition(json.dumps(self.format))
        if self.format not in BUILTIN_FORMATS:
            raise ValueError(f"no format is named {self.format!r:.40}")
        return load_format(self.format)

    def __str__(self) -> str:
        return f"{self.tier} in {self.surface.name} at length {self.length:,}"


class Baseline(BaseModel, extra="forbid"):
    statebench_gate: Literal[1] = 1
    model: str
    recorded_on: str
    margin: Annotated[float, Field(ge=LEAST_MARGIN, le=MOST_MARGIN)]
    settings: dict[str, str | bool | int | float]
    problems: dict[str, str | bool | int | float | None]
    """What they all share, as keywords of a Grid."""
    cells: Annotated[list[Cell], Field(min_length=1, max_length=100)]
    outcomes: list[Annotated[str, Field(pattern=r"^[01-]+$")]] = []
    checksum: str = ""

    @field_validator("settings", "problems")
    @classmethod
    def _with_fractions(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Other programs write 0.0 as 0, which is the same setting and must give the same checksum."""
        fractions = {field.name for record in (RunSettings, Family) for field in offered(record) if field.type is float}
        return {
            name: float(value) if name in fractions and type(value) is int else value for name, value in given.items()
        }

    @property
    def marks(self) -> str:
        return "".join(self.outcomes)

    def specs(self, count: int) -> Iterator[tuple[Spec, Format]]:
        """Each problem's cell is drawn at random, so that one test holds for all the cells together."""
        shared: dict[str, Any] = self.problems
        grid, draw = Grid(tiers=self.cells[0].tier, formats=self.cells[0].surface, **shared), Random(0)
        for index in range(_FIRST_INDEX, _FIRST_INDEX + count):
            cell = self.cells[int(draw.random() * len(self.cells))]
            yield grid.spec(cell.tier, grid.variables[0], cell.length, index), cell.surface

    def _checksum(self) -> str:
        """It covers a few prompts too, so that a release which worded them otherwise would be noticed."""
        prompts = (prompt_of(*each).prefix for each in self.specs(3))
        return digest(json.dumps(self.model_dump(exclude={"checksum", "margin"}), sort_keys=True), *prompts)[:16]

    def text(self, marks: str) -> str:
        whole = self.model_copy(update={"outcomes": [marks[start : start + 60] for start in range(0, len(marks), 60)]})
        return json.dumps(whole.model_dump() | {"checksum": whole._checksum()}, indent=2, ensure_ascii=False) + "\n"

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        if not path.exists():
            raise WorkbenchError(f"There is no gate file {path}. Check the path, or make one with --record.")
        text = decode(read_limited(path, _MAX_BYTES), path.name).removeprefix("\ufeff")
        try:
            document = json.loads(text)
            if not isinstance(document, dict) or MARK not in document:
                raise WorkbenchError(f"{path} is no gate file. Give one that --record wrote.")
            if isinstance(document[MARK], int) and document[MARK] > VERSION:
                raise WorkbenchError(
                    f"{path} is of version {document[MARK]}, which is newer than this workbench. Upgrade it."
                )
            baseline = cls.model_validate(document)
            with suppress(WorkbenchError):
                if baseline.checksum == baseline._checksum():
                    return baseline
            cause = "its contents no longer match its checksum"
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"`{'.'.join(map(str, first['loc']))}`: {first['msg'].lower()}"
        except (ValueError, TypeError, RecursionError) as error:
            cause = str(error)[:100]
        raise WorkbenchError(f"The gate file {path} is damaged: {cause}. {_RECORD_AGAIN}")

    def adopted_by(self, settings: RunSettings) -> RunSettings:
        """The recorded settings need not be given again. One that is given must be the same."""
        for name, value in pinned(settings).items():
            check_same(name, value, self.settings.get(name))
        if unknown := self.settings.keys() - {field.name for field in fields(RunSettings) if field.name not in _FREE}:
            raise WorkbenchError(
                f"The gate file has the setting {min(unknown)!r:.40}, which no gate keeps. {_RECORD_AGAIN}"
            )
        recorded: dict[str, Any] = self.settings | pinned(settings)
        return replace(settings, **recorded)


def check_same(name: str, given: object, recorded: object) -> None:
    if given != recorded:
        was = "without it" if recorded is None else f"with {recorded!r:.60}"
        raise WorkbenchError(
            f"--{name.replace('_', '-')} is {given!r:.60} here, and the gate was recorded {was}. "
            "Drop it, or make a new file with --record."
        )


def prompt_of(spec: Spec, format: Format) -> Prompt:
    return replace(render(make_problem(spec), format), role=GATE)
