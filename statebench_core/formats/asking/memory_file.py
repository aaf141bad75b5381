"""A memory in a file of the user's, given as FILE.py:FUNCTION."""

import ast
import importlib
import runpy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.memory_code import Dependencies, is_users_module
from statebench_core.textfiles import read_limited

_MAX_FILE_BYTES = 1_000_000
_changing_imports = RLock()


class Loaded(NamedTuple):
    function: Callable[..., Any]
    texts: list[bytes]
    """Of the file, and then of the user's modules that it imports."""
    dependencies: list[object]


class MemoryFile(NamedTuple):
    path: Path
    name: str

    @contextmanager
    def loaded(self) -> Iterator[Loaded]:
        """The file and the user's modules that it imports are run afresh, so they hold nothing from an earlier use."""
        source = read_limited(self.path, _MAX_FILE_BYTES)
        with _importing_from(self.path.parent) as known:
            try:
                function = runpy.run_path(str(self.path)).get(self.name)
            except (Exception, SystemExit) as error:
                raise WorkbenchError(
                    f"Loading {self.path} raised {type(error).__name__}: {error}. Correct the file."
                ) from None
            if not callable(function):
                raise WorkbenchError(f"{self.path} has no function named {self.name}. Check the name after the colon.")
            dependencies = Dependencies(function, ast.unparse(ast.parse(source))).parts
            files = (getattr(sys.modules[name], "__file__", None) for name in _users_modules_besides(known))
            texts = [Path(file).read_bytes() for file in files if file and Path(file).is_relative_to(self.path.parent)]
            yield Loaded(function, [source, *texts], dependencies)


def _users_modules_besides(known: set[str]) -> list[str]:
    return sorted(name for name in set(sys.modules) - known if is_users_module(name))


@contextmanager
def _importing_from(folder: Path) -> Iterator[set[str]]:
    """As when Python runs a script in that folder. Yields the names of the modules that stay imported."""
    with _changing_imports:
        hidden = {name: sys.modules.pop(name) for name in _modules_from(folder)}
        known = set(sys.modules)
        sys.path.insert(0, str(folder))
        # Python takes bytecode for current if the source has the same size and second, as it has after a quick edit.
        wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        importlib.invalidate_caches()
    try:
        yield known
    finally:
        with _changing_imports:
            sys.dont_write_bytecode = wrote_bytecode
            sys.path.remove(str(folder))
            for name in _users_modules_besides(known):
                del sys.modules[name]
            sys.modules.update(hidden)


def _modules_from(folder: Path) -> list[str]:
    """Those that are imported already, and that a file in the folder would import from beside it."""
    beside = {entry.stem for entry in folder.iterdir()} - {"__main__"}
    return [
        name
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in beside
        and is_users_module(name)
        and Path(getattr(module, "__file__", None) or folder).is_relative_to(folder)
    ]
