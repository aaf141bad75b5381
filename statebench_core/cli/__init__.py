"""The `statebench` command. Data goes to stdout, progress to stderr."""

import os
import sys

import typer

from statebench_core.cli import dataset, results
from statebench_core.cli.app import app
from statebench_core.cli.audit import audit
from statebench_core.cli.run import models, run
from statebench_core.cli.sample import sample
from statebench_core.cli.terminal import say
from statebench_core.cli.train import train
from statebench_core.errors import WorkbenchError

BAD_INPUT = 2


def _group(help: str) -> typer.Typer:
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


commands = _group("See whether a language model can keep track of changing state.")
for command in (
    app,
    sample,
    run,
    models,
    results.results,
    results.runs,
    results.report,
    results.export,
    audit,
    train,
):
    commands.command()(command)
commands.command("import")(results.import_)
dataset_commands = _group("Build and check datasets in Ai2's layout.")
dataset_commands.command()(dataset.build)
dataset_commands.command()(dataset.check)
commands.add_typer(dataset_commands, name="dataset")


def main() -> None:
    try:
        commands(prog_name="statebench")
    except WorkbenchError as error:
        say(f"Error: {error}")
        sys.exit(BAD_INPUT)
    except OSError as error:
        say(f"Error: {error}. Check the disk's free space and permissions.")
        # Python would otherwise try the failed write again as it exits.
        os._exit(BAD_INPUT)
