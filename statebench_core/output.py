"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from statebench_core.errors import WorkbenchError


def cannot_write(path: Path, error: OSError) -> WorkbenchError:
    return WorkbenchError(f"Cannot write {path}: {error.strerror or error}. Free some space, or choose another place.")


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    draft = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()
