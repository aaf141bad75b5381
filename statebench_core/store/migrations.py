"""The steps from each version to the next. Stores, exports and the recorded runs all take them.

A step adds the columns whose `since` is its version. A new store takes every step, from the first.
"""

import sqlite3
from typing import Any

from statebench_core.store import blocks
from statebench_core.store.columns import (
    CALL_COLUMNS,
    EXPORT_COLUMNS,
    RUN_COLUMNS,
    TRIAL_COLUMNS,
    VERSION,
    Column,
    Row,
    arrow_type,
)

# Each table's first column is its key.
TABLES = {
    "formats": (Column("format_id", str), Column("format_definition", str)),
    "calls": (Column("call_key", str), *CALL_COLUMNS),
    "trials": (*TRIAL_COLUMNS, Column("reader_version", int)),
    "runs": (*RUN_COLUMNS, Column("origin", str, since=2, default="yours")),
}
# What a step does to a store besides.
_STATEMENTS = {
    1: (
        "CREATE INDEX trials_by_reader ON trials (reader_version)",
        "CREATE TABLE run_trials (run_id TEXT NOT NULL, trial_id TEXT NOT NULL, PRIMARY KEY (run_id, trial_id))"
        " WITHOUT ROWID",
    ),
    2: (
        "CREATE TABLE texts (text_id TEXT PRIMARY KEY, kind TEXT NOT NULL, name TEXT, body TEXT NOT NULL)",
        *blocks.SCHEMA,
    ),
}
_SQL_TYPES = {str: "TEXT", int: "INTEGER", float: "REAL", bool: "INTEGER"}


def _definition(column: Column) -> str:
    words = [f"[{column.name}]", _SQL_TYPES[column.type]]
    if not column.optional:
        words.append("NOT NULL")
    if column.default is not None:
        words.append(f"DEFAULT {column.default!r}")
    return " ".join(words)


def migrate_store(connection: sqlite3.Connection, version: int) -> None:
    """Inside the caller's transaction."""
    for step in range(version + 1, VERSION + 1):
        for table, columns in TABLES.items():
            added = [_definition(column) for column in columns if column.since == step]
            if columns[0].since == step:
                connection.execute(f"CREATE TABLE {table} ({', '.join(added)}, PRIMARY KEY ({columns[0].name}))")
            else:
                for definition in added:
                    connection.execute(f"ALTER TABLE {table} ADD COLUMN {definition}")
        for statement in _STATEMENTS.get(step, ()):
            connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {step}")


def _added_after(version: int) -> dict[str, Column]:
    return {name: column for name, column in EXPORT_COLUMNS.items() if column.since > version}


def migrate_row(row: Row, version: int) -> Row:
    return row | {name: column.default for name, column in _added_after(version).items()}


def migrate_table(table: Any) -> Any:
    """An export that was read as an Arrow table."""
    import pyarrow as pa

    for name, column in _added_after(table["export_version"][0].as_py()).items():
        table = table.append_column(name, pa.repeat(pa.scalar(column.default, arrow_type(column)), len(table)))
    return table.select(list(EXPORT_COLUMNS))
