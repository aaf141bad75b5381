"""All that a user can say about building a dataset, besides its problems and its folder."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from statebench_core.datasets.ai2.test_set import PRESET, Source
from statebench_core.datasets.build.lm_eval.task_files import task_files
from statebench_core.datasets.build.splits import Splits
from statebench_core.datasets.build.token_counts import token_counter
from statebench_core.datasets.choosing import Generated
from statebench_core.datasets.folder import Manifest
from statebench_core.errors import WorkbenchError
from statebench_core.formats.fitting import fit_grid
from statebench_core.formats.grid import Grid
from statebench_core.settings import Setting


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    validation: Annotated[
        int, Setting("Validation", "Validation problems a cell. --problems sizes the test split.")
    ] = 0
    train: Annotated[int, Setting("Training", "Training problems a cell.")] = 0
    tokenizer: Annotated[
        str | None, Setting("Tokenizer", "A Hugging Face tokenizer. Default: estimate the tokens.")
    ] = None
    fit_tokens: Annotated[int | None, Setting("Fit", "Choose the length that fits about this many tokens.")] = None
    parquet: Annotated[bool, Setting("Parquet", "Write Parquet in place of JSONL.")] = False
    lm_eval: Annotated[bool, Setting("Tasks", "Also write task files for lm-evaluation-harness.")] = False
    chat: Annotated[bool, Setting("Chat rows", "Also write rows of `messages` under chat/, for fine-tuning.")] = False
    stepwise: Annotated[bool, Setting("With logs", "The chat rows ask for a log, and their solutions hold it.")] = False
    workers: Annotated[int | None, Setting("Workers", "Default: one for each core.")] = None
    shard: Annotated[str, Setting("Shard", "I/N builds the Ith of N parts, counting from 0 or from 1.")] = "0/1"
    overwrite: Annotated[bool, Setting("Overwrite", "Replace a dataset that is already there.")] = False


def build_with(
    options: BuildOptions,
    out: Path,
    prompts: Generated,
    progress: Callable[[int, int], None],
    tell: Callable[[str], None],
) -> Manifest:
    from statebench_core.datasets.build.builder import Rendering, build_dataset

    sources: Splits | list[Source]
    if isinstance(prompts, Grid):
        if options.fit_tokens is not None:
            length = fit_grid(prompts, options.fit_tokens, token_counter(options.tokenizer))
            tell(f"Length {length:,} fits about {options.fit_tokens:,} tokens.")
            prompts = prompts.changed(lengths=length)
        sources = Splits(prompts, options.validation, options.train)
        settings = sources.flags()
    elif options.fit_tokens is not None:
        raise WorkbenchError("--fit-tokens chooses the length. Drop --preset.")
    elif options.validation or options.train:
        raise WorkbenchError(f"{PRESET} is a test set. Drop --validation and --train, or build from a grid.")
    else:
        sources, settings = list(prompts.sources), prompts.flags()
    return build_dataset(
        out,
        sources,
        Rendering(tuple(prompts.tiers), tuple(prompts.formats), options.tokenizer, options.chat, options.stepwise),
        settings=settings,
        parquet=options.parquet,
        workers=options.workers,
        shard=_shard(options.shard),
        overwrite=options.overwrite,
        extra_files=task_files(prompts) if options.lm_eval else None,
        progress=progress,
    )


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,5})/([1-9]\d{0,4})", str(text).strip())
    if not match or int(match[1]) > int(match[2]):
        raise WorkbenchError(f"--shard takes a part and the number of parts, as in 2/8; got {text!r:.20}.")
    return int(match[1]), int(match[2])
