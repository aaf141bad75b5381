"""A workbench for StateBench: can a language model keep track of changing state?

The names in `__all__` are the public interface. Everything in the subpackages may change between releases.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from statebench_core.notebook.public import *  # noqa: F403
else:
    # Loaded on first use, so that a command which needs none of them starts quickly.
    def __getattr__(name: str) -> object:
        if name == "__all__" or name in __dir__():
            return getattr(importlib.import_module("statebench_core.notebook.public"), name)
        raise AttributeError(f"module 'statebench_core' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return importlib.import_module("statebench_core.notebook.public").__all__
