"""Records as command-line flags, so that a setting is declared once."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import is_dataclass
from functools import wraps
from typing import Annotated, Any, get_args

from typer import Option

from statebench_core.errors import WorkbenchError
from statebench_core.settings import Offered, offered

_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def with_flags(
    command: Callable[..., None], unused: Collection[str] = (), defaults: Mapping[str, Any] = {}
) -> Callable[..., None]:
    """Typer reads signatures, so a parameter that is a record is spelled out there as a flag for each setting.

    `Annotated[dict, Record]` asks for just the settings that were given, in place of the record. Where two parameters
    have a setting of the same name, it goes to the first. `unused` parameters get no flag. The help shows `defaults`,
    which the command applies itself, in place of the records' own.
    """
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name not in unused]
    flags: dict[str, inspect.Parameter] = {}
    owners: dict[Offered, str] = {}
    for parameter in own:
        if not (record := _record(parameter.annotation)):
            flags[parameter.name] = parameter.replace(kind=_KEYWORD)
        for field in offered(record) if record else ():
            if field.name not in flags:
                owners[field] = parameter.name
                flags |= {flag.name: flag for flag in _flags(field, defaults.get(field.name))}

    def value(parameter: inspect.Parameter, given: dict[str, Any]) -> Any:
        if not (record := _record(parameter.annotation)):
            return given[parameter.name]
        values = {field.name: _read(field, given) for field, owner in owners.items() if owner == parameter.name}
        settings = {name: each for name, each in values.items() if each is not None}
        return record(**settings) if record is parameter.annotation else settings

    @wraps(command)
    def gathered(**given: Any) -> None:
        command(**{parameter.name: value(parameter, given) for parameter in own})

    gathered.__signature__ = inspect.Signature(list(flags.values()))  # type: ignore[attr-defined]
    gathered.__annotations__ = {name: flag.annotation for name, flag in flags.items()}
    return gathered


def _record(annotation: Any) -> Any:
    candidates = annotation, *get_args(annotation)[1:]
    return next((kind for kind in candidates if isinstance(kind, type) and is_dataclass(kind)), None)


def _flags(field: Offered, usual: object) -> list[inspect.Parameter]:
    def flag(name: str, kind: Any, default: object, option: Any) -> inspect.Parameter:
        return inspect.Parameter(name, _KEYWORD, default=default, annotation=Annotated[kind, option])

    setting, default = field.setting, field.default
    if field.type is bool:
        on = flag(field.name, bool, False, Option(field.flag, help=setting.help))
        off = flag(f"no_{field.name}", bool, False, Option(f"--no-{field.flag[2:]}", help=f"Turn {field.flag} off."))
        return [on, off] if default is None else [on]
    shown = usual or (",".join(map(str, default)) if isinstance(default, tuple) else default)
    kind: Any = list[str] if setting.each else str if setting.parse else field.type
    # A command's own default replaces the one that the setting's help describes.
    help = setting.help.partition(" Default:")[0] if usual else setting.help
    return [flag(field.name, kind | None, None, Option(help=help + (f" Default: {shown}." if shown else "")))]


def _read(field: Offered, given: dict[str, Any]) -> Any:
    """None if the flag was not given."""
    value, setting = given[field.name], field.setting
    if field.type is bool:
        if (is_off := given.get(f"no_{field.name}")) and value:
            raise WorkbenchError(f"{field.flag} and --no-{field.flag[2:]} exclude each other. Choose one.")
        return False if is_off else not field.default if value else None
    if value is None or not (setting.each or setting.parse):
        return value
    if not setting.each:
        return setting.parse and setting.parse(value)
    # A flag may be repeated, and each time may list several.
    items = [item.strip() for text in value for item in text.split(",") if item.strip()]
    return _numbers(field.flag, items) if setting.each is int else list(map(setting.parse or str, items))


def _numbers(flag: str, items: list[str]) -> list[int]:
    given = f"{','.join(items)!r:.40}"
    if any(re.fullmatch(r"0\d\d", item) for item in items):
        raise WorkbenchError(
            f"{flag} reads a comma as the start of another number; got {given}. Write 4096, not 4,096."
        )
    try:
        return list(map(int, items))
    except ValueError:
        raise WorkbenchError(f"{flag} takes whole numbers with commas between, as in 8,64; got {given}.") from None
