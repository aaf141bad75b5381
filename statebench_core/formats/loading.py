"""Find a format by name or path, and read its file."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any

from statebench_core.errors import WorkbenchError, unknown
from statebench_core.formats.format import Format
from statebench_core.formats.validation import build_format, check_growth
from statebench_core.textfiles import decode, read_limited, unify_line_ends, user_path

BUILTIN_FORMATS = (
    "integer-code",
    "python",
    "spreadsheet",
    "cube-painting",
    "status-lights",
    "people-in-rooms",
    "magic-numbers",
    "shell",
    "tool-calls",
    "sql",
)
MAX_FORMAT_BYTES = 100_000
_BUILTIN_FOLDER = Path(__file__).with_name("builtin")
# tomllib takes quadratic time over the parts of a dotted key.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){30}""")


def load_format(name: str | Path | Format) -> Format:
    """A built-in format by name, or a user's by the path of its TOML file."""
    if isinstance(name, Format):
        return name
    spelling = str(name).strip().lower().replace("_", "-")
    if spelling in BUILTIN_FORMATS:
        return _builtin(spelling)
    path = user_path(name)
    if path.suffix.lower() != ".toml" and len(path.parts) < 2:
        raise unknown("format", name, BUILTIN_FORMATS, ", or give the path of a .toml file")
    return format_from_text(decode(read_limited(path, MAX_FORMAT_BYTES), path.name), path.name)


def builtin_text(name: str) -> str:
    return (_BUILTIN_FOLDER / f"{name}.toml").read_text(encoding="utf-8")


@lru_cache
def _builtin(name: str) -> Format:
    return build_format(tomllib.loads(builtin_text(name)))


def _read_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        # Text copied from a web page or a chat comes with no-break spaces and code fences.
        return tomllib.loads(re.sub(r"(?m)^```.*", "", text).replace("\u00a0", " "))


@lru_cache(maxsize=16)
def format_from_text(text: str, label: str = "The format") -> Format:
    if len(text) > MAX_FORMAT_BYTES:
        raise WorkbenchError(f"{label} is larger than the limit of {MAX_FORMAT_BYTES:,} bytes. Shorten it.")
    text = unify_line_ends(text)
    if deep := _DEEP_KEY.search(text):
        line = text.count("\n", 0, deep.start()) + 1
        raise WorkbenchError(f"{label}, line {line} has a key with too many dots. Use the keys of a built-in format.")
    try:
        format = build_format(_read_toml(text))
        check_growth(format)
    except (ValueError, RecursionError) as error:
        hint = "Text goes in straight double quotes, one `key = value` a line."
        raise WorkbenchError(f"{label} is not valid TOML: {error}. {hint}") from None
    except WorkbenchError as error:
        raise WorkbenchError(f"{label}: {error}") from None
    return format
