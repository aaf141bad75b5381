"""Runs as JSONL, CSV or Parquet: one self-contained row for each trial of each run."""

import gzip
import io
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import astuple
from itertools import islice
from pathlib import Path
from typing import IO, Any

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.output import whole_file
from statebench_core.rowfiles import write_csv
from statebench_core.store.rows import CALL_COLUMNS, TRIAL_COLUMNS, Row, call_row, trial_row
from statebench_core.store.trial import Run, Trial

EXPORT_VERSION = 1
EXPORT_KINDS = ("jsonl", "csv", "parquet")
RUN_COLUMNS = ("run_id", "run_name", "run_created_at", "run_command", "run_environment")
_FIRST = ("model", "mode", "tier", "format", "variables", "length", "problem_id", "outcome", "reply")
_TYPES = (
    TRIAL_COLUMNS | CALL_COLUMNS | dict.fromkeys(RUN_COLUMNS, str) | {"format_definition": str, "export_version": int}
)
EXPORT_COLUMNS = {name: _TYPES[name] for name in (*_FIRST, *_TYPES)}


def export_row(run: Run, trial: Trial) -> Row:
    row = trial_row(trial) | call_row(trial.call) | dict(zip(RUN_COLUMNS, astuple(run), strict=True))
    row |= {"format_definition": trial.format.definition, "export_version": EXPORT_VERSION}
    return {name: row[name] for name in EXPORT_COLUMNS}


def write_rows(file: IO[bytes], rows: Iterable[Row], kind: str) -> None:
    if kind == "jsonl":
        file.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
    elif kind == "csv":
        text = io.TextIOWrapper(file, "utf-8", newline="")
        write_csv(text, EXPORT_COLUMNS, (row.values() for row in rows))
        text.detach()
    else:
        _write_parquet(file, iter(rows))


def _write_parquet(file: IO[bytes], rows: Iterator[Row]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
    schema = pa.schema([(name, types[kind]) for name, kind in EXPORT_COLUMNS.items()])
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        while batch := list(islice(rows, 2_000)):
            writer.write_table(pa.Table.from_pylist(batch, schema))


def export_trials(path: Path, entries: Iterable[tuple[Run, Trial]]) -> None:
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
            write_rows(target, (export_row(*entry) for entry in entries), kind)
