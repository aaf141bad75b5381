"""Write a dataset folder: streamed, in parallel, and whole or not at all."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import orjson

from statebench_core import rowfiles
from statebench_core.datasets import folder, schema
from statebench_core.datasets.ai2.test_set import Source
from statebench_core.datasets.build.card import config_folder, dataset_card
from statebench_core.datasets.build.chat_length import tokens_of
from statebench_core.datasets.build.sinks import ParquetSink
from statebench_core.datasets.build.splits import Splits
from statebench_core.datasets.build.token_counts import token_counter
from statebench_core.datasets.build.workers import map_in_order, worker_count
from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.format import Format
from statebench_core.formats.prompt import render
from statebench_core.output import cannot_write
from statebench_core.problems.problem import make_problem
from statebench_core.problems.tiers import ai2_tier_id
from statebench_core.textfiles import user_path

MAX_SHARDS = 99_999
# Sources are handed to workers in batches of about this many lines.
_BATCH_LINES = 20_000

Batch = list[tuple[str, Source]]
Chunks = dict[tuple[str, str], list[bytes]]
MeasuredChunks = tuple[int, int, Chunks]
"""With the number of sources, and the tokens of the longest chat row."""


def _json_line(row: schema.Row) -> bytes:
    line = orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
    if len(line) > rowfiles.MAX_ROW_BYTES:
        raise WorkbenchError(
            f"A row of these problems would be over {rowfiles.MAX_ROW_BYTES >> 30} GiB, "
            "which is more than can be read back. Use a shorter length, less filler or a terser format."
        )
    return line


@dataclass(frozen=True)
class Rendering:
    """How each source becomes rows."""

    tiers: tuple[str, ...]
    formats: tuple[Format, ...]
    tokenizer: str | None = None
    chat: bool = False
    stepwise: bool = False

    def __post_init__(self) -> None:
        if self.stepwise and not self.chat:
            raise WorkbenchError("--stepwise puts a log into the chat rows. Add --chat, or drop it.")

    def configs(self) -> list[str]:
        rendered = [f"{format.name}--{ai2_tier_id(tier)}" for format in self.formats for tier in self.tiers]
        return ["canonical", *rendered, *[schema.CHAT] * self.chat]

    def chunks(self, batch: Batch) -> Chunks:
        """JSON Lines by config and split."""
        count_tokens = token_counter(self.tokenizer)
        lines: Chunks = defaultdict(list)
        for split, source in batch:
            general = make_problem(source.spec)
            source_instance = schema.problem_instance_id(general)
            for tier in self.tiers:
                problem = general if tier == "general" else make_problem(source.spec.in_tier(tier))
                shared = schema.shared_columns(problem, source_instance, source.bucket)
                lines["canonical", split].append(_json_line(schema.canonical_row(problem, shared)))
                for format in self.formats:
                    prompt = render(problem, format)
                    row = schema.rendered_row(prompt, shared)
                    row |= schema.token_columns(count_tokens(prompt.prefix), not self.tokenizer)
                    lines[f"{format.name}--{shared['complexity']}", split].append(_json_line(row))
                    if self.chat:
                        lines[schema.CHAT, split].append(_json_line(schema.chat_row(prompt, self.stepwise)))
        return dict(lines)

    def measured_chunks(self, batch: Batch) -> MeasuredChunks:
        chunks, count_tokens = self.chunks(batch), token_counter(self.tokenizer)
        chat_rows = [line for (config, _), lines in chunks.items() if config == schema.CHAT for line in lines]
        longest = max((tokens_of(orjson.loads(line), count_tokens) for line in chat_rows), default=0)
        return len(batch), longest, chunks


def build_dataset(
    out: Path,
    sources: Splits | list[Source],
    rendering: Rendering,
    *,
    settings: str,
    parquet: bool = False,
    workers: int | None = None,
    shard: tuple[int, int] = (0, 1),
    overwrite: bool = False,
    extra_files: Mapping[str, str] | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> folder.Manifest:
    """Returns the manifest. A list of sources is a test split. Shard i of n takes every nth source."""
    workers = worker_count(workers)
    check_range("The number of shards", shard[1], 1, MAX_SHARDS)
    out = user_path(out).resolve()
    if len(set(map(str.casefold, rendering.configs()))) < len(rendering.configs()):
        raise WorkbenchError("Two of the formats have the same name, and would share a folder. Rename one.")
    token_counter(rendering.tokenizer)
    sizes = sources.sizes() if isinstance(sources, Splits) else {"test": len(sources)}
    everything = sources if isinstance(sources, Splits) else (("test", source) for source in sources)
    first, stride = shard[0] % shard[1], shard[1]
    total = len(range(first, sum(sizes.values()), stride))
    suffix = f"-{first:05d}-of-{stride:05d}" if stride > 1 else ""
    manifest: folder.Manifest = {
        folder.VERSION_KEY: folder.MANIFEST_VERSION,
        "settings": settings,
        "file_type": "parquet" if parquet else "jsonl",
        "shard": first,
        "shards": stride,
        "splits": sizes,
        "split_guarantee": sources.guarantee
        if isinstance(sources, Splits) and len(sizes) > 1
        else "There is one split.",
        "tokenizer": rendering.tokenizer,
        **({"chat": "stepwise" if rendering.stepwise else "answers"} if rendering.chat else {}),
        "formats": {
            format.fingerprint: orjson.loads(format.definition) for format in _used(rendering.formats, sources)
        },
    }
    try:
        folder.check_destination(out, manifest, overwrite)
        with folder.scratch_beside(out, suffix) as scratch:
            draft = scratch / "draft"
            draft.mkdir()
            batches = in_batches(islice(everything, first, None, stride))
            with closing(map_in_order(rendering.measured_chunks, batches, workers, scratch)) as results:
                ending = f"{suffix}.{manifest['file_type']}"
                manifest["rows"], longest = _write(draft, results, ending, lambda done: progress(done, total))
            if rendering.chat:
                manifest[folder.LONGEST_CHAT_ROW] = longest
            (draft / "README.md").write_text(dataset_card(manifest, rendering.configs()), encoding="utf-8")
            for name, text in (extra_files or {}).items():
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_text(text, encoding="utf-8")
            (draft / f"manifest{suffix}.json").write_bytes(orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
            folder.publish(draft, out, manifest, overwrite)
    except OSError as error:
        raise cannot_write(out, error) from None
    return manifest


def _used(formats: tuple[Format, ...], sources: Splits | list[Source]) -> list[Format]:
    """With the grown ones that some rows will be in."""
    if not isinstance(sources, Splits):
        return list(formats)
    newcomers = sources.grid.family.newcomers
    totals = [variables + newcomers for variables in sources.grid.variables]
    return [format.suited_to(total, newcomers > 0) for format in formats for total in totals]


def in_batches(sources: Iterable[tuple[str, Source]]) -> Iterator[Batch]:
    batch: Batch = []
    lines = 0.0
    for split, source in sources:
        batch.append((split, source))
        # A source costs about as much as a hundred lines before its first.
        lines += 100 + source.spec.length / (1 - source.spec.family.filler)
        if lines >= _BATCH_LINES:
            yield batch
            batch, lines = [], 0
    if batch:
        yield batch


def _write(
    draft: Path, results: Iterable[MeasuredChunks], ending: str, progress: Callable[[int], None]
) -> tuple[dict[str, int], int]:
    """Returns the number of rows in each file, and the tokens of the longest chat row."""
    rows: Counter[str] = Counter()
    written: Counter[str] = Counter()
    sinks: dict[str, IO[bytes] | ParquetSink] = {}
    done = longest = 0
    with ExitStack() as stack:
        for size, longest_here, chunks in results:
            longest = max(longest, longest_here)
            for (config, split), lines in chunks.items():
                stem = f"{config_folder(config)}/{split}"
                # A split goes on in another file well before it is too large to read.
                part = written[stem] // (rowfiles.MAX_FILE_BYTES // 2) + 1
                name = f"{stem}{ending}" if part == 1 else f"{stem}.part{part:04d}{ending}"
                written[stem] += sum(map(len, lines))
                if name not in sinks:
                    path = draft / name
                    path.parent.mkdir(parents=True, exist_ok=True)
                    sinks[name] = ParquetSink(path, config) if path.suffix == ".parquet" else path.open("wb")
                    stack.callback(sinks[name].close)
                sinks[name].writelines(lines)
                rows[name] += len(lines)
            done += size
            progress(done)
    return dict(rows), longest
