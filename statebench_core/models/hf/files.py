"""Find a model's files, in a folder or on the Hugging Face Hub, and name their revision."""

import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import huggingface_hub as hub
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

ADAPTER_CONFIG = "adapter_config.json"
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_MODEL_FILE_ENDINGS = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt")
_SMALL_FILES = [f"*{ending}" for ending in _MODEL_FILE_ENDINGS[2:]]
# Without one of these a model may still load, but as another model: one with no chat template, say.
# Each comes with whether nearly every repository has it.
_DECISIVE_FILES = {
    "config.json": True,
    "tokenizer_config.json": True,
    "tokenizer.json": False,
    "chat_template.jinja": False,
    "chat_template.json": False,
    "generation_config.json": False,
    ADAPTER_CONFIG: False,
}
# In the order in which transformers looks for them.
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_GGUF = "Serve a GGUF model with llama.cpp or Ollama, and use server/ or ollama/."
_CHECK_THE_NETWORK = "Check its name, the network and the free disk space."
_CHECK_THE_FILES = "Check that its files are whole, or serve it and use server/."


@dataclass(frozen=True)
class Source:
    location: str
    folder: Path
    revision: str
    """The Hub's commit, or a hash of a folder's files."""
    is_on_hub: bool
    base: "Source | None" = None
    """For an adapter: the model that it was trained on."""

    @property
    def whole(self) -> "Source":
        """Where the configuration and the whole network's weights are."""
        return self.base or self

    def open(self, auto_class: Any, **options: Any) -> Any:
        """Load with a transformers class, from files that are here already."""
        with explained(self.location):
            return auto_class.from_pretrained(self.folder, local_files_only=True, trust_remote_code=False, **options)

    def read_json(self, name: str) -> dict[str, Any]:
        """Empty if there is no such file."""
        if not (path := self.folder / name).is_file():
            return {}
        with explained(self.location, f"Check its {name}."):
            return dict(json.loads(path.read_bytes()))

    def has(self, name: str) -> bool:
        """A file on the Hub counts before it is downloaded."""
        if (self.folder / name).is_file():
            return True
        return self.is_on_hub and _is_cached(self.location, self.folder, name) is False

    def fetch_weights(self, channel: Channel) -> None:
        if self.base:
            self.base.fetch_weights(channel)
        names = ADAPTER_WEIGHTS if self.base else _WEIGHT_FILES
        with explained(self.location, _CHECK_THE_NETWORK):
            for name in map(Path, names):
                if self.is_on_hub and not any(map(self._has_all_of, names)):
                    patterns = [f"{name.stem}*{name.suffix}", f"{name}.index.json"]
                    _download(self.location, self.revision, patterns, channel)

    def _has_all_of(self, name: str) -> bool:
        shards = self.read_json(f"{name}.index.json").get("weight_map", {}).values() or [name]
        return all((self.folder / shard).is_file() for shard in set(shards))


def locate(location: str, revision: str | None, channel: Channel) -> Source:
    """`revision` is a branch, tag or commit on the Hub. One that is in the cache is not looked up again."""
    source = _find(location, revision, channel)
    if _is_adapter(source):
        return replace(source, base=_base_of(source, channel))
    _check_has_config(source)
    return source


def _find(location: str, revision: str | None, channel: Channel) -> Source:
    folder = Path(location).expanduser()
    if folder.is_dir() or location.startswith(("/", ".", "~")):
        if revision:
            raise WorkbenchError(f"{folder} is a folder, which has no revisions. Drop --revision, or use hf/ORG/NAME.")
        if not folder.is_dir():
            advice = _GGUF if folder.suffix == ".gguf" else "Give the folder that save_pretrained wrote."
            raise WorkbenchError(f"{folder} is not a folder. {advice}")
        is_model = any((folder / name).is_file() for name in ("config.json", ADAPTER_CONFIG))
        files = sorted(path for path in folder.iterdir() if is_model and path.suffix in _MODEL_FILE_ENDINGS)
        stamps = tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in files)
        return Source(str(folder), folder, _hash_files(stamps), is_on_hub=False)
    with explained(location, _CHECK_THE_NETWORK):
        try:
            folder = _snapshot(location, revision, channel)
        except RevisionNotFoundError:
            raise WorkbenchError(
                f"{location} has no revision {revision!r:.60}. Its page on huggingface.co lists its branches and tags."
            ) from None
    return Source(location, folder, folder.name, is_on_hub=True)


def _is_adapter(source: Source) -> bool:
    """A merged model may still have the adapter's configuration lying beside it, but not its weights."""
    return source.has(ADAPTER_CONFIG) and (any(map(source.has, ADAPTER_WEIGHTS)) or not source.has("config.json"))


def _base_of(adapter: Source, channel: Channel) -> Source:
    """Whole weights in the adapter's own folder are not used unless it names them: they may have it merged in."""
    stated = adapter.read_json(ADAPTER_CONFIG)
    advice = f"Set base_model_name_or_path in its {ADAPTER_CONFIG} to the base model's folder or name."
    if adapter.has("config.json"):
        advice += f" If the weights beside it are already merged, delete {ADAPTER_CONFIG}."
    if not (name := stated.get("base_model_name_or_path")):
        raise WorkbenchError(f"{adapter.location} is an adapter that does not name its base model. {advice}")
    try:
        base = _find(str(name), None if Path(str(name)).is_dir() else stated.get("revision"), channel)
        _check_has_config(base)
    except WorkbenchError as error:
        cause = str(error).partition(". ")[0]
        raise WorkbenchError(
            f"{adapter.location} is an adapter, and its base model cannot be opened ({cause}). {advice}"
        ) from None
    return base


def _check_has_config(source: Source) -> None:
    if source.has("config.json"):
        return
    advice = "Give the folder that save_pretrained wrote."
    if inner := sorted(path.parent.name for path in source.folder.glob("*/*config.json")):
        advice = f"Give one of the folders in it, such as {inner[-1]}."
    elif any(source.folder.glob("*.gguf")) or source.location.upper().endswith("GGUF"):
        advice = _GGUF
    raise WorkbenchError(f"{source.location} has no config.json. {advice}")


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
def explained(location: str, advice: str = _CHECK_THE_FILES) -> Iterator[None]:
    """`advice` is for a failure whose cause is not recognised."""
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
        if isinstance(error, ImportError):
            advice = "Install the package that it needs, or serve it and use server/."
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:300].rstrip(".")
        raise WorkbenchError(f"Could not load {location}: {cause}. {advice}") from None
