"""Uploaded dataset files. They are kept under an id made from their contents, so that an address can name them."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from statebench_core.datasets.read.dataset import Dataset
from statebench_core.errors import WorkbenchError
from statebench_core.hashing import digest
from statebench_core.locations import home


def keep_uploads(files: Sequence[tuple[str, bytes]]) -> str:
    """`files` are names with contents. Each gets a folder of its own, since built datasets repeat their file names."""
    upload_id = digest(*((name, hashlib.sha256(content).hexdigest()) for name, content in files))
    kept = home() / "uploads" / upload_id
    try:
        if not kept.is_dir():
            kept.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=kept.parent) as scratch:
                whole = Path(scratch, upload_id)
                for number, (name, content) in enumerate(files, 1):
                    path = whole / f"upload {number}" / PureWindowsPath(name).name
                    path.parent.mkdir(parents=True)
                    path.write_bytes(content)
                whole.rename(kept)
    except OSError as error:
        raise WorkbenchError(
            f"The upload cannot be kept in {kept.parent}: {error.strerror}. Open it by its path."
        ) from None
    return upload_id


def uploaded_dataset(upload_id: str) -> Dataset | None:
    """None if no such upload is kept here."""
    kept = home() / "uploads" / upload_id
    if not (re.fullmatch("[0-9a-f]{24}", upload_id) and (paths := sorted(kept.glob("upload */*")))):
        return None
    dataset = Dataset(paths[0] if len(paths) == 1 else kept, label=", ".join(path.name for path in paths))
    if unread := [path.name for path in paths if path not in dataset.files.values()]:
        raise WorkbenchError(
            f"{unread[0]} is not a .jsonl or .parquet file. Rename it, or upload the others without it."
        )
    return dataset
