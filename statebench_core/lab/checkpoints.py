"""Trained models on disk: NAME.safetensors for the weights, NAME.json for the log. Needs no torch."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import orjson

from statebench_core.errors import WorkbenchError, unknown
from statebench_core.lab.recipe import Recipe
from statebench_core.locations import home, sample_data
from statebench_core.output import whole_file

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")


class Progress(NamedTuple):
    """The mean loss since the last report, and exact match on validation problems of the training length."""

    step: int
    loss: float
    accuracy: float


class Spread(NamedTuple):
    """The 5th, 50th and 95th percentile of one head's eigenvalue on one kind of statement."""

    layer: int
    head: int
    statement: str
    low: float
    median: float
    high: float


@dataclass(frozen=True)
class TrainingLog:
    recipe: Recipe
    parameters: int
    device: str
    seconds: float
    cpu_seconds: float
    progress: tuple[Progress, ...]
    validation: tuple[tuple[int, float], ...]
    """Lengths, each with the finished network's exact match on validation problems."""
    eigenvalues: tuple[Spread, ...]


def user_folder() -> Path:
    return home() / "lab"


def shipped_folder() -> Path:
    return sample_data() / "lab"


def available_models() -> list[str]:
    """Names without `lab/`: the user's own, then the shipped ones."""
    return list(_weight_files())


def find_weights(name: str) -> Path:
    files = _weight_files()
    if name not in files:
        raise unknown("lab model", name, files, ", or make one with `statebench train`")
    return files[name]


def _weight_files() -> dict[str, Path]:
    files: dict[str, Path] = {}
    for folder in (user_folder(), shipped_folder()):
        for path in sorted(folder.glob("*.safetensors"), key=lambda path: path.stem):
            if path.with_suffix(".json").is_file():
                files.setdefault(path.stem, path)
    return files


def free_name(recipe: Recipe, wanted: str | None = None) -> str:
    """A name that no model has. Reusing one would put two models' results under one label."""
    taken = {path.stem for folder in (user_folder(), shipped_folder()) for path in folder.glob("*.json")}
    if wanted is None:
        stem = f"my-{recipe.architecture}-{recipe.tier}"
        return next(name for name in chain([stem], (f"{stem}-{n}" for n in count(2))) if name not in taken)
    name = wanted.strip().lower().removeprefix("lab/")
    if not _NAME.fullmatch(name):
        raise WorkbenchError(
            f"{wanted[:70]!r} cannot name a model. Use up to 60 letters, digits, hyphens and underscores."
        )
    if name in taken:
        raise WorkbenchError(f"There is already a model called lab/{name}. Choose another name.")
    return name


def writable(folder: Path) -> None:
    """Called before training, so that a bad folder does not cost a finished model."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise WorkbenchError(
            f"Cannot save models in {folder}: {error.strerror}. Set STATEBENCH_HOME to a folder you can write to."
        ) from None


def save(folder: Path, name: str, weights: bytes, log: TrainingLog) -> None:
    """The log comes last, so an interrupted save leaves nothing that looks like a model."""
    with whole_file(folder / f"{name}.safetensors") as file:
        file.write(weights)
    with whole_file(folder / f"{name}.json") as file:
        file.write(orjson.dumps(asdict(log), default=list, option=orjson.OPT_APPEND_NEWLINE))


def read_log(path: Path) -> TrainingLog:
    try:
        fields = orjson.loads(path.read_bytes())
        fields["recipe"] = Recipe(**fields["recipe"])
        fields["progress"] = tuple(Progress(*row) for row in fields["progress"])
        fields["validation"] = tuple((length, accuracy) for length, accuracy in fields["validation"])
        fields["eigenvalues"] = tuple(Spread(*row) for row in fields["eigenvalues"])
        return TrainingLog(**fields)
    except (OSError, ValueError, TypeError, KeyError, WorkbenchError):
        raise WorkbenchError(f"{path} is not a training log. Delete it and train the model again.") from None


def read_logs(folder: Path) -> dict[str, TrainingLog]:
    """Every readable log, by name. A damaged one is reported when its model is run."""
    logs = {}
    for path in sorted(folder.glob("*.json"), key=lambda path: path.stem):
        with suppress(WorkbenchError):
            logs[path.stem] = read_log(path)
    return logs
