"""The steps from each version to the next. Stores, exports and the recorded runs all take them.

A step adds the columns whose `since` is its version. A new store takes every step, from the first.
"""

import sqlite3
from typing import Any

from statebench_core.formats.asking.modes import BELIEFS
from statebench_core.formats.prompt import MAP, MIXTURE, RESULT, TYPED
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
from statebench_core.store.old_studies import name_old_studies

# Each table's first column is its key.
TABLES = {
    "formats": (Column("format_id", str), Column("format_definition", str)),
    "calls": (Column("call_key", str), *CALL_COLUMNS),
    "trials": (*TRIAL_COLUMNS, Column("reader_version", int)),
    "runs": (*RUN_COLUMNS, Column("origin", str, since=2, default="yours")),
}
# For runs that come without a ledger: what they spent is taken to be what their replies and unfinished turns cost.
COUNT_SPENDING = """UPDATE runs SET spent = (
    SELECT total(cost) FROM calls
    WHERE call_key IN (SELECT call_key FROM run_trials JOIN trials USING (trial_id) WHERE run_id = runs.run_id)
) + (
    SELECT total(json_extract(turn.value, '$.cost'))
    FROM run_trials JOIN trials USING (trial_id), json_each(turns_so_far) AS turn WHERE run_id = runs.run_id
) WHERE spent = 0 AND calls = 0"""
_ROLE_COLUMNS = ("role", "parent_id", "parent_wording")
# A query must hold this very term to use the index, which leaves other models' trials no slower to add.
OF_A_SERVER = "model GLOB 'server/*'"
# What a step does to a store besides adding its columns.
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
    3: (
        "UPDATE trials SET (role, parent_id, parent_wording) = (old_role(0, mode, problem_id, format),"
        " old_role(1, mode, problem_id, format), old_role(2, mode, problem_id, format))"
        " WHERE old_role(0, mode, problem_id, format) != 'result'",
        COUNT_SPENDING,
        # Where a long conversation adds each call, so that it need not write all the earlier ones again.
        "CREATE TABLE journal (trial_id TEXT NOT NULL, position INTEGER NOT NULL, calls TEXT NOT NULL,"
        " PRIMARY KEY (trial_id, position))",
    ),
    4: (
        "CREATE TABLE servers (model TEXT NOT NULL, address TEXT NOT NULL, statement TEXT NOT NULL,"
        " PRIMARY KEY (model, address))",
        f"CREATE INDEX trials_of_servers ON trials (model) WHERE {OF_A_SERVER}",
    ),
}
_SQL_TYPES = {str: "TEXT", int: "INTEGER", float: "REAL", bool: "INTEGER"}


def _old_role(mode: str, problem_id: str, format: str) -> tuple[str, str | None, str | None]:
    """The `_ROLE_COLUMNS` of a trial from before version 3, which marked its role in its id or its format's name."""
    if problem_id.startswith("own-cut-"):
        wording, _, parent_id = problem_id.removeprefix("own-cut-").partition("-")
        return MAP, parent_id, wording
    if mode == BELIEFS.name:
        return MAP, None, None
    return MIXTURE if format.startswith("mix:") else TYPED if problem_id.startswith("own-") else RESULT, None, None


def _definition(column: Column) -> str:
    words = [f"[{column.name}]", _SQL_TYPES[column.type]]
    if not column.optional:
        words.append("NOT NULL")
    if column.default is not None:
        words.append(f"DEFAULT {column.default!r}")
    return " ".join(words)


def migrate_store(connection: sqlite3.Connection, version: int) -> None:
    """Inside the caller's transaction."""
    connection.create_function("old_role", 4, lambda part, *trial: _old_role(*trial)[part])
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
        if step == 4:
            name_old_studies(connection)
        connection.execute(f"PRAGMA user_version = {step}")


def _added_after(version: int) -> dict[str, Column]:
    return {name: column for name, column in EXPORT_COLUMNS.items() if column.since > version}


def migrate_row(row: Row, version: int) -> Row:
    row = row | {name: column.default for name, column in _added_after(version).items()}
    if version < 3:
        marked = (str(row.get(name)).strip() for name in ("mode", "problem_id", "format"))
        row |= dict(zip(_ROLE_COLUMNS, _old_role(*marked), strict=True))
    return row


def migrate_table(table: Any) -> Any:
    """An export that was read as an Arrow table."""
    import pyarrow as pa

    version, derived = table["export_version"][0].as_py(), {}
    if version < 3:
        roles = map(_old_role, *(table[name].to_pylist() for name in ("mode", "problem_id", "format")))
        derived = dict(zip(_ROLE_COLUMNS, zip(*roles, strict=True), strict=True))
    for name, column in _added_after(version).items():
        kind = arrow_type(column)
        default = pa.repeat(pa.scalar(column.default, kind), len(table))
        table = table.append_column(name, pa.array(derived[name], kind) if name in derived else default)
    return table.select(list(EXPORT_COLUMNS))
