"""A built dataset's folder: its manifests, and how a finished draft takes its place there."""

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock, Timeout

from statebench_core.errors import WorkbenchError
from statebench_core.textfiles import decode, read_limited

# Other programs write a manifest.json with a `manifest_version` too, so the key has to be our own.
VERSION_KEY = "statebench_manifest_version"
MANIFEST_VERSION = 1
LONGEST_CHAT_ROW = "longest_chat_row_tokens"
_MAX_MANIFEST_BYTES = 2**26
# The rest of a manifest is the same in every shard of a dataset.
_PER_SHARD = ("shard", "rows", LONGEST_CHAT_ROW)
_BESIDE_THE_ROWS = re.compile(r"README\.md|lm-eval/statebench_(?:tasks\.py|(?:generate|likelihood)_.*\.yaml)")

Manifest = dict[str, Any]


def _is_ours(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return VERSION_KEY.encode() in file.read(1_000).replace(b"\0", b"")
    return False


def read_manifests(folder: Path) -> list[Manifest]:
    """One for each shard that the workbench built there."""
    manifests = []
    for path in filter(_is_ours, sorted(folder.glob("manifest*.json"))):
        try:
            manifest = orjson.loads(decode(read_limited(path, _MAX_MANIFEST_BYTES), path.name))
            is_newer = manifest[VERSION_KEY] > MANIFEST_VERSION
        except (ValueError, TypeError, LookupError):
            raise WorkbenchError(f"{path} is damaged. Restore it, or remove it.") from None
        if is_newer:
            raise WorkbenchError(f"{path} was written by a newer workbench. Upgrade this one.")
        manifests.append(manifest)
    return manifests


def describe_gaps(folder: Path, rows_read: Mapping[str, int]) -> str:
    """How a folder differs from what its manifests promise; empty if it does not. Unread files count as whole."""
    if not (manifests := read_manifests(folder)):
        return ""
    if not all(_same_dataset(manifests[0], other) for other in manifests):
        return "This folder mixes shards of different datasets, so its splits may overlap. Build it again."
    for manifest in manifests:
        listed = manifest.get("rows")
        for name, rows in listed.items() if isinstance(listed, dict) else ():
            if (found := rows_read.get(name, rows)) != rows:
                return f"{name} has {found:,} rows, and was built with {rows}. Unless you meant that, build it again."
    if isinstance(shards := manifests[0].get("shards"), int) and len(manifests) < shards:
        return f"This folder holds {len(manifests):,} of the dataset's {shards:,} shards. Build or copy in the rest."
    return ""


def _same_dataset(manifest: Manifest, other: Manifest) -> bool:
    return all(other.get(key) == manifest[key] for key in manifest.keys() - _PER_SHARD) and (
        other.get("chat") == manifest.get("chat")
    )


@contextmanager
def scratch_beside(out: Path, shard_suffix: str) -> Iterator[Path]:
    """A hidden folder to build in. The same build clears away what a killed one left there."""
    scratch = out.with_name(f".{out.name}{shard_suffix}.partial")
    scratch.mkdir(parents=True, exist_ok=True)
    lock = FileLock(scratch / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise WorkbenchError(f"{out} is being built already. Wait for that build, or choose another folder.") from None
    try:
        work = scratch / "work"
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir(mode=0o700)
        yield work
    finally:
        shutil.rmtree(work, ignore_errors=True)
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink(missing_ok=True)
            scratch.rmdir()


def check_destination(out: Path, manifest: Manifest, overwrite: bool) -> bool:
    """Whether what is in `out` stays: it is empty, or holds shards of this very dataset."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return True
    if not (present := read_manifests(out)):
        raise WorkbenchError(
            f"{out} exists and is not a dataset built here, so it is left alone. Choose another folder."
        )
    is_sibling = manifest["shards"] > 1 and all(_same_dataset(manifest, other) for other in present)
    if not overwrite and not (is_sibling and all(other.get("shard") != manifest["shard"] for other in present)):
        raise WorkbenchError(
            f"{out} already holds a dataset. Choose another folder, or choose to replace it (--overwrite)."
        )
    return is_sibling


def _our_files(folder: Path) -> set[Path]:
    listed = {name for manifest in read_manifests(folder) for name in manifest.get("rows") or ()}
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {
        path
        for name, path in files.items()
        if name in listed
        or _BESIDE_THE_ROWS.fullmatch(name)
        or (path.match("manifest*.json") and name == path.name and _is_ours(path))
    }


def publish(draft: Path, out: Path, manifest: Manifest, overwrite: bool) -> None:
    """Only files that the workbench wrote are replaced. The user's own stay where they are."""
    stays = check_destination(out, manifest, overwrite)
    ours, new = _our_files(out), {out / path.relative_to(draft) for path in draft.rglob("*") if path.is_file()}
    if not stays:
        if in_the_way := sorted(path for path in new - ours if path.exists()):
            raise WorkbenchError(f"{in_the_way[0]} was not built here, and would be overwritten. Move it away.")
        for path in sorted(ours, key=lambda path: path.name.startswith("manifest")):
            path.unlink()
            for folder in takewhile(out.__ne__, path.parents):
                with suppress(OSError):
                    folder.rmdir()
    if not out.exists():
        # Another shard may get there first.
        with suppress(OSError):
            draft.rename(out)
            return
    # The manifest is the mark of a whole dataset, so it goes last.
    for path in sorted(filter(Path.is_file, draft.rglob("*")), key=lambda path: path.name.startswith("manifest")):
        target = out / path.relative_to(draft)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, target)
