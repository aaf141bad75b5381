"""A workbench for StateBench: can a language model keep track of changing state?

The names in `__all__` are the public interface. Everything in the subpackages may change between releases.
"""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from statebench_core.registry import STUDIES

if TYPE_CHECKING:
    from statebench_core.notebook.public import *  # noqa: F403


# Loaded on first use, so that a command which needs none of them starts quickly.
@cache
def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name not in __dir__():
        raise AttributeError(f"module 'statebench_core' has no attribute {name!r}")
    public = import_module("statebench_core.notebook.public")
    return getattr(public, name, None) or import_module("statebench_core.notebook.running").StudyFunction(name)


def __dir__() -> list[str]:
    return sorted({*import_module("statebench_core.notebook.public").__all__, *STUDIES})
