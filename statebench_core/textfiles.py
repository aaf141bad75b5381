"""Text as people really save it."""

import re
from pathlib import Path

from statebench_core.errors import WorkbenchError

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_safe(text: str) -> str:
    """With a question mark for each character that XML, and so SVG, cannot hold."""
    return _NOT_IN_XML.sub("?", text)


def decode(data: bytes, label: str) -> str:
    """Unicode, or else the Western Windows code page that Excel and Notepad use."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"]).best()
    if match is None or "\0" in str(match):
        raise WorkbenchError(f"{label} is not a text file in Unicode or Windows-1252. Save it as UTF-8 and try again.")
    return str(match)


def unify_line_ends(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def user_path(given: str | Path) -> Path:
    """A path as typed, with `~` expanded where it names a home folder."""
    if "\0" in str(given):
        raise WorkbenchError("The path holds a NUL character. Type it again.")
    try:
        return Path(given).expanduser()
    except RuntimeError:
        return Path(given)


def read_limited(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise WorkbenchError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > limit:
        raise WorkbenchError(f"{path.name} is larger than the limit of {limit:,} bytes. Use a smaller file.")
    return data
