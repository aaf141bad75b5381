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
