"""Writing a file so that it appears whole or not at all."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from statebench_core.errors import WorkbenchError


def cannot_write(path: Path, error: OSError) -> WorkbenchError:
    remedy = "Free some space, or choose" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Choose"
    return WorkbenchError(f"Cannot write {path}: {error.strerror or error}. {remedy} another place.")


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    draft = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        # Found now, and not after the work of filling the file.
        if path.is_dir():
            raise IsADirectoryError("it is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def check_destination(path: Path, mark: str = "") -> None:
    """Before any work is paid for. With a `mark`, only a file that has it may be replaced."""
    folder = next(each for each in path.absolute().parents if each.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise cannot_write(path, OSError("it is a folder" if path.is_dir() else "its folder cannot be written"))
    if mark and path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if mark.encode() not in file.read(4_096).replace(b"\0", b""):
                raise WorkbenchError(f"{path} is some other file, and would be lost. Move it, or choose another name.")
