"""Rows from a JSONL, JSON, CSV or Parquet file, gzipped or not. The content tells which, not the name."""

import csv
import gzip
import importlib.util
import io
import json
import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, lru_cache
from itertools import chain, islice, product
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.textfiles import decode

MAX_FILE_BYTES = 4 * 2**30
MAX_ROW_BYTES = 2**30
MAX_ARRAY_BYTES = 256 * 2**20
_TITLE_ROWS = 20
_ENDS_EARLY = "the file ends early, in the middle of a row. Copy or export it again."
_GAPS = {"NaN": None}
_UNDECODED = re.compile(r"[\udc80-\udcff]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")

Located = tuple[str, dict[str, Any]]
"""Where a row stands, such as `runs.csv, line 7`, and the row under tidied column names."""


def read_rows(path: Path, known_columns: Collection[str], label: str = "") -> Iterator[Located]:
    """`known_columns` lets a CSV file's header be told from a title above it. With none, CSV is refused."""
    label = label or path.name
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _too_large(label)
        if not path.is_file():
            # Rows are read twice, once to check or count them, and a pipe would be empty the second time.
            raise WorkbenchError(f"{label} is a folder or a pipe. Give the path of a file.")
        with ExitStack() as stack:
            file: Any = stack.enter_context(path.open("rb"))
            if is_packed := file.peek(2)[:2] == b"\x1f\x8b":
                file = stack.enter_context(gzip.open(file))
            head = file.peek(4)[:4]
            if head == b"PAR1":
                # Parquet is read out of order, and gzip starts again from the top for each step back.
                file = _unpacked(file, stack.enter_context(TemporaryFile()), label) if is_packed else file
                yield from _parquet_rows(file, label)
            elif head in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
                raise WorkbenchError(f"{label} is a workbook or a zip file. Save it as CSV, or unpack it.")
            else:
                text = io.TextIOWrapper(file, json.detect_encoding(head), "surrogateescape")
                yield from _text_rows(_lines(text, label), label, known_columns)
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise WorkbenchError(f"Cannot read {label}: {cause}. Check the path, or copy the file again.") from None


def _too_large(label: str) -> WorkbenchError:
    return WorkbenchError(
        f"{label} is over the limit of {MAX_FILE_BYTES >> 30} GiB a file and {MAX_ROW_BYTES >> 30} GiB a row, "
        "unpacked. Split it."
    )


def _unpacked(file: IO[bytes], copy: IO[bytes], label: str) -> IO[bytes]:
    while block := file.read(2**20):
        copy.write(block)
        if copy.tell() > MAX_FILE_BYTES:
            raise _too_large(label)
    return copy


def _lines(text: IO[str], label: str) -> Iterator[str]:
    """A file may be too large to decode whole, so a line that is not Unicode is decoded by itself."""
    total = 0
    for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_BYTES + 1), ""), 1):
        total += len(line)
        if len(line) > MAX_ROW_BYTES or total > MAX_FILE_BYTES:
            raise _too_large(label)
        if not line.isascii() and _UNDECODED.search(line):
            line = decode(line.encode(errors="surrogateescape"), f"{label}, line {number}")
        yield line.removeprefix("\ufeff")


@lru_cache(maxsize=1024)
def _tidy(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _tidied(row: object, where: str) -> Located:
    if not isinstance(row, dict):
        raise WorkbenchError(f'{where} is not a JSON object. Give each row as {{"column": value, …}}.')
    return where, {_tidy(name): value for name, value in row.items()}


def _text_rows(lines: Iterator[str], label: str, known_columns: Collection[str]) -> Iterator[Located]:
    start, first = next(((number, line) for number, line in enumerate(lines, 1) if line.strip()), (0, ""))
    lines = chain([first], lines)
    if first.lstrip().startswith("["):
        yield from _json_array_rows(lines, label)
    elif first.lstrip().startswith("{"):
        for number, line in enumerate(lines, start):
            if line.strip(" \t\n\x1a"):
                yield _tidied(_json(line, f"{label}, line {number}", "each row on one line"), f"{label}, line {number}")
    elif first and known_columns:
        yield from _csv_rows(lines, start, label, known_columns)
    elif first:
        raise WorkbenchError(f"{label}, line {start} does not start a JSON row. Use JSONL or Parquet.")


def _json(text: str, where: str, shape: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            # Python's own writer puts NaN where a table has a gap. The trip through orjson checks all else.
            return orjson.loads(orjson.dumps(json.loads(text, parse_constant=lambda word: _GAPS[word])))
        if error.pos >= len(text) - 1 and not text.endswith("\n"):
            raise WorkbenchError(f"{where} is not valid JSON: {_ENDS_EARLY}") from None
        raise WorkbenchError(f"{where} is not valid JSON ({error}). Mend or remove it; keep {shape}.") from None


def _json_array_rows(lines: Iterable[str], label: str) -> Iterator[Located]:
    text = io.StringIO()
    for line in lines:
        text.write(line)
        if text.tell() > MAX_ARRAY_BYTES:
            raise WorkbenchError(
                f"{label} is one JSON array of over {MAX_ARRAY_BYTES >> 20} MiB. Save it as JSON Lines."
            )
    for number, row in enumerate(_json(text.getvalue(), label, "one array of rows"), 1):
        yield _tidied(row, f"{label}, row {number}")


@cache
def _csv_parser() -> Any:
    """Our own instance of Python's CSV parser. The shared one has a single limit on cell size for the whole process."""
    spec: Any = importlib.util.find_spec("_csv")
    parser = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(MAX_ROW_BYTES)
    return parser


def _csv_rows(lines: Iterator[str], start: int, label: str, known_columns: Collection[str]) -> Iterator[Located]:
    """The header is the line that, split at one of the usual separators, has the most known columns."""
    top = list(islice(lines, _TITLE_ROWS))

    def recognised(candidate: tuple[int, str]) -> int:
        cells = top[candidate[0]][:10_000].split(candidate[1])
        return sum(_tidy(cell.strip().strip("\"'")) in known_columns for cell in cells)

    skipped, delimiter = best = max(product(range(len(top)), ",;\t|"), key=recognised)
    if recognised(best) < 2:
        raise WorkbenchError(
            f"{label} is not JSONL or Parquet, and has no header row with columns such as "
            f"{', '.join(islice(known_columns, 3))}. Check that it is the right file."
        )
    last_line = ""

    def watched() -> Iterator[str]:
        nonlocal last_line
        for line in chain(top[skipped:], lines):
            last_line = line
            yield line
        last_line = ""

    reader = _csv_parser().reader(watched(), delimiter=delimiter, skipinitialspace=True)
    where = f"{label}, line {start + skipped}"
    try:
        header = [_tidy(cell) for cell in next(reader)]
        if twice := [name for name in known_columns if header.count(name) > 1]:
            raise WorkbenchError(f"{label} has the column {twice[0]} twice. Remove one.")
        while True:
            where = f"{label}, line {start + skipped + reader.line_num}"
            if (cells := next(reader, None)) is None:
                return
            if not "".join(cells).strip(" \t\x1a") or [_tidy(cell[:40]) for cell in cells] == header:
                continue
            # The parser reads past the last line only to look for a closing quote.
            if not last_line or (len(cells) < len(header) and not last_line.endswith("\n")):
                raise WorkbenchError(f"{where}: {_ENDS_EARLY}")
            if "".join(cells[len(header) :]).strip():
                raise WorkbenchError(f"{where} has more cells than the header. Check its quotes and separators.")
            yield where, {name: unguard(cell) or None for name, cell in zip(header, cells, strict=False)}
    except _csv_parser().Error as error:
        raise WorkbenchError(f"{where} is not valid CSV ({error}). Mend it.") from None


def _parquet_rows(file: IO[bytes], label: str) -> Iterator[Located]:
    import pyarrow
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(file)
        groups = [table.metadata.row_group(index) for index in range(table.num_row_groups)]
        if sum(group.total_byte_size for group in groups) > MAX_FILE_BYTES:
            raise _too_large(label)
        # Rows range from a kilobyte to many megabytes, so batches are sized by bytes.
        row_bytes = max((group.total_byte_size // max(1, group.num_rows) for group in groups), default=1)
        batches = table.iter_batches(batch_size=max(1, min(256, 2**24 // max(1, row_bytes))))
        for number, row in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
            yield _tidied(row, f"{label}, row {number}")
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise WorkbenchError(f"{label} is not a whole Parquet file ({str(error)[:80]}). Copy it again.") from None


def _needs_guard(text: str) -> bool:
    return text.lstrip("' ").startswith(_FORMULA_STARTS) or text.lstrip("'").startswith(" ")


def guard(cell: object) -> object:
    """An apostrophe keeps a spreadsheet from taking text for a formula, or dropping its leading space."""
    return f"'{cell}" if isinstance(cell, str) and _needs_guard(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell


def write_csv(file: IO[str], header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    # Quoting all text keeps it in one cell even where the list separator is a semicolon.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(guard, row) for row in chain([header], rows))
