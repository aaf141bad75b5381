"""Find a model's files, in a folder or on the Hugging Face Hub, and name their revision."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import huggingface_hub as hub
import orjson
from huggingface_hub.errors import (
    CachedRepoTreeNotFoundError,
    GatedRepoError,
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from tqdm.asyncio import tqdm_asyncio

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Channel, Stopped
from statebench_core.models.hf.memory import is_out_of_memory

_MODEL_FILE_ENDINGS = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt")
_SMALL_FILES = [f"*{ending}" for ending in _MODEL_FILE_ENDINGS[2:]]
# Without one of these a model may still load, but as another model: one with no chat template, say.
# Each comes with whether nearly every repository has it.
_DECISIVE_FILES = {
    "config.json": True,
    "tokenizer_config.json": True,
    "tokenizer.json": False,
    "chat_template.jinja": False,
    "generation_config.json": False,
}
# In the order in which transformers looks for them.
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


@dataclass(frozen=True)
class Source:
    location: str
    folder: Path
    revision: str
    """The Hub's commit, or a hash of a folder's files."""
    is_on_hub: bool

    def open(self, auto_class: Any, **options: Any) -> Any:
        """Load with a transformers class, from files that are here already."""
        with explained(self.location):
            return auto_class.from_pretrained(self.folder, local_files_only=True, trust_remote_code=False, **options)

    def fetch_weights(self, channel: Channel) -> None:
        with explained(self.location):
            for name in map(Path, _WEIGHT_FILES):
                if self.is_on_hub and not self._has_weights():
                    patterns = [f"{name.stem}*{name.suffix}", f"{name}.index.json"]
                    _download(self.location, self.revision, patterns, channel)

    def _has_weights(self) -> bool:
        for name in _WEIGHT_FILES:
            index = self.folder / f"{name}.index.json"
            shards = orjson.loads(index.read_bytes())["weight_map"].values() if index.is_file() else [name]
            if all((self.folder / shard).is_file() for shard in set(shards)):
                return True
        return False


def locate(location: str, revision: str | None, channel: Channel) -> Source:
    """`revision` is a branch, tag or commit on the Hub. One that is in the cache is not looked up again."""
    folder = Path(location).expanduser()
    if folder.is_dir() or location.startswith(("/", ".", "~")):
        if revision:
            raise WorkbenchError(f"{folder} is a folder, which has no revisions. Drop --revision, or use hf/ORG/NAME.")
        if not (folder / "config.json").is_file():
            raise WorkbenchError(f"{folder} has no config.json. Give the folder that save_pretrained wrote.")
        files = sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILE_ENDINGS)
        stamps = tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in files)
        return Source(str(folder), folder, _hash_files(stamps), is_on_hub=False)
    with explained(location):
        try:
            folder = _snapshot(location, revision, channel)
        except RevisionNotFoundError:
            raise WorkbenchError(
                f"{location} has no revision {revision!r:.60}. Its page on huggingface.co lists its branches and tags."
            ) from None
    return Source(location, folder, folder.name, is_on_hub=True)


def _snapshot(repository: str, revision: str | None, channel: Channel) -> Path:
    """The cache's folder for this revision, with all but the weights in it."""
    try:
        folder = _cached(repository, revision)
    except LocalEntryNotFoundError:
        channel.status = f"Downloading {repository}"
        return _download(repository, revision, _SMALL_FILES, channel)
    # Whoever filled the cache may have wanted only some of the files, or been interrupted.
    if any(_is_cached(repository, folder, name) is not True for name in _DECISIVE_FILES):
        try:
            _download(repository, folder.name, _SMALL_FILES, channel)
        except Exception:
            channel.check()
    for name, is_usual in _DECISIVE_FILES.items():
        cached = _is_cached(repository, folder, name)
        if cached is False or (cached is None and is_usual):
            raise WorkbenchError(
                f"Only part of {repository} has been downloaded: {name} is missing. Check the network and run again."
            )
    return folder


def _is_cached(repository: str, folder: Path, name: str) -> bool | None:
    """True also if the repository has no such file. None if the cache cannot tell."""
    if hub.try_to_load_from_cache(repository, name, revision=folder.name):
        return True
    try:
        return all(file.path != name for file in hub.get_cached_repo_tree(repository, revision=folder.name))
    except CachedRepoTreeNotFoundError:
        return None


def _cached(repository: str, revision: str | None) -> Path:
    return Path(hub.snapshot_download(repository, revision=revision, allow_patterns=[], local_files_only=True))


@lru_cache(maxsize=8)
def _hash_files(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    total = hashlib.sha256()
    for path, _, _ in stamps:
        with path.open("rb") as file:
            total.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:40]


def _download(repository: str, revision: str | None, patterns: list[str], channel: Channel) -> Path:
    class Progress(tqdm_asyncio):  # type: ignore[type-arg]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.update(file=io.StringIO(), disable=False)
            super().__init__(*args, **options)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if self.unit == "B" and self.total:
                channel.status = f"Downloading {repository}: {self.n / 1e6:,.0f} of {self.total / 1e6:,.0f} MB"
            channel.check()

    options: dict[str, Any] = {"allow_patterns": patterns, "ignore_patterns": ["*/*"], "tqdm_class": Progress}
    return Path(hub.snapshot_download(repository, revision=revision, **options))


@contextmanager
def explained(location: str) -> Iterator[None]:
    try:
        yield
    except (Stopped, WorkbenchError):
        raise
    except GatedRepoError:
        raise WorkbenchError(f"{location} is gated. Accept its terms on huggingface.co and set HF_TOKEN.") from None
    except (RepositoryNotFoundError, HFValidationError):
        raise WorkbenchError(
            f"{location} is neither a folder nor a model on huggingface.co. Write hf/ORG/NAME or hf/PATH."
        ) from None
    except Exception as error:
        # The Hub client and transformers raise many unrelated types for a missing or unusable model.
        if is_out_of_memory(error):
            raise WorkbenchError(f"{location} does not fit in this device's memory. Choose a smaller model.") from None
        if "trust_remote_code" in str(error):
            raise WorkbenchError(
                f"{location} needs its own code to load, which is never run here. Serve it and use server/."
            ) from None
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
        raise WorkbenchError(
            f"Could not load {location}: {cause}. Check its name, the network and the free disk space."
        ) from None
