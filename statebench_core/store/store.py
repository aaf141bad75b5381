"""The user's calls, trials and runs."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import FINGERPRINT_DIGITS
from statebench_core.formats.prompt import GATE, MAP
from statebench_core.locations import home
from statebench_core.scoring.score import READER_VERSION
from statebench_core.store.blocks import BLOCK, WITH_CALLS, of_run, read_blocks, read_rows, sql_names
from statebench_core.store.columns import FRAME_COLUMNS, SETUP_COLUMNS, TABLE_COLUMNS, Column
from statebench_core.store.condition import Setup
from statebench_core.store.database import Database, StoreFault, Unwritable
from statebench_core.store.derived.shortcuts import Shortcuts, shortcuts_of
from statebench_core.store.migrations import COUNT_SPENDING, TABLES
from statebench_core.store.old_studies import name_old_studies
from statebench_core.store.rows import call_from_row, call_row, trial_from_row, trial_row, turns_cell, turns_from_cell
from statebench_core.store.run import IMPORTED, YOURS, Account, Run, typed_run_name
from statebench_core.store.servers import Servers
from statebench_core.store.texts import Texts
from statebench_core.store.trial import Call, Trial, to_json

if TYPE_CHECKING:
    import pandas as pd

_PAGE = 500
# How many lines of old problems one reading rebuilds for their shortcuts: a few seconds' work. Any problem costs a
# hundred lines to set up.
REBUILT_LINES, _SETTING_UP = 8_000_000, 100


def _insert(table: str) -> str:
    values = ", ".join(f":{column.name}" for column in TABLES[table])
    return f"INSERT INTO {table} ({sql_names(TABLES[table])}) VALUES ({values}) ON CONFLICT DO"


def _replacing(columns: Iterable[str]) -> str:
    return "SET " + ", ".join(f"{name} = :{name}" for name in columns)


_ADD_CALL, _ADD_FORMAT = (f"{_insert(table)} NOTHING" for table in ("calls", "formats"))
_STUDY = ("study", "options", "requests", "ending")
_DESCRIPTION = ("name", "command", "origin", *_STUDY)
# An imported run may come again after it has grown.
_ADD_RUN = (
    f"{_insert('runs')} UPDATE {_replacing([*_STUDY, *Account._fields])}"
    f" WHERE origin = '{IMPORTED}' AND :origin = origin AND :calls > calls"
)
_RESULT_COLUMNS = (
    "outcome",
    "variable_accuracy",
    "by_arrival",
    "detail",
    "tokens",
    "tokens_exact",
    "turns_so_far",
    "reader_version",
)
_SET_RESULT = _replacing(_RESULT_COLUMNS)
# A scored trial is final. One that failed gives way to the next attempt, unless it got further in its conversation.
_ADD_TRIAL = (
    f"{_insert('trials')} UPDATE {_SET_RESULT} WHERE trials.outcome IN ('too-long', 'error') AND ("
    ":outcome NOT IN ('too-long', 'error') OR"
    " ifnull(json_array_length(:turns_so_far), 0) >= ifnull(json_array_length(trials.turns_so_far), 0))"
)
_IN_RUN = "trial_id IN (SELECT trial_id FROM run_trials WHERE run_id = ?)"
_OF_ORIGIN = "SELECT trial_id FROM runs CROSS JOIN run_trials USING (run_id) WHERE origin = ?"


def _shortcuts_again(trial: Trial) -> Shortcuts:
    try:
        return shortcuts_of(trial.rebuilt_problem(), bool(trial.options))
    except (WorkbenchError, ValueError, TypeError, LookupError):
        # A recipe that no longer works is reported when its trial is opened, and must not hide the other trials.
        return Shortcuts("{}", "{}")


class Usage(NamedTuple):
    """The answered calls of one setup, tier and length, in all."""

    setup: Setup
    tier: str
    length: int
    calls: int
    output_tokens: float
    example_id: str


class Store:
    """One SQLite file, by default in the user's data folder. `":memory:"` keeps nothing."""

    def __init__(self, path: str | Path | None = None, untouched: bool = False) -> None:
        """Opening an `untouched` store neither creates nor changes its file. It is for reading."""
        location = None if path == ":memory:" else Path(path or home() / "store.sqlite").expanduser()
        self._database, self._untouched = Database(location, untouched), untouched
        if self._select("SELECT 1 FROM trials WHERE reader_version < ? LIMIT 1", READER_VERSION):
            if untouched:
                self._database.move_to_memory()
            self._rescore()
        self.path = self._database.path
        self._stored_formats: set[str] = set()
        """Formats are never deleted, so each needs saving only once."""
        self.texts = Texts(self._database)
        self.servers = Servers(self._database)

    @classmethod
    def for_reading(cls, path: str | Path | None = None) -> "Store":
        """Brought up to date where the file allows it, so that the next reading need not do that again."""
        try:
            return cls(path, untouched=not Path(path or home() / "store.sqlite").expanduser().exists())
        except Unwritable:
            return cls(path, untouched=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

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
            return self._database.changes, connection.execute("PRAGMA data_version").fetchone()[0]

    def call(self, key: str) -> Call | None:
        rows = self._select("SELECT * FROM calls WHERE call_key = ?", key)
        with self._database.decoding():
            return call_from_row(rows[0]) if rows else None

    def save(self, entries: Iterable[tuple[Run, Trial]], is_long: bool = False, has_run: bool = False) -> int:
        """Add trials to runs, all or none. Returns how many trials were new, or newly answered.

        With `has_run`, the caller knows that the runs are stored already.
        """
        added, formats = 0, set(self._stored_formats)
        with self._database.writing(is_long) as connection:
            for run, trial in entries:
                call = call_row(trial.call) | {"call_key": trial.call_key}
                if trial.call and not connection.execute(_ADD_CALL, call).rowcount:
                    # The first reply to a request stands, so the score must be that reply's.
                    trial = trial.answered(self.call(trial.call_key) or trial.call)
                is_news = trial.call or not self._select("SELECT 1 FROM trials WHERE trial_id = ?", trial.trial_id)
                row = trial_row(trial) | {"reader_version": READER_VERSION}
                if connection.execute(_ADD_TRIAL, row).rowcount and is_news:
                    added += 1
                if trial.format.fingerprint not in formats:
                    connection.execute(_ADD_FORMAT, row | {"format_definition": trial.format.definition})
                    formats.add(trial.format.fingerprint)
                if not has_run:
                    connection.execute(_ADD_RUN, vars(run))
                if trial.call and trial.call.earlier:
                    connection.execute("DELETE FROM journal WHERE trial_id = ?", (trial.trial_id,))
                connection.execute("INSERT OR IGNORE INTO run_trials VALUES (?, ?)", (run.run_id, trial.trial_id))
        self._stored_formats = formats
        return added

    def add_to_journal(self, trial_id: str, position: int, call: Call) -> None:
        with self._database.writing() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO journal VALUES (?, ?, ?)", (trial_id, position, turns_cell([call]))
            )

    def journal(self, trial_id: str) -> list[Call]:
        """All that is stored of an unfinished conversation."""
        calls = list(stored.turns_so_far if (stored := self.trial(trial_id)) else ())
        for position, cell in self._select(
            "SELECT position, calls FROM journal WHERE trial_id = ? ORDER BY 1", trial_id
        ):
            with self._database.decoding():
                calls += turns_from_cell(cell) if position == len(calls) else ()
        return calls

    def trials(self, run_id: str | None = None) -> Iterator[Trial]:
        """Oldest first."""
        return self._trials_where(_IN_RUN, run_id) if run_id else self._trials_where("TRUE")

    def trial(self, trial_id: str) -> Trial | None:
        return next(self._trials_where("trial_id = ?", trial_id), None)

    def trials_among(self, trial_ids: Iterable[str]) -> Iterator[Trial]:
        return self._trials_where("trial_id IN (SELECT value FROM json_each(?))", to_json(list(trial_ids)))

    def _trials_where(self, condition: str, *parameters: object) -> Iterator[Trial]:
        """A page at a time, so that neither memory nor the lock is held for long."""
        positions = sorted(row[0] for row in self._select(f"SELECT rowid FROM trials WHERE {condition}", *parameters))
        query = (
            f"SELECT * FROM trials CROSS JOIN formats USING (format_id) {WITH_CALLS}"
            " WHERE trials.rowid IN (SELECT value FROM json_each(?)) ORDER BY trials.rowid"
        )
        for start in range(0, len(positions), _PAGE):
            rows = self._select(query, to_json(positions[start : start + _PAGE]))
            with self._database.decoding():
                page = list(map(trial_from_row, rows))
            yield from page

    def table(self, columns: Sequence[Column] = TABLE_COLUMNS, run_id: str | None = None) -> "pd.DataFrame":
        """Some columns of the trials and their calls, without the cost of whole trials. `origin` is added."""
        with self._database.reading() as connection, self._database.decoding():
            if columns == FRAME_COLUMNS and (not run_id or self._is_large(run_id)):
                rows = read_blocks(connection, columns, may_write=not self._untouched)
                if run_id:
                    rows = of_run(connection, rows, run_id)
            elif run_id:
                rows = read_rows(connection, columns, _IN_RUN, run_id)
            else:
                rows = read_rows(connection, columns, "TRUE")
        table: pd.DataFrame = rows.to_pandas()
        if {"trial_id", *Shortcuts._fields} <= set(table) and table["variable_shortcuts"].hasnans:
            self._fill_in_shortcuts(table, run_id)
        table["origin"] = YOURS
        if "trial_id" in table and self._select("SELECT 1 FROM runs WHERE origin = ?", IMPORTED):
            only_imported = [row[0] for row in self._select(f"{_OF_ORIGIN} EXCEPT {_OF_ORIGIN}", IMPORTED, YOURS)]
            table.loc[table["trial_id"].isin(only_imported), "origin"] = IMPORTED
        return table

    def _is_large(self, run_id: str) -> bool:
        """Whether the run is quicker to pick out of the blocks, which read ten times as fast as rows."""
        query = "SELECT count(*), (SELECT max(rowid) FROM trials) FROM run_trials WHERE run_id = ?"
        [(size, stored)] = self._select(query, run_id)
        return bool(size > BLOCK and 10 * size > stored)

    def _fill_in_shortcuts(self, table: "pd.DataFrame", run_id: str | None) -> None:
        """Here and not on opening, so that only a reader who wants them waits. The shortest problems come first."""
        query = (
            "SELECT length, json_group_array(trial_id) FROM trials WHERE variable_shortcuts IS NULL"
            f" AND {_IN_RUN if run_id else 'TRUE'} GROUP BY length, problem_id, recipe, options, [values]"
            " ORDER BY length, problem_id"
        )
        derived: dict[str, Shortcuts] = {}
        lines = 0
        for length, listed in self._select(query, *([run_id] if run_id else [])):
            trial_ids = orjson.loads(listed)
            if lines < REBUILT_LINES and (trial := self.trial(trial_ids[0])):
                derived |= dict.fromkeys(trial_ids, _shortcuts_again(trial))
                lines += _SETTING_UP + length
        is_derived = table["trial_id"].isin(derived)
        for position, column in enumerate(Shortcuts._fields):
            table.loc[is_derived, column] = [derived[each][position] for each in table["trial_id"][is_derived]]
        if not self._untouched:
            # A store that cannot keep them derives them again the next time.
            with suppress(StoreFault), self._database.writing() as connection:
                update = "UPDATE trials SET shortcuts = ?, variable_shortcuts = ? WHERE trial_id = ?"
                connection.executemany(update, [(*shortcuts, each) for each, shortcuts in derived.items()])

    def usage(self, model: str) -> list[Usage]:
        """Of the replies that came with their token counts."""
        keys = ", ".join(f"[{name}]" for name in (*SETUP_COLUMNS, "tier", "length"))
        query = (
            f"SELECT {keys}, sum(turns), total(output_tokens), min(trial_id) FROM trials {WITH_CALLS}"
            f" WHERE model = ? AND input_tokens AND output_tokens IS NOT NULL GROUP BY {keys}"
        )
        return [Usage(Setup.from_row(row), *row[-5:]) for row in self._select(query, model)]

    def runs(self) -> dict[Run, int]:
        """Each run with its number of trials, newest first."""
        count = "SELECT count(*) FROM run_trials WHERE run_id = runs.run_id"
        query = f"SELECT {sql_names(TABLES['runs'])}, ({count}) FROM runs ORDER BY created_at DESC, rowid DESC"
        return {Run(*row[:-1]): row[-1] for row in self._select(query)}

    def run(self, run_id: str) -> Run | None:
        rows = self._select(f"SELECT {sql_names(TABLES['runs'])} FROM runs WHERE run_id = ?", run_id)
        return Run(*rows[0]) if rows else None

    def runs_with_several_formats(self) -> set[str]:
        """Belief maps and gates do not count."""
        query = "SELECT run_id FROM run_trials CROSS JOIN trials USING (trial_id) WHERE role NOT IN (?, ?)"
        query += f" GROUP BY run_id HAVING count(DISTINCT substr(format_id, 1, {FINGERPRINT_DIGITS})) > 1"
        return {row[0] for row in self._select(query, MAP, GATE)}

    def running(self, run_id: str, alone: bool = False) -> AbstractContextManager[None]:
        """Marks the run as taking calls, so that nobody deletes it. With `alone`, refuses if it is marked already."""
        return self._database.activity.marking(run_id, alone)

    def is_running(self, run_id: str) -> bool:
        return self._database.activity.is_going_on(run_id)

    def describe_run(self, run: Run) -> None:
        """Add the run, or bring all of it up to date except its ledger."""
        with self._database.writing() as connection:
            connection.execute(f"{_insert('runs')} UPDATE {_replacing(_DESCRIPTION)}", vars(run))

    def end_run(self, run_id: str, ending: str) -> None:
        """A run with no trial and no cost is not kept."""
        with self._database.writing() as connection:
            connection.execute("UPDATE runs SET ending = ? WHERE run_id = ?", (ending, run_id))
            is_empty = "spent + unbilled_cost + failed_cost = 0 AND run_id NOT IN (SELECT run_id FROM run_trials)"
            connection.execute(f"DELETE FROM runs WHERE run_id = ? AND {is_empty}", (run_id,))

    def add_to_ledger(self, run_id: str, change: Account) -> None:
        # Rounded, so that an amount which was set aside and given back leaves exactly nothing.
        sums = ", ".join(f"{name} = round({name} + ?, 10)" for name in Account._fields)
        with self._database.writing() as connection:
            connection.execute(f"UPDATE runs SET {sums} WHERE run_id = ?", (*change, run_id))

    def complete_imported_runs(self) -> None:
        with self._database.writing() as connection:
            connection.execute(f"{COUNT_SPENDING} AND origin = ?", (IMPORTED,))
            name_old_studies(connection)

    def rename_run(self, run_id: str, name: str) -> None:
        name = typed_run_name(name)
        with self._database.writing() as connection:
            if self._select("SELECT 1 FROM runs WHERE name = ? AND run_id != ?", name, run_id):
                raise WorkbenchError(f"Another run is called {name!r}. Choose a name of its own.")
            connection.execute("UPDATE runs SET name = ? WHERE run_id = ?", (name, run_id))

    def delete_run(self, run_id: str) -> None:
        """Trials and replies that another run shares are kept."""
        if self.is_running(run_id):
            raise WorkbenchError("This run is still going. Stop it, let its calls in flight end, and then delete it.")
        with self._database.writing() as connection:
            connection.execute("DELETE FROM runs WHERE run_id = ?", (run_id,))
            connection.execute("DELETE FROM run_trials WHERE run_id = ?", (run_id,))
            connection.execute("DELETE FROM trials WHERE trial_id NOT IN (SELECT trial_id FROM run_trials)")
            connection.execute("DELETE FROM journal WHERE trial_id NOT IN (SELECT trial_id FROM trials)")
            connection.execute("DELETE FROM calls WHERE call_key NOT IN (SELECT call_key FROM trials)")

    def _rescore(self) -> None:
        with self._database.writing(is_long=True) as connection:
            for trial in self._trials_where("reader_version < ?", READER_VERSION):
                row = trial_row(trial) | {"reader_version": READER_VERSION}
                connection.execute(f"UPDATE trials {_SET_RESULT} WHERE trial_id = :trial_id", row)
