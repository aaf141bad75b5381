"""An export's row as it comes back from a spreadsheet or from pandas, with each cell in its column's type again."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from statebench_core.errors import WorkbenchError
from statebench_core.store.columns import EXPORT_COLUMNS, VERSION, Row
from statebench_core.store.exchange.export import ID_COLUMNS
from statebench_core.store.migrations import migrate_row
from statebench_core.store.trial import to_json

# These are derived again or may be blank, so nothing is lost without them.
_NOT_NEEDED = ("format", "format_id", "chance", "variable_chance", "detail", "run_command")
_VERBATIM = ("reply", "reasoning", "system", "suffix")
_READERS: dict[type, tuple[TypeAdapter[Any], str]] = {
    int: (TypeAdapter(Annotated[int, Field(ge=-(2**53), le=2**53)]), "a whole number"),
    float: (TypeAdapter(Annotated[float, Field(ge=-(2**53), le=2**53)]), "a number"),
    bool: (TypeAdapter(bool), "true or false"),
}
_TIME = TypeAdapter(datetime)


def typed_row(given: Row) -> Row:
    version = _cell(given, "export_version")
    if version > VERSION:
        raise WorkbenchError(f"This export has format {version}, which is newer than this workbench. Upgrade it.")
    given = migrate_row(given, version)
    return {name: _cell(given, name) for name in EXPORT_COLUMNS}


def _cell(row: Row, name: str) -> Any:
    value, column = row.get(name), EXPORT_COLUMNS[name]
    if isinstance(value, str) and name not in _VERBATIM:
        value = value.strip()
    if value in (None, "") or (isinstance(value, float) and math.isnan(value)):
        if column.optional or name in _NOT_NEEDED:
            return None
        raise WorkbenchError(f"`{name}` is missing. Use a file from `statebench export`, with all its columns.")
    if name.endswith("_at"):
        return _in_utc(value)
    if column.type is str:
        text = to_json(value) if isinstance(value, list | dict) else str(value)
        return text.removeprefix("'") if name in ID_COLUMNS else text
    reader, expected = _READERS[column.type]
    try:
        return reader.validate_python(_plain_number(name, value, column.type) if isinstance(value, str) else value)
    except ValidationError:
        raise WorkbenchError(f"`{name}` should be {expected}, not {value!r:.40}. Correct it.") from None


def _plain_number(name: str, text: str, kind: type) -> str:
    if (lone_mark := re.fullmatch(r"[1-9]\d{0,2}([,.])\d{3}", text)) and (kind is int or lone_mark[1] == ","):
        raise WorkbenchError(
            f"`{name}` is {text}, where the mark may group thousands or begin decimals. "
            "Save the column with no thousands separator, and a point for decimals."
        )
    if kind is int and re.fullmatch(r"[1-9]\d{0,2}([,.'\s]\d{3})+", text):
        return re.sub(r"\D", "", text)
    return text.replace(",", ".").removesuffix(".0")


def _in_utc(time: object) -> str:
    """Times are sorted as text, so one that another program has respelt is spelt our way again."""
    with suppress(ValidationError, OverflowError):
        moment = _TIME.validate_python(time)
        return (moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)).isoformat()
    return str(time)
