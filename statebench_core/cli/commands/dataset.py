"""`statebench dataset build` and `statebench dataset check`."""

import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument

from statebench_core.cli.flags import with_flags
from statebench_core.cli.terminal import printable, progress_bar, say
from statebench_core.datasets.build.chat_length import describe_length
from statebench_core.datasets.build.options import BuildOptions, build_with
from statebench_core.datasets.choosing import generated
from statebench_core.datasets.read.check import check_dataset
from statebench_core.datasets.read.dataset import Dataset
from statebench_core.errors import WorkbenchError
from statebench_core.formats.choices import GridChoice


@with_flags
def build(
    *,
    out: Annotated[Path, Argument(help="The folder to create.")],
    grid: Annotated[dict[str, Any], GridChoice],
    options: BuildOptions,
) -> None:
    """Write canonical and rendered rows, with a manifest and a dataset card."""
    prompts = generated(**grid)
    if options.fit_tokens is not None and "lengths" in grid:
        raise WorkbenchError("--fit-tokens chooses the length. Drop --lengths.")
    # So that a scheduler's polite kill or a closed terminal removes the unfinished files, as Ctrl-C does.
    for polite in {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
        if signal.getsignal(polite) != signal.SIG_IGN:
            signal.signal(polite, lambda number, _: sys.exit(128 + number))
    counts = {"done": 0, "total": 0}
    with progress_bar(lambda: ("Building", counts["done"], counts["total"] or None)):
        manifest = build_with(options, out, prompts, lambda done, total: counts.update(done=done, total=total), say)
    say(f"Wrote {sum(manifest['rows'].values()):,} rows of {counts['done']:,} source problems to {out}.")
    if length := describe_length(manifest):
        say(length)


def check(path: Annotated[str, Argument(help="A file, a folder or hub:CONFIG/STRATUM.")]) -> None:
    """Run every row again, and name those whose answer is wrong."""
    dataset, counts = Dataset(path), {"rows": 0}
    with progress_bar(lambda: ("Checking", counts["rows"], None)):
        outcome = check_dataset(dataset, lambda rows: counts.update(rows=rows))
    print(printable("\n".join([*outcome.faults, str(outcome)])))
    if warning := dataset.warning():
        say(warning)
    if outcome.faults:
        raise typer.Exit(1)
