"""The optional `local` extra: torch and transformers."""

from importlib.util import find_spec

from statebench_core.errors import WorkbenchError


def has_local() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers"))


def require_local(what: str) -> None:
    if not has_local():
        raise WorkbenchError(
            f"{what} needs torch and transformers, which are not installed. "
            'Add them with `pip install torch transformers`, or `pip install ".[local]"` in a checkout.'
        )
