"""The `statebench` command. Data goes to stdout, progress to stderr."""

import os
import sys
import warnings
from importlib import import_module
from io import TextIOWrapper

import typer

from statebench_core.cli.terminal import say
from statebench_core.errors import WorkbenchError
from statebench_core.registry import STUDIES

BAD_INPUT = 2
# Each command's module and function. A study's command is made from the registry.
_COMMANDS = {
    "app": ("app", "app"),
    "sample": ("sample", "sample"),
    "run": ("run", "run"),
    "shrink": ("shrink", "shrink"),
    "scorecard": ("results", "scorecard"),
    "models": ("run", "models"),
    "results": ("results", "results"),
    "compare": ("compare", "compare"),
    "runs": ("results", "runs"),
    "report": ("results", "report"),
    "export": ("results", "export"),
    "import": ("results", "import_"),
    "audit": ("audit", "audit"),
    "train": ("train", "train"),
}


def _group(help: str) -> typer.Typer:
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def _commands(asked: str) -> typer.Typer:
    """Only the one asked for, if there is such a command: the others would only slow its start."""
    commands = _group("See whether a language model can keep track of changing state.")
    # With a callback, a single command still goes by its name.
    commands.callback()(lambda: None)
    names = dict.fromkeys(["app", *STUDIES, *_COMMANDS])
    for name in [asked] if asked in names else names:
        if name in _COMMANDS:
            module, function = _COMMANDS[name]
            commands.command(name)(getattr(import_module(f"{__name__}.commands.{module}"), function))
        else:
            commands.command(name)(import_module(f"{__name__}.running").study_command(name))
    if asked not in names:
        from statebench_core.cli.commands import dataset

        dataset_commands = _group("Build and check datasets in Ai2's layout.")
        dataset_commands.command()(dataset.build)
        dataset_commands.command()(dataset.check)
        commands.add_typer(dataset_commands, name="dataset")
    return commands


def main() -> None:
    # A name that the terminal's code page lacks must not end a listing.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            _commands("".join(sys.argv[1:2]))(prog_name="statebench")
    except WorkbenchError as error:
        say(f"Error: {error}")
        sys.exit(BAD_INPUT)
    except OSError as error:
        say(f"Error: {error}. Check the disk's free space and permissions.")
        # Python would otherwise try the failed write again as it exits.
        os._exit(BAD_INPUT)
