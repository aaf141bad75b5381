"""A format as the text of its file."""

import re
from contextlib import suppress

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import format_from_text
from statebench_core.formats.validation import file_entries

_NAME_LINE = re.compile(r"""^[ \t]*["']?name["']?[ \t]*=.*$""", re.MULTILINE)


def _line(key: str, value: object) -> str:
    """TOML writes texts, and lists of them, as JSON does."""
    return f"{key} = {orjson.dumps(value).decode()}"


def renamed(text: str, name: str) -> str:
    line = _line("name", name)
    return _NAME_LINE.sub(lambda _: line, text, count=1) if _NAME_LINE.search(text) else f"{line}\n{text}"


def file_text(format: Format) -> str | None:
    """A format file that gives this very format, if there can be one."""
    text = ""
    for table, entries in file_entries(format).items():
        heading = [f"\n[{table}]"] if table else []
        text += "\n".join([*heading, *(_line(key, value) for key, value in entries.items()), ""])
    with suppress(WorkbenchError):
        if format.fingerprint.startswith(format_from_text(text).fingerprint):
            return text
    return None
