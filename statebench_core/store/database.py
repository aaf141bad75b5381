"""The SQLite file: opening it, bringing it up to date, and what to say when it cannot be used."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from threading import RLock

from statebench_core.errors import WorkbenchError
from statebench_core.store.activity import Activity
from statebench_core.store.columns import VERSION
from statebench_core.store.migrations import migrate_store

APPLICATION_ID = 0x53425742  # "SBWB"
BUSY_SECONDS = 30.0

_LONG_WRITE = "long-write"

_ELSEWHERE = "or set STATEBENCH_HOME to another folder"
_DAMAGED = f"is damaged, and has been left as it is. Restore a backup, move it away, {_ELSEWHERE}"
_UNWRITABLE = f"cannot be written. Make its folder writable, {_ELSEWHERE}"
_FAULTS = {
    ("FULL",): "cannot be written because the disk is full. Free some space and run the same command again",
    ("BUSY", "LOCKED"): "is locked by another program. Close that program and try again",
    ("CORRUPT", "NOTADB", "no such table", "no such column", "table ", "Could not decode"): _DAMAGED,
    ("READONLY", "CANTOPEN", "PERM"): _UNWRITABLE,
    ("IOERR",): f"cannot be read or written; the disk may be full or failing. Check it, {_ELSEWHERE}",
}


class StoreFault(WorkbenchError):
    """The store is at fault, and not what was being put into it."""


class Unwritable(StoreFault):
    """It may still be readable."""


class Database:
    """One connection, shared by threads. Other processes are kept in step by SQLite's own locks."""

    def __init__(self, path: Path | None, untouched: bool = False) -> None:
        """An `untouched` file is only read: if it is missing or out of date, the work is done on a copy in memory."""
        self.path = path if path and (path.exists() or not untouched) else None
        self.activity, self._lock = Activity(self.path), RLock()
        self.changes = 0
        """Rows that `writing` has changed."""
        try:
            if self.path:
                self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WorkbenchError(
                f"Cannot create the folder for the store {path}: {error.strerror}. Make it writable, {_ELSEWHERE}."
            ) from None
        with self._explained():
            self._connection = _connect(self.path or ":memory:")
        try:
            if untouched and self.path:
                self._open_untouched(self.path)
            self._bring_up_to_date()
        except WorkbenchError:
            self.close()
            raise

    def _open_untouched(self, path: Path) -> None:
        try:
            version = self._version()
        except Unwritable:
            # Even a reader of a write-ahead log needs a file beside the store, unless it promises no change.
            self._connection.close()
            with self._explained():
                self._connection = _connect(f"{path.absolute().as_uri()}?immutable=1")
            version = self._version()
        if version < VERSION:
            self.move_to_memory()

    def move_to_memory(self) -> None:
        with self.reading() as original:
            self._connection = _connect(":memory:")
            original.backup(self._connection)
            original.close()
        self.path, self.activity = None, Activity(None)

    def _bring_up_to_date(self) -> None:
        with self.reading() as connection:
            if not (version := self._version()):
                _enter_wal_mode(connection)
            # With WAL, this survives a killed process; only a power cut can lose the last few replies.
            connection.execute("PRAGMA synchronous = NORMAL")
        if version < VERSION:
            with self.writing(is_long=version > 0) as connection:
                # Another program may have got there first.
                if 0 < (version := self._version()) < VERSION and self.path:
                    _back_up(self.path, self.path.with_name(f"{self.path.name}.version-{version}"))
                migrate_store(connection, version)
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")

    def _version(self) -> int:
        """0 if the file is still empty. Refuses one that this workbench must not touch."""
        with self.reading() as connection:
            application, version, tables = connection.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        if tables and application != APPLICATION_ID:
            raise WorkbenchError(f"{self.path} is another program's database. Move it away, {_ELSEWHERE}.")
        if version > VERSION:
            raise WorkbenchError(
                f"The store {self.path} was written by a newer workbench (format {version}; this one reads up to "
                f"{VERSION}). Upgrade the workbench, {_ELSEWHERE}."
            )
        return int(version) if tables else 0

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
            for signs, explanation in _FAULTS.items():
                if code.startswith(signs) or str(error).startswith(signs):
                    raise self._error(explanation) from None
            raise

    def _error(self, explanation: str) -> StoreFault:
        kind = Unwritable if explanation == _UNWRITABLE else StoreFault
        return kind(f"The store {self.path or 'in memory'} {explanation}.")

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
    def writing(self, is_long: bool = False) -> Iterator[sqlite3.Connection]:
        """All or nothing. Other programs wait for a write that `is_long`, however long it takes."""
        with self.reading() as connection:
            _while_busy(connection, "BEGIN IMMEDIATE", lambda: self.activity.is_going_on(_LONG_WRITE))
            before = connection.total_changes
            with self.activity.marking(_LONG_WRITE) if is_long else nullcontext(), connection:
                yield connection
            self.changes += connection.total_changes - before

    def close(self) -> None:
        with self._lock:
            self._connection.close()


def _connect(location: Path | str) -> sqlite3.Connection:
    is_uri = isinstance(location, str)
    return sqlite3.connect(location, timeout=BUSY_SECONDS, check_same_thread=False, isolation_level=None, uri=is_uri)


def _back_up(path: Path, backup: Path) -> None:
    """Under another name until it is whole."""
    draft = backup.with_name(f"{backup.name}.partial")
    draft.unlink(missing_ok=True)
    try:
        with closing(_connect(path)) as original, closing(_connect(draft)) as copy:
            original.backup(copy)
        draft.replace(backup)
    finally:
        draft.unlink(missing_ok=True)


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    # SQLite does not wait for this lock, and two programs may be creating the store at once.
    deadline = time.monotonic() + BUSY_SECONDS
    _while_busy(connection, "PRAGMA journal_mode = WAL", lambda: time.monotonic() < deadline)


def _while_busy(connection: sqlite3.Connection, statement: str, keep_trying: Callable[[], bool]) -> None:
    while True:
        try:
            connection.execute(statement)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_BUSY" or not keep_trying():
                raise
            time.sleep(0.05)
        else:
            return
