"""Records as command-line flags, so that a setting is declared once."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Annotated, Any, get_args

from typer import Option

from statebench_core.settings import Offered, offered

_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads signatures, so a parameter that is a record is spelled out there as a flag for each setting.

    `Annotated[dict, Record]` asks for just the settings that were given, in place of the record.
    """
    own = inspect.signature(command).parameters.values()

    @wraps(command)
    def gathered(**given: Any) -> None:
        command(**{parameter.name: _value(parameter.name, parameter.annotation, given) for parameter in own})

    flags = [flag for parameter in own for flag in _flags(parameter.annotation) or [parameter.replace(kind=_KEYWORD)]]
    gathered.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    gathered.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return gathered


def _record(annotation: Any) -> Any:
    return next(
        (kind for kind in (annotation, *get_args(annotation)[1:]) if isinstance(kind, type) and is_dataclass(kind)),
        None,
    )


def _flags(annotation: Any) -> list[inspect.Parameter]:
    if not (record := _record(annotation)):
        return []
    inner = [flag for field in fields(record) for flag in _flags(field.type)]
    return [*map(_flag, offered(record)), *inner]


def _flag(field: Offered) -> inspect.Parameter:
    help = field.setting.help
    if field.type is bool:
        return inspect.Parameter(
            field.name, _KEYWORD, default=False, annotation=Annotated[bool, Option(field.flag, help=help)]
        )
    if field.default:
        help += f" Default: {field.default}."
    kind: Any = str if field.setting.parse else field.type
    return inspect.Parameter(field.name, _KEYWORD, default=None, annotation=Annotated[kind | None, Option(help=help)])


def _value(name: str, annotation: Any, given: dict[str, Any]) -> Any:
    if not (record := _record(annotation)):
        return given[name]
    settings = {field.name: _value(field.name, field.type, given) for field in fields(record) if _record(field.type)}
    for field in offered(record):
        value = given[field.name]
        if field.type is bool:
            settings |= {field.name: not field.default} if value else {}
        elif value is not None:
            settings[field.name] = field.setting.parse(value) if field.setting.parse else value
    return record(**settings) if record is annotation else settings
