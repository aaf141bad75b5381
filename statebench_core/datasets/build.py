"""Write a dataset folder: streamed, in parallel, and whole or not at all."""

import os
import signal
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from multiprocessing import get_context, parent_process
from pathlib import Path
from threading import Thread

import orjson

from statebench_core.datasets.ai2_test import Source
from statebench_core.datasets.card import config_folder, dataset_card
from statebench_core.datasets.folder import MANIFEST_VERSION, VERSION_KEY, Manifest, check_destination, publish
from statebench_core.datasets.schema import (
    canonical_row,
    problem_instance_id,
    rendered_row,
    shared_columns,
    token_columns,
)
from statebench_core.datasets.sinks import JsonlSink, ParquetSink
from statebench_core.datasets.splits import GUARANTEE, Splits
from statebench_core.datasets.token_counts import token_counter
from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.format import Format
from statebench_core.formats.prompt import render
from statebench_core.output import cannot_write
from statebench_core.problems.problem import make_problem
from statebench_core.problems.tiers import ai2_tier_id
from statebench_core.textfiles import user_path

MAX_WORKERS = 256
MAX_SHARDS = 99_999
# Sources are handed to workers in batches of about this many lines.
_BATCH_LINES = 20_000

Batch = list[tuple[str, Source]]
Chunks = dict[tuple[str, str], list[bytes]]

_json_line = partial(orjson.dumps, option=orjson.OPT_APPEND_NEWLINE)


@dataclass(frozen=True)
class Rendering:
    """How each source becomes rows."""

    tiers: tuple[str, ...]
    formats: tuple[Format, ...]
    strict: bool = False
    tokenizer: str | None = None

    def configs(self) -> list[str]:
        return [
            "canonical",
            *(f"{format.name}--{ai2_tier_id(tier)}" for format in self.formats for tier in self.tiers),
        ]

    def chunks(self, batch: Batch) -> Chunks:
        """JSON Lines by config and split."""
        count_tokens = token_counter(self.tokenizer)
        lines: Chunks = defaultdict(list)
        for split, source in batch:
            general = make_problem(source.spec)
            source_instance = problem_instance_id(general)
            for tier in self.tiers:
                problem = general if tier == "general" else make_problem(source.spec.in_tier(tier, self.strict))
                shared = shared_columns(problem, source_instance, source.bucket)
                lines["canonical", split].append(_json_line(canonical_row(problem, shared)))
                for format in self.formats:
                    prompt = render(problem, format)
                    row = rendered_row(prompt, shared) | token_columns(count_tokens(prompt.prefix), not self.tokenizer)
                    lines[f"{format.name}--{shared['complexity']}", split].append(_json_line(row))
        return lines


def build_dataset(
    out: Path,
    sources: Splits | list[Source],
    rendering: Rendering,
    *,
    settings: str,
    parquet: bool = False,
    workers: int = 1,
    shard: tuple[int, int] = (0, 1),
    overwrite: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Manifest:
    """Returns the manifest. A list of sources is a test split. Shard i of n takes every nth source."""
    check_range("Workers", workers, 1, MAX_WORKERS)
    check_range("The number of shards", shard[1], 1, MAX_SHARDS)
    out = user_path(out).resolve()
    if len(set(map(str.casefold, rendering.configs()))) < len(rendering.configs()):
        raise WorkbenchError("Two of the formats have the same name, and would share a folder. Rename one.")
    token_counter(rendering.tokenizer)
    sizes = sources.sizes() if isinstance(sources, Splits) else {"test": len(sources)}
    everything = sources if isinstance(sources, Splits) else (("test", source) for source in sources)
    first, stride = shard[0] % shard[1], shard[1]
    total = len(range(first, sum(sizes.values()), stride))
    suffix = f"-{first:05d}-of-{stride:05d}" * (stride > 1)
    manifest: Manifest = {
        VERSION_KEY: MANIFEST_VERSION,
        "settings": settings,
        "file_type": "parquet" if parquet else "jsonl",
        "shard": first,
        "shards": stride,
        "splits": sizes,
        "split_guarantee": GUARANTEE if len(sizes) > 1 else "There is one split.",
        "tokenizer": rendering.tokenizer,
        "formats": {format.fingerprint: orjson.loads(format.definition) for format in rendering.formats},
    }
    try:
        check_destination(out, manifest, overwrite)
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{out.name}.", suffix=".partial", dir=out.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            batches = in_batches(islice(everything, first, None, stride))
            with closing(_rendered(batches, rendering, workers)) as results:
                ending = f"{suffix}.{manifest['file_type']}"
                manifest["rows"] = _write(draft, results, ending, lambda done: progress(done, total))
            (draft / "README.md").write_text(dataset_card(manifest, rendering.configs()), encoding="utf-8")
            (draft / f"manifest{suffix}.json").write_bytes(orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
            publish(draft, out, manifest, overwrite)
    except OSError as error:
        raise cannot_write(out, error) from None
    return manifest


def in_batches(sources: Iterable[tuple[str, Source]]) -> Iterator[Batch]:
    batch: Batch = []
    lines = 0.0
    for split, source in sources:
        batch.append((split, source))
        # A source costs about as much as a hundred lines before its first.
        lines += 100 + source.spec.length / (1 - source.spec.filler)
        if lines >= _BATCH_LINES:
            yield batch
            batch, lines = [], 0
    if batch:
        yield batch


def _rendered(
    batches: Iterator[Batch], rendering: Rendering, workers: int
) -> Generator[tuple[int, Chunks], None, None]:
    """In order, with a bounded number of batches in flight."""
    opening = list(islice(batches, 4))
    if workers == 1 or len(opening) < 4:
        yield from ((len(batch), rendering.chunks(batch)) for batch in chain(opening, batches))
        return
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _follow_parent)
    in_flight: deque[tuple[int, Future[Chunks]]] = deque()
    try:
        for batch in chain(opening, batches):
            in_flight.append((len(batch), pool.submit(rendering.chunks, batch)))
            if len(in_flight) > workers:
                size, future = in_flight.popleft()
                yield size, future.result()
        yield from ((size, future.result()) for size, future in in_flight)
    except BrokenExecutor:
        raise WorkbenchError("A worker was killed, most likely for lack of memory. Use fewer --workers.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=exit_with_parent, daemon=True).start()


def _write(
    folder: Path, results: Iterable[tuple[int, Chunks]], ending: str, progress: Callable[[int], None]
) -> dict[str, int]:
    """Returns the number of rows in each file."""
    rows: Counter[str] = Counter()
    sinks: dict[str, JsonlSink | ParquetSink] = {}
    done = 0
    with ExitStack() as stack:
        for size, chunks in results:
            for (config, split), lines in chunks.items():
                name = f"{config_folder(config)}/{split}{ending}"
                if name not in sinks:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    sinks[name] = (ParquetSink if ending.endswith("parquet") else JsonlSink)(folder / name, config)
                    stack.callback(sinks[name].close)
                sinks[name].write(lines)
                rows[name] += len(lines)
            progress(done := done + size)
    return dict(rows)
