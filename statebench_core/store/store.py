"""The user's calls, trials and runs."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Any

from statebench_core.errors import WorkbenchError
from statebench_core.locations import home
from statebench_core.models.keys import storable
from statebench_core.scoring.score import READER_VERSION
from statebench_core.store.database import Database
from statebench_core.store.rows import (
    CALL_COLUMNS,
    TRIAL_COLUMNS,
    call_from_row,
    call_row,
    trial_from_row,
    trial_row,
)
from statebench_core.store.trial import Call, Run, Trial

if TYPE_CHECKING:
    import pandas as pd

MAX_RUN_NAME = 120
_PAGE = 500


def _quoted(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def _insert(verb: str, table: str, columns: Sequence[str]) -> str:
    return f"{verb} INTO {table} ({_quoted(columns)}) VALUES ({', '.join(f':{column}' for column in columns)})"


_ADD_CALL = _insert("INSERT OR IGNORE", "calls", ["call_key", *CALL_COLUMNS])
_RESULT_COLUMNS = ("outcome", "variable_accuracy", "detail", "tokens", "tokens_exact", "reader_version")
# A scored trial is final. One that failed gives way to the next attempt.
_ADD_TRIAL = (
    _insert("INSERT", "trials", [*TRIAL_COLUMNS, "reader_version"])
    + f" ON CONFLICT DO UPDATE SET {', '.join(f'{column} = excluded.{column}' for column in _RESULT_COLUMNS)}"
    + " WHERE trials.outcome IN ('too-long', 'error')"
)
_WHOLE_TRIALS = (
    "SELECT trials.rowid AS position, * FROM trials CROSS JOIN formats USING (format_id) "
    "LEFT JOIN calls ON calls.call_key = trials.call_key AND trials.outcome NOT IN ('too-long', 'error')"
)
_IN_RUN = "trial_id IN (SELECT trial_id FROM run_trials WHERE run_id = ?)"


class Store:
    """One SQLite file, by default in the user's data folder. `":memory:"` keeps nothing."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = None if path == ":memory:" else Path(path or home() / "store.sqlite").expanduser()
        self._database = Database(self.path)
        self._rescore()

    def close(self) -> None:
        self._database.close()

    def check_writable(self) -> None:
        self._database.check_writable()

    def _select(self, query: str, *parameters: object) -> list[Any]:
        with self._database.reading() as connection:
            cursor = connection.execute(query, parameters)
            cursor.row_factory = sqlite3.Row
            return cursor.fetchall()

    def version(self) -> tuple[int, int]:
        """Changes whenever the contents do, whichever program changed them."""
        with self._database.reading() as connection:
            return connection.total_changes, connection.execute("PRAGMA data_version").fetchone()[0]

    def call(self, key: str) -> Call | None:
        rows = self._select("SELECT * FROM calls WHERE call_key = ?", key)
        with self._database.decoding():
            return call_from_row(rows[0]) if rows else None

    def save(self, entries: Iterable[tuple[Run, Trial]]) -> int:
        """Add trials to runs, all or none. Returns how many trials were new, or newly answered."""
        added = 0
        with self._database.writing() as connection:
            for run, trial in entries:
                if (
                    trial.call
                    and not connection.execute(_ADD_CALL, call_row(trial.call) | {"call_key": trial.call_key}).rowcount
                ):
                    # The first reply to a request stands, so the score must be that reply's.
                    trial = trial.answered(self.call(trial.call_key) or trial.call)
                known = connection.execute(
                    "SELECT outcome FROM trials WHERE trial_id = ?", (trial.trial_id,)
                ).fetchone()
                changed = connection.execute(_ADD_TRIAL, trial_row(trial) | {"reader_version": READER_VERSION}).rowcount
                added += bool(changed and (known is None or trial.call))
                format = (trial.format.fingerprint, trial.format.definition)
                connection.execute("INSERT OR IGNORE INTO formats VALUES (?, ?)", format)
                connection.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?)", astuple(run))
                connection.execute("INSERT OR IGNORE INTO run_trials VALUES (?, ?)", (run.run_id, trial.trial_id))
        return added

    def trials(self, run_id: str | None = None) -> Iterator[Trial]:
        """Oldest first, a page at a time, so that neither memory nor the lock is held for long."""
        condition = "EXISTS (SELECT 1 FROM run_trials r WHERE r.run_id = ? AND r.trial_id = trials.trial_id)"
        return self._trials_where(*((condition, run_id) if run_id else ("1",)))

    def _trials_where(self, condition: str, *parameters: object) -> Iterator[Trial]:
        query = f"{_WHOLE_TRIALS} WHERE trials.rowid > ? AND {condition} ORDER BY trials.rowid LIMIT {_PAGE}"
        position = 0
        while rows := self._select(query, position, *parameters):
            position = rows[-1]["position"]
            with self._database.decoding():
                page = list(map(trial_from_row, rows))
            yield from page

    def trial(self, trial_id: str) -> Trial | None:
        return next(self._trials_where("trial_id = ?", trial_id), None)

    def table(self, names: Sequence[str], run_id: str | None = None) -> "pd.DataFrame":
        """Some of the trials' columns, without the cost of whole trials."""
        import pandas as pd

        query = f"SELECT {_quoted(names)} FROM trials" + (f" WHERE {_IN_RUN} ORDER BY rowid" if run_id else "")
        with self._database.reading() as connection:
            chunks = pd.read_sql_query(query, connection, params=[run_id] if run_id else [], chunksize=20_000)
            return pd.concat(chunks, ignore_index=True)

    def runs(self) -> dict[Run, int]:
        """Each run with its number of trials, newest first."""
        count = "SELECT count(*) FROM run_trials WHERE run_id = runs.run_id"
        rows = self._select(f"SELECT *, ({count}) FROM runs ORDER BY created_at DESC, rowid DESC")
        return {Run(*row[:-1]): row[-1] for row in rows}

    def rename_run(self, run_id: str, name: str) -> None:
        with self._database.writing() as connection:
            connection.execute("UPDATE runs SET name = ? WHERE run_id = ?", (checked_run_name(name), run_id))

    def delete_run(self, run_id: str) -> None:
        """Trials and replies that another run shares are kept."""
        with self._database.writing() as connection:
            connection.execute("DELETE FROM runs WHERE run_id = ?", (run_id,))
            connection.execute("DELETE FROM run_trials WHERE run_id = ?", (run_id,))
            connection.execute("DELETE FROM trials WHERE trial_id NOT IN (SELECT trial_id FROM run_trials)")
            connection.execute("DELETE FROM calls WHERE call_key NOT IN (SELECT call_key FROM trials)")

    def _rescore(self) -> None:
        if not self._select("SELECT 1 FROM trials WHERE reader_version < ? LIMIT 1", READER_VERSION):
            return
        assignments = ", ".join(f"{column} = :{column}" for column in _RESULT_COLUMNS)
        with self._database.writing() as connection:
            for trial in self._trials_where("+reader_version < ?", READER_VERSION):
                row = trial_row(trial) | {"reader_version": READER_VERSION}
                connection.execute(f"UPDATE trials SET {assignments} WHERE trial_id = :trial_id", row)


def checked_run_name(name: str) -> str:
    name = " ".join(storable(name).split())
    if not 0 < len(name) <= MAX_RUN_NAME:
        raise WorkbenchError(f"A run's name needs 1 to {MAX_RUN_NAME} characters. Choose another.")
    return name
