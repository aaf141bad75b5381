"""Text as people really save it."""

import codecs
from pathlib import Path

from statebench_core.errors import WorkbenchError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def sniff_encoding(head: bytes) -> str:
    """The Unicode encoding that a file's first bytes announce."""
    return next((name for mark, name in _BYTE_ORDER_MARKS if head.startswith(mark)), "utf-8-sig")


def decode(data: bytes, label: str) -> str:
    """Unicode with or without a byte-order mark, or else the Windows code page that Excel and Notepad use."""
    for encoding in (sniff_encoding(data), "cp1252"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text
    raise WorkbenchError(f"{label} is not a text file. Save it as UTF-8 text and try again.")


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
