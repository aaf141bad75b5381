"""Runs as JSONL, CSV or Parquet: one self-contained row for each trial of each run."""

import gzip
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import IO, Any

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.output import whole_file
from statebench_core.rowfiles import write_csv
from statebench_core.store.columns import EXPORT_COLUMNS, Row, arrow_type
from statebench_core.store.recorded import Recorded
from statebench_core.store.rows import export_row
from statebench_core.store.run import Run
from statebench_core.store.selection import entries, find_runs
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial

EXPORT_KINDS = ("jsonl", "csv", "parquet")
ID_COLUMNS = [name for name in EXPORT_COLUMNS if name.endswith(("_id", "_key", "_hash", "_wording"))]
LOOKS_LIKE_A_NUMBER = re.compile(r"[0-9]+(?:e[0-9]+)?")


def _kept_as_text(row: Row) -> Row:
    """A spreadsheet would round an id that looks like a number. It leaves one with an apostrophe alone."""
    return row | {name: f"'{row[name]}" for name in ID_COLUMNS if LOOKS_LIKE_A_NUMBER.fullmatch(row[name] or "")}


def write_rows(file: IO[bytes], rows: Iterable[Row], kind: str) -> None:
    if kind == "jsonl":
        file.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
    elif kind == "csv":
        text = io.TextIOWrapper(file, "utf-8", newline="")
        write_csv(text, EXPORT_COLUMNS, (_kept_as_text(row).values() for row in rows))
        text.detach()
    else:
        _write_parquet(file, iter(rows))


def _write_parquet(file: IO[bytes], rows: Iterator[Row]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(name, arrow_type(column)) for name, column in EXPORT_COLUMNS.items()])
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        while batch := list(islice(rows, 2_000)):
            writer.write_table(pa.Table.from_pylist(batch, schema))


def export_trials(path: Path, trials: Iterable[tuple[Run, Trial]]) -> None:
    """The file's ending chooses its kind; `.gz` may follow it."""
    name = path.name.lower()
    kind = name.removesuffix(".gz").rpartition(".")[2]
    if kind not in EXPORT_KINDS:
        raise WorkbenchError(
            f"Cannot tell which kind of file {path.name} should be. End it in .jsonl, .csv or .parquet."
        )
    with whole_file(path) as file:
        packing: Any = gzip.GzipFile("", "wb", fileobj=file, mtime=0) if name.endswith(".gz") else nullcontext(file)
        with packing as target:
            write_rows(target, (export_row(*entry) for entry in trials), kind)


def export_runs(path: Path, source: Store | Recorded, run: str | None) -> None:
    """Every run, or the one with this name or id."""
    if not (chosen := find_runs(source, run)):
        raise WorkbenchError("There are no runs to export. Make one with `statebench run`.")
    export_trials(path, entries(source, chosen))
