"""Settings are declared once, as fields of a record. Flags, keywords, controls and checks are made from that."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import cache, wraps
from numbers import Real
from typing import Annotated, Any, ParamSpec, TypeVar, get_args, get_origin

from statebench_core.errors import WorkbenchError, check_range, unknown

INTERNAL = "internal"
"""In a field's metadata: it is no keyword of the public functions."""
Record = TypeVar("Record")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Setting:
    """Annotates a field, as in `repeats: Annotated[int, Setting("Repeats", "Ask this often.", 1, 1000)] = 1`."""

    label: str
    help: str
    low: float = 0
    high: float = math.inf
    choices: tuple[str, ...] = ()
    parse: Callable[[str], Any] | None = None
    """Reads the value from text, where it is neither a number nor text itself."""
    each: type | None = None
    """For a setting that takes one value or several: the type of each. Whoever uses the values checks them."""


@dataclass(frozen=True)
class Offered:
    """A field that has a `Setting`. `type` leaves out None."""

    name: str
    type: type
    default: Any
    setting: Setting

    @property
    def flag(self) -> str:
        prefix = "--no-" if self.default is True else "--"
        return prefix + self.name.replace("_", "-")


@cache
def offered(record: Any) -> tuple[Offered, ...]:
    found = []
    for field in fields(record):
        kind, *notes = get_args(field.type) or [object]
        if notes and isinstance(notes[0], Setting):
            without_none = get_args(kind)[0] if type(None) in get_args(kind) else kind
            found.append(Offered(field.name, without_none, field.default, notes[0]))
    return tuple(found)


def check_settings(record: object) -> None:
    """For `__post_init__`: refuse a bad value, and turn a good one into the field's own type."""
    for field in offered(type(record)):  # type: ignore[arg-type]
        value = getattr(record, field.name)
        if value is not None and value is not field.default and not field.setting.each:
            object.__setattr__(record, field.name, _checked(value, field.type, field.setting))


def _checked(value: Any, kind: type, setting: Setting) -> Any:
    if kind is bool:
        return bool(value)
    if kind is int:
        return check_range(setting.label, value, int(setting.low), int(setting.high))
    if kind is float:
        if not (isinstance(value, Real) and math.isfinite(value) and setting.low <= float(value) <= setting.high):
            upper = f"to {setting.high:,}" if setting.high < math.inf else "up"
            raise WorkbenchError(f"{setting.label} must be a number from {setting.low:,} {upper}; got {value!r:.40}.")
        return abs(float(value))
    if setting.choices:
        choice = str(value).strip().lower()
        if choice and choice not in setting.choices:
            raise unknown(setting.label.lower(), value, setting.choices)
        return choice or None
    if kind is str and not isinstance(value, str):
        raise WorkbenchError(f"{setting.label} must be text; got {value!r:.40}.")
    return value


def changed(record: Any) -> dict[str, Any]:
    """The settings that are not at their default."""
    values = {field: getattr(record, field.name) for field in offered(type(record))}  # type: ignore[arg-type]
    return {field.name: value for field, value in values.items() if value not in (None, field.default)}


def as_flags(record: Any) -> list[str]:
    """The words that give these settings on the command line."""
    given = changed(record)
    words = []
    for field in offered(type(record)):  # type: ignore[arg-type]
        if field.name in given:
            words += [field.flag] if field.type is bool else [field.flag, str(given[field.name])]
    return words


def part_of(source: object, record: type[Record]) -> Record:
    """The `record` that is made of `source`'s attributes of the same names."""
    return record(**{field.name: getattr(source, field.name) for field in fields(record)})  # type: ignore[arg-type]


def with_keywords(*records: Any) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Spell out a function's `*arguments` and `**keywords` as the records' fields, for `help` and for completion."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        signature, parameters = inspect.signature(function), dict[str, inspect.Parameter]()
        hidden = {
            each.name
            for record in records
            if is_dataclass(record)
            for each in fields(record)
            if INTERNAL in each.metadata
        }
        for each in (signature, *map(inspect.signature, records)):
            for name, parameter in each.parameters.items():
                if name not in hidden and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                    parameters.setdefault(name, parameter.replace(annotation=_without_notes(parameter.annotation)))

        @wraps(function)
        def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            for name in keywords.keys() - parameters.keys():
                raise unknown("keyword", name, [name for name in parameters if name != "self"])
            return function(*arguments, **keywords)

        in_order = sorted(parameters.values(), key=lambda parameter: parameter.kind)
        checked.__signature__ = signature.replace(parameters=in_order)  # type: ignore[attr-defined]
        return checked

    return decorate


def _without_notes(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


def with_fields_of(
    record: Callable[Arguments, Record],
) -> Callable[[Callable[[Record], Result]], Callable[Arguments, Result]]:
    """Turn a function of a record into a function of the record's fields. Type checkers see them too."""

    def decorate(function: Callable[[Record], Result]) -> Callable[Arguments, Result]:
        def spread(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            return function(record(*arguments, **keywords))

        spread.__name__, spread.__doc__ = function.__name__, function.__doc__
        return with_keywords(record)(spread)

    return decorate
