"""A recording that was stopped, or whose file could not be written, goes on where it was.

A gate never takes an earlier occasion's replies, since the model may have changed. So until its file is written, a
recording leaves the name of its occasion in a hidden file beside it.
"""

import re
import time
from contextlib import suppress
from pathlib import Path

from statebench_core.output import whole_file

# After a day the model behind the name may be another, so the recording starts again.
_KEPT_SECONDS = 24 * 60 * 60


def _mark_of(destination: Path) -> Path:
    return destination.with_name(f".{destination.name}.unfinished")


def unfinished_occasion(destination: Path) -> str | None:
    with suppress(OSError, ValueError):
        mark = _mark_of(destination)
        occasion = mark.read_text(encoding="ascii")
        if time.time() - mark.stat().st_mtime < _KEPT_SECONDS and re.fullmatch("[0-9a-f]{8}", occasion):
            return occasion
    return None


def mark_unfinished(destination: Path, occasion: str) -> None:
    if unfinished_occasion(destination) != occasion:
        with whole_file(_mark_of(destination)) as file:
            file.write(occasion.encode())


def mark_finished(destination: Path) -> None:
    _mark_of(destination).unlink(missing_ok=True)
