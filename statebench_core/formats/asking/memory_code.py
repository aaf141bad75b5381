"""What a user's memory is made of: its code, the settings that it reads, and what it imports.

A hash of this names the memory in the store, so that an edited memory never gets the old one's results.
"""

import dis
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec, resolve_name
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

_WORKBENCH = __name__.partition(".")[0]
_INSTALLED_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_DEEPEST_SETTING = 6


def own_code(thing: Any, seen: set[int], module: str | None = None) -> Iterator[object]:
    """The function, with the constants and helpers that it names in its own module. Stored names depend on this."""
    if isinstance(thing, str | bytes | int | float | None):
        yield repr(thing)
    elif isinstance(thing, frozenset):
        yield sorted(map(repr, thing))
    elif isinstance(thing, tuple):
        for each in thing:
            yield from own_code(each, seen, module)
    elif isinstance(thing, CodeType):
        yield from own_code((thing.co_code, thing.co_names, thing.co_consts), seen, module)
    elif isinstance(thing, partial):
        yield from own_code((thing.func, thing.args, tuple(thing.keywords.items())), seen, module)
    elif isinstance(thing, FunctionType):
        if id(thing) not in seen and module in (None, thing.__module__):
            seen.add(id(thing))
            named = tuple(map(thing.__globals__.get, _names_in(thing.__code__)))
            yield from own_code((thing.__code__, _defaults(thing), _closed_over(thing), named), seen, thing.__module__)
    elif callable(thing) and module is None:
        owner = getattr(thing, "__self__", thing)
        attributes = tuple(getattr(owner, "__dict__", {}).items())
        yield from own_code(getattr(thing, "__func__", type(thing).__call__), seen, type(owner).__module__)
        yield from own_code(attributes, seen, type(owner).__module__)


def _defaults(function: FunctionType) -> tuple[object, ...]:
    return function.__defaults__, tuple((function.__kwdefaults__ or {}).items())


def _closed_over(function: FunctionType) -> tuple[object, ...]:
    return tuple(cell.cell_contents for cell in function.__closure__ or ())


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _names_in(code: CodeType) -> list[str]:
    return [name for each in _nested(code) for name in each.co_names]


def _is_users_place(path: str) -> bool:
    """As against the folders of Python itself and of installed packages."""
    is_installed = path.startswith(_STANDARD_LIBRARY) or not _INSTALLED_FOLDERS.isdisjoint(PurePath(path).parts)
    return PurePath(path).is_absolute() and not is_installed


def is_users_module(name: str | None) -> bool:
    """A notebook, and a file that was run and not imported, count too."""
    package = (name or "builtins").partition(".")[0]
    if package == _WORKBENCH or package in sys.stdlib_module_names:
        return False
    if package == "__main__" or package not in sys.modules:
        return True
    module = sys.modules[package]
    if file := getattr(module, "__file__", None):
        return file.endswith(".py") and _is_users_place(file)
    return any(map(_is_users_place, getattr(module, "__path__", ())))


@dataclass
class _Container:
    """A list, dict or set may hold settings, or notes that the memory itself writes. Only the settings identify it."""

    value: object
    as_set: str
    """What it held when it was first met, or after the user last changed it."""
    as_left: str
    """What it held when a memory last ran."""


_containers: dict[int, _Container] = {}


def _settings_in(value: object, is_global: bool) -> str:
    held = _spelled(value)
    container = _containers.setdefault(id(value), _Container(value, held, held))
    if is_global and held != container.as_left:
        container.as_set = container.as_left = held
    return container.as_set


def note_what_memories_wrote() -> None:
    """After a memory has run. Any later change to its lists and dicts is then known to be the user's."""
    for container in list(_containers.values()):
        container.as_left = _spelled(container.value)


def _spelled(value: Any, depth: int = 0) -> str:
    """The same in every process, which `repr` is not."""
    if isinstance(value, str | bytes | int | float | None):
        return repr(value)
    if depth < _DEEPEST_SETTING and isinstance(value, dict):
        return (
            "{" + ", ".join(f"{_spelled(key)}: {_spelled(each, depth + 1)}" for key, each in list(value.items())) + "}"
        )
    if depth < _DEEPEST_SETTING and isinstance(value, list | tuple):
        return "[" + ", ".join(_spelled(each, depth + 1) for each in list(value)) + "]"
    if isinstance(value, set | frozenset):
        return "{" + ", ".join(sorted(map(_spelled, list(value)))) + "}"
    return type(value).__name__


class Dependencies:
    """What `own_code` leaves out: other modules of the user's, classes, lists and dicts, and packages' versions.

    It reads the objects that will run, and not their files, since a module may have been edited after its import.
    """

    def __init__(self, function: Any, source: str = "") -> None:
        """`source` is the text of the memory's file, if it has one. What is written out there needs no mention."""
        self._source, self._seen = source, dict[int, object]()
        self._owner = getattr(function, "__self__", function)
        self._covered: set[int] = set()
        list(own_code(function, self._covered))
        self.parts = list(self._of(function))

    def _of(self, thing: Any, names: tuple[str, ...] = (), is_global: bool = False) -> Iterator[object]:
        """`names` are those in the code that refers to it, which tell what is used of a module."""
        if isinstance(thing, str | bytes | int | float | None):
            return
        if isinstance(thing, ModuleType):
            yield from self._of_module(thing, names)
            return
        if id(thing) in self._seen:
            return
        self._seen[id(thing)] = thing
        if isinstance(thing, list | dict | set):
            yield from self._of_container(thing, is_global)
        elif isinstance(thing, tuple):
            for each in thing:
                yield from self._of(each, names, is_global)
        elif isinstance(thing, partial):
            yield from self._of((thing.func, thing.args, tuple(thing.keywords.values())))
        elif isinstance(thing, FunctionType):
            yield from self._of_function(thing)
        elif hasattr(type(thing), "__func__"):
            yield from self._of((thing.__func__, getattr(thing, "__self__", None)))
        elif isinstance(thing, property):
            yield from self._of(thing.fget)
        else:
            yield from self._of_class_or_instance(thing)

    def _of_function(self, function: FunctionType) -> Iterator[object]:
        if not is_users_module(function.__module__):
            yield from _version_of(function.__module__)
            return
        if id(function) not in self._covered and not self._is_in_the_file(function):
            yield from own_code(function, self._covered)
        names = tuple(_names_in(function.__code__))
        yield from self._of((_defaults(function), _closed_over(function)), names)
        yield from self._of(tuple(map(function.__globals__.get, names)), names, is_global=True)
        for name in _imported_by(function):
            yield from self._of_module(sys.modules[name], names)

    def _is_in_the_file(self, definition: Any) -> bool:
        return bool(self._source) and definition.__module__ not in sys.modules

    def _of_module(self, module: ModuleType, names: tuple[str, ...]) -> Iterator[object]:
        if not is_users_module(module.__name__):
            yield from _version_of(module.__name__)
            return
        for name in names:
            # A package and its modules may name each other.
            if name in vars(module) and (key := hash((id(module), name))) not in self._seen:
                self._seen[key] = value = vars(module)[name]
                yield from own_code(value, self._covered, module.__name__)
                yield from self._of(value, names, is_global=True)

    def _of_container(self, value: Any, is_global: bool) -> Iterator[object]:
        # A file has only just been loaded, so its memory has written nothing yet.
        settings = _spelled(value) if self._source else _settings_in(value, is_global)
        if settings not in ("[]", "{}") and settings not in self._source:
            yield settings
        yield from self._of(tuple(filter(callable, value.values() if isinstance(value, dict) else value)))

    def _of_class_or_instance(self, thing: Any) -> Iterator[object]:
        kind = thing if isinstance(thing, type) else type(thing)
        if wrapped := getattr(thing, "__dict__", {}).get("__wrapped__"):
            yield from self._of(wrapped)
        if not is_users_module(kind.__module__):
            yield from _version_of(kind.__module__)
            return
        attributes = getattr(thing, "__dict__", {})
        # A class has entries such as its line number, which change nothing that it does.
        own = {name: each for name, each in attributes.items() if not name.startswith("__") or callable(each)}
        if thing is not self._owner and not self._is_in_the_file(kind):
            yield from ((name, each) for name, each in own.items() if isinstance(each, str | int | float | None))
        yield from self._of((tuple(own.values()), kind.__bases__ if thing is kind else kind))


def _imported_by(function: FunctionType) -> Iterator[str]:
    """Those of the user's modules that it imports as it runs are imported now, so that they can be read."""
    for code in _nested(function.__code__):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname != "IMPORT_NAME":
                continue
            # An import that fails does so again when the memory runs, and is reported then.
            with suppress(Exception):
                name = resolve_name("." * level.argval + step.argval, function.__globals__.get("__package__"))
                package = find_spec(name.partition(".")[0])
                if package and (package.origin is None or _is_users_place(package.origin)):
                    __import__(name, fromlist=members.argval or ())
                    yield name


def _version_of(module: str | None) -> Iterator[str]:
    package = (module or "builtins").partition(".")[0]
    if package != _WORKBENCH and package not in sys.stdlib_module_names:
        version = getattr(sys.modules.get(package), "__version__", None)
        if isinstance(version, str):
            yield f"{package} {version}"
