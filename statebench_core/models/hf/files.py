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
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError
from tqdm.asyncio import tqdm_asyncio

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Channel, Stopped

_MODEL_FILE_ENDINGS = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt")


@dataclass(frozen=True)
class Source:
    location: str
    revision: str
    """The Hub's commit, or a hash of a folder's files."""
    is_folder: bool

    def open(self, auto_class: Any, channel: Channel, weights: bool = False, **options: Any) -> Any:
        """Load with a transformers class. The network is used only for files that are not here yet."""
        options |= {"trust_remote_code": False, "revision": None if self.is_folder else self.revision}
        with _explained(self.location):
            try:
                return auto_class.from_pretrained(self.location, local_files_only=True, **options)
            except OSError:
                if self.is_folder:
                    raise
            if weights:
                _download(self.location, self.revision, ["*.safetensors", "*.json"], channel)
            return auto_class.from_pretrained(self.location, **options)


def locate(location: str, channel: Channel) -> Source:
    folder = Path(location).expanduser()
    if folder.is_dir() or location.startswith(("/", ".", "~")):
        if not (folder / "config.json").is_file():
            raise WorkbenchError(f"{folder} has no config.json. Give the folder that save_pretrained wrote.")
        files = sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILE_ENDINGS)
        stamps = tuple((path, path.stat().st_size, path.stat().st_mtime_ns) for path in files)
        return Source(str(folder), _hash_files(stamps), is_folder=True)
    with _explained(location):
        cached = [hub.try_to_load_from_cache(location, name) for name in ("config.json", "tokenizer.json")]
        if all(isinstance(path, str) for path in cached):
            return Source(location, Path(str(cached[0])).parent.name, is_folder=False)
        small_files = [f"*{ending}" for ending in _MODEL_FILE_ENDINGS[2:]]
        return Source(location, _download(location, None, small_files, channel).name, is_folder=False)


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

    channel.status = f"Downloading {repository}"
    return Path(
        hub.snapshot_download(
            repository,
            revision=revision,
            allow_patterns=patterns,
            ignore_patterns=["*/*"],
            tqdm_class=Progress,
        )
    )


@contextmanager
def _explained(location: str) -> Iterator[None]:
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
        if "trust_remote_code" in str(error):
            raise WorkbenchError(
                f"{location} needs its own code to load, which is never run here. Serve it and use server/."
            ) from None
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0][:200].rstrip(".")
        raise WorkbenchError(
            f"Could not load {location}: {cause}. Check its name, the network and the free disk space."
        ) from None
