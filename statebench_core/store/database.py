"""The SQLite file: its schema, its version, and what to say when it cannot be used."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

from statebench_core.errors import WorkbenchError

SCHEMA_VERSION = 1
APPLICATION_ID = 0x53425742  # "SBWB"
BUSY_SECONDS = 30.0

# To change this, raise SCHEMA_VERSION and migrate in `_prepare`; every earlier version must still open.
_SCHEMA = """
CREATE TABLE formats (format_id TEXT PRIMARY KEY, format_definition TEXT NOT NULL);
CREATE TABLE calls (
    call_key TEXT PRIMARY KEY, reply TEXT NOT NULL, reasoning TEXT NOT NULL, finish TEXT NOT NULL,
    option_scores TEXT NOT NULL, input_tokens INTEGER, cached_tokens INTEGER, cache_write_tokens INTEGER,
    output_tokens INTEGER, reasoning_tokens INTEGER, seconds REAL, cost REAL, answered_at TEXT
);
CREATE TABLE trials (
    trial_id TEXT PRIMARY KEY, model TEXT NOT NULL, mode TEXT NOT NULL, settings TEXT NOT NULL,
    tier TEXT NOT NULL, format TEXT NOT NULL, format_id TEXT NOT NULL, variables INTEGER NOT NULL,
    "values" INTEGER, length INTEGER NOT NULL, filler REAL NOT NULL, filler_level TEXT, strict INTEGER NOT NULL,
    problem_id TEXT NOT NULL, repeat INTEGER NOT NULL, dependency INTEGER NOT NULL, sensitivity REAL NOT NULL,
    tokens INTEGER NOT NULL, tokens_exact INTEGER NOT NULL, outcome TEXT NOT NULL, variable_accuracy REAL,
    chance REAL NOT NULL, variable_chance REAL NOT NULL, shortcuts TEXT NOT NULL,
    reader_version INTEGER NOT NULL, call_key TEXT NOT NULL, prompt_hash TEXT NOT NULL, answer TEXT NOT NULL,
    options TEXT NOT NULL, detail TEXT NOT NULL, recipe TEXT NOT NULL
);
CREATE INDEX trials_by_reader ON trials (reader_version);
CREATE TABLE runs (
    run_id TEXT PRIMARY KEY, name TEXT NOT NULL, created_at TEXT NOT NULL, command TEXT NOT NULL,
    environment TEXT NOT NULL
);
CREATE TABLE run_trials (run_id TEXT NOT NULL, trial_id TEXT NOT NULL, PRIMARY KEY (run_id, trial_id)) WITHOUT ROWID
"""

_ELSEWHERE = "or set STATEBENCH_HOME to another folder"
_DAMAGED = f"is damaged, and has been left as it is. Restore a backup, move it away, {_ELSEWHERE}"
_FAULTS = {
    ("FULL",): "cannot be written because the disk is full. Free some space and run the same command again",
    ("BUSY", "LOCKED"): "is locked by another program. Close that program and try again",
    ("CORRUPT", "NOTADB", "no such table", "no such column", "Could not decode"): _DAMAGED,
    ("READONLY", "CANTOPEN", "PERM"): f"cannot be written. Make its folder writable, {_ELSEWHERE}",
    ("IOERR",): f"cannot be read or written; the disk may be full or failing. Check it, {_ELSEWHERE}",
}


class StoreFault(WorkbenchError):
    """The store is at fault, and not what was being put into it."""


class Database:
    """One connection, shared by threads. Other processes are kept in step by SQLite's own locks."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._lock = RLock()
        try:
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WorkbenchError(
                f"Cannot create the folder for the store {path}: {error.strerror}. Make it writable, {_ELSEWHERE}."
            ) from None
        with self._explained():
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=BUSY_SECONDS, check_same_thread=False, isolation_level=None
            )
        try:
            self._prepare()
        except WorkbenchError:
            self.close()
            raise

    def _prepare(self) -> None:
        with self.reading() as connection:
            is_new = self._check_version(connection)
            if is_new:
                _enter_wal_mode(connection)
            # With WAL, this survives a killed process; only a power cut can lose the last few replies.
            connection.execute("PRAGMA synchronous = NORMAL")
        if is_new:
            with self.writing() as connection:
                if self._check_version(connection):
                    for statement in _SCHEMA.split(";"):
                        connection.execute(statement)
                    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                    connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")

    def _check_version(self, connection: sqlite3.Connection) -> bool:
        """Whether the file is still empty. Refuses one that this version must not touch."""
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != APPLICATION_ID:
            raise WorkbenchError(f"{self.path} is another program's database. Move it away, {_ELSEWHERE}.")
        if version > SCHEMA_VERSION:
            raise WorkbenchError(
                f"The store {self.path} was written by a newer workbench (format {version}; this one reads up to "
                f"{SCHEMA_VERSION}). Upgrade the workbench, {_ELSEWHERE}."
            )
        return not tables

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # pandas wraps SQLite's errors in its own.
            cause = error if isinstance(error, sqlite3.Error) else error.__cause__
            if isinstance(cause, sqlite3.Error):
                code = getattr(cause, "sqlite_errorname", "").removeprefix("SQLITE_")
                for signs, explanation in _FAULTS.items():
                    if code.startswith(signs) or str(cause).startswith(signs):
                        raise self._error(explanation) from None
            raise

    def _error(self, explanation: str) -> StoreFault:
        return StoreFault(f"The store {self.path or 'in memory'} {explanation}.")

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """SQLite keeps no checksums, so damage inside a row shows only when the row is decoded."""
        try:
            yield
        except (ValueError, TypeError, LookupError):
            raise self._error(_DAMAGED) from None

    def check_writable(self) -> None:
        with self.writing() as connection:
            # This changes nothing, but it does write a page.
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            yield self._connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing."""
        with self.reading() as connection:
            connection.execute("BEGIN IMMEDIATE")
            with connection:
                yield connection

    def close(self) -> None:
        with self._lock:
            self._connection.close()


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    # SQLite does not wait for this lock, and two programs may be creating the store at once.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return
