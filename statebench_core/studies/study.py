"""A study: its options, the rounds that it asks, and what it finds in the stored trials."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Self

from statebench_core.datasets.choosing import generated
from statebench_core.errors import WorkbenchError
from statebench_core.formats.choices import SealedGridChoice, sealed_by_default
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid, Prompts
from statebench_core.formats.prompt import Prompt
from statebench_core.hashing import digest
from statebench_core.problems.spec import SIMPLE_VARIABLES
from statebench_core.registry import STUDIES
from statebench_core.running.rounds import Work
from statebench_core.settings import check_settings

if TYPE_CHECKING:
    from statebench_core.studies.finding import Evidence, Finding
_USUAL_SIMPLE_LENGTH = 4


@dataclass(frozen=True)
class Study(Work):
    """A subclass's fields are its options. Its flags, keywords and controls are made from them.

    Its docstring is its help. It keeps no state, so one study can serve several jobs.
    """

    title: ClassVar[str]
    """Its section on Probe. Links hold it, so it never changes."""
    button: ClassVar[str]
    most_models: ClassVar[int] = 1
    ProblemFlags: ClassVar[type | None] = None
    """The flags that choose its problems, where Python takes a Grid or prompts in their place."""
    usual_grid: ClassVar[dict[str, Any]] = {}
    """In place of the usual defaults of its `ProblemFlags`."""
    default_settings: ClassVar[dict[str, Any]] = {}
    """In place of the usual defaults of `RunSettings`."""

    reads_any_run: ClassVar[bool] = False
    """Its finding can be made from the trials of a run that was not its own."""

    def __post_init__(self) -> None:
        check_settings(self)

    def _set(self, **options: Any) -> None:
        """For `__post_init__`, to put an option into its usual form."""
        vars(self).update(options)

    @classmethod
    def from_flags(cls, problems: dict[str, Any], **options: Any) -> Self:
        """`problems` are those of the `ProblemFlags` that were given."""
        return cls(**options)

    @property
    def label(self) -> str:
        return self.name

    @abstractmethod
    def finding(self, evidence: "Evidence") -> "Finding":
        """From what is stored, with no model."""

    def prepare_files(self) -> None:
        """Before a run from the command line or Python: raise if a file that its options name cannot be written."""

    def stored_options(self) -> dict[str, Any]:
        return _plain_settings({field.name: getattr(self, field.name) for field in fields(self) if field.repr})

    @classmethod
    def restored(cls, options: dict[str, Any]) -> Self:
        """Enough of the study for its finding."""
        return cls(**{field.name: _rich(options[field.name]) for field in fields(cls) if field.name in options})


def study_class(name: str) -> type[Study]:
    kind: type[Study] = resolve_name(f"statebench_core.studies.{STUDIES[name]}")
    return kind


@dataclass(frozen=True)
class GridStudy(Study):
    """A study of a Grid or of any list of prompts. Unless it is given some, it makes sealed ones."""

    ProblemFlags = SealedGridChoice
    usual_grid: ClassVar[dict[str, Any]] = {"tiers": "general", "lengths": 16, "problems": 20}

    grid: Prompts = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(grid=Grid(sealed=True, **self.usual_grid) if self.grid is None else checked_prompts(self.grid))

    @classmethod
    def from_flags(cls, problems: dict[str, Any], **options: Any) -> Self:
        usual = {} if problems.get("preset") else cls.usual_grid
        if problems.get("simple"):
            usual = usual | {"variables": SIMPLE_VARIABLES, "lengths": _USUAL_SIMPLE_LENGTH}
        return cls(generated(**sealed_by_default(usual | problems)), **options)


def checked_prompts(prompts: Prompt | Prompts) -> Prompts:
    prompts = [prompts] if isinstance(prompts, Prompt) else prompts
    if not hasattr(prompts, "__len__") or not all(isinstance(first, Prompt) for first in islice(prompts, 1)):
        raise WorkbenchError(
            "A run needs a Grid, a dataset or a list of prompts. `render` makes a prompt of a problem."
        )
    return prompts


@dataclass(frozen=True)
class Unlisted:
    """Stands for prompts that are not stored with a run's options. Its trials hold those that were asked."""

    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Prompt]:
        return iter(())


def _plain_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """A page finds its stored result by a hash of these. `simple` came later, so it is left out unless it is set."""
    return {name: _plain(value) for name, value in settings.items() if name != "simple" or value}


def _plain(value: Any) -> Any:
    if isinstance(value, Grid):
        keywords = value.keywords | ({} if value.family.filler else {"filler_level": None})
        return {"grid": _plain_settings(keywords)}
    if isinstance(value, Format):
        return {"format": value.definition}
    if isinstance(value, Path):
        return value.name
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple) and not any(isinstance(first, Prompt) for first in value[:1]):
        return list(map(_plain, value))
    # Prompts that are slow to make or to read have an identity of their own.
    identity = getattr(value, "identity", None) or digest(*((each.format.fingerprint, each.prefix) for each in value))
    return {"prompts": len(value), "id": identity}


def _rich(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_rich, value))
    if not isinstance(value, dict):
        return value
    if "grid" in value:
        return Grid(**{name: _rich(each) for name, each in value["grid"].items()})
    return Format.from_definition(value["format"]) if "format" in value else Unlisted(value["prompts"])
