"""`statebench dataset build` and `statebench dataset check`."""

import re
import signal
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from statebench_core.cli.flags import with_flags
from statebench_core.cli.grid_flags import GridFlags
from statebench_core.cli.terminal import printable, progress_bar, say
from statebench_core.datasets.ai2.test_set import PRESET, Source
from statebench_core.datasets.build.splits import Splits
from statebench_core.datasets.build.token_counts import token_counter
from statebench_core.datasets.read.check import check_dataset
from statebench_core.datasets.read.dataset import Dataset
from statebench_core.errors import WorkbenchError
from statebench_core.formats.fitting import fit_grid
from statebench_core.formats.grid import Grid


@with_flags
def build(
    *,
    out: Annotated[Path, Argument(help="The folder to create.")],
    grid: GridFlags,
    validation: Annotated[int, Option(help="Validation problems a cell. --problems sizes the test split.")] = 0,
    train: Annotated[int, Option(help="Training problems a cell.")] = 0,
    tokenizer: Annotated[str | None, Option(help="A Hugging Face tokenizer. Default: estimate the tokens.")] = None,
    fit_tokens: Annotated[int | None, Option(help="Choose the length that fits about this many tokens.")] = None,
    parquet: Annotated[bool, Option("--parquet", help="Write Parquet in place of JSONL.")] = False,
    workers: Annotated[int | None, Option(help="Default: one for each core.")] = None,
    shard: Annotated[str, Option(metavar="I/N", help="Build the Ith of N parts, counting from 0 or from 1.")] = "0/1",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a dataset that is already there.")] = False,
) -> None:
    """Write canonical and rendered rows, with a manifest and a dataset card."""
    from statebench_core.datasets.build.builder import Rendering, build_dataset

    prompts = grid.generated()
    sources: Splits | list[Source]
    if fit_tokens is not None:
        if grid.lengths or not isinstance(prompts, Grid):
            raise WorkbenchError("--fit-tokens chooses the length. Drop --lengths and --preset.")
        length = fit_grid(prompts, fit_tokens, token_counter(tokenizer))
        say(f"Length {length:,} fits about {fit_tokens:,} tokens.")
        prompts = replace(grid, lengths=[str(length)]).generated()
    if isinstance(prompts, Grid):
        sources = Splits(prompts, validation, train)
        settings = sources.flags()
    elif validation or train:
        raise WorkbenchError(f"{PRESET} is a test set. Drop --validation and --train, or build from a grid.")
    else:
        sources = list(prompts.sources)
        given = {name: value for name, value in vars(grid).items() if value is not None and name != "family"}
        preset = given.pop("preset")
        settings = " ".join(
            f"--{name.replace('_', '-')} {','.join(value) if isinstance(value, list) else value}"
            for name, value in (given | grid.family | {"preset": preset}).items()
        )

    # So that a scheduler's polite kill or a closed terminal removes the unfinished files, as Ctrl-C does.
    for polite in {signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
        if signal.getsignal(polite) != signal.SIG_IGN:
            signal.signal(polite, lambda number, _: sys.exit(128 + number))
    counts = {"done": 0, "total": 0}
    with progress_bar(lambda: ("Building", counts["done"], counts["total"] or None)):
        manifest = build_dataset(
            out,
            sources,
            Rendering(tuple(prompts.tiers), tuple(prompts.formats), tokenizer),
            settings=settings,
            parquet=parquet,
            workers=workers,
            shard=_shard(shard),
            overwrite=overwrite,
            progress=lambda done, total: counts.update(done=done, total=total),
        )
    say(f"Wrote {sum(manifest['rows'].values()):,} rows of {counts['done']:,} source problems to {out}.")


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,5})/([1-9]\d{0,4})", text.strip())
    if not match or int(match[1]) > int(match[2]):
        raise WorkbenchError(f"--shard takes a part and the number of parts, as in 2/8; got {text!r:.20}.")
    return int(match[1]), int(match[2])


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
