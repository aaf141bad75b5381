"""The table of all trials, kept inside the store in blocks of Arrow, since SQLite gives it only a cell at a time.

A trigger drops a block when one of its trials is added, changed or deleted, so a block that exists is up to date.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from statebench_core.store.columns import CALL_COLUMNS, Column, arrow_type

# The triggers in every store hold this number, so changing it takes a migration.
BLOCK = 4_096
WITH_CALLS = "LEFT JOIN calls ON calls.call_key = trials.call_key AND trials.outcome NOT IN ('too-long', 'error')"
SCHEMA = (
    "CREATE TABLE blocks (block INTEGER PRIMARY KEY, body BLOB NOT NULL)",
    *(
        f"CREATE TRIGGER drop_block_on_{change.lower()} AFTER {change} ON trials"
        f" BEGIN DELETE FROM blocks WHERE block = {row}.rowid / {BLOCK}; END"
        for change, row in (("INSERT", "new"), ("UPDATE", "old"), ("DELETE", "old"))
    ),
)


def sql_names(columns: Sequence[Column]) -> str:
    # In double quotes, SQLite would take a missing column's name for text.
    return ", ".join(f"[{column.name}]" for column in columns)


def read_rows(connection: sqlite3.Connection, columns: Sequence[Column], condition: str, *parameters: object) -> Any:
    """An Arrow table of the trials that meet the condition, oldest first."""
    import pyarrow as pa

    # The calls have a column of this name too.
    query = f"SELECT {sql_names(columns).replace('[call_key]', 'trials.call_key')} FROM trials"
    if any(column in CALL_COLUMNS for column in columns):
        query += f" {WITH_CALLS}"
    # SQLite has no booleans.
    stored = pa.struct([(each.name, pa.int8() if each.type is bool else arrow_type(each)) for each in columns])
    cursor = connection.execute(f"{query} WHERE {condition} ORDER BY trials.rowid", parameters)
    chunks = [pa.array(rows, stored) for rows in iter(lambda: cursor.fetchmany(BLOCK), [])]
    return pa.Table.from_struct_array(pa.concat_arrays(chunks or [pa.array([], stored)]))


def read_blocks(connection: sqlite3.Connection, columns: Sequence[Column], may_write: bool) -> Any:
    """All the trials. Blocks that were missing are kept for next time, except the last, which is still growing."""
    import pyarrow as pa

    tables, made = [], {}
    connection.execute("BEGIN")
    with connection:
        last = connection.execute("SELECT ifnull(max(rowid), 0) FROM trials").fetchone()[0] // BLOCK
        kept = dict(connection.execute("SELECT block, body FROM blocks"))
        for block in range(last + 1):
            table = pa.ipc.open_stream(kept[block]).read_all() if block in kept else None
            if table is None or table.column_names != [column.name for column in columns]:
                span = block * BLOCK, (block + 1) * BLOCK - 1
                table = made[block] = read_rows(connection, columns, "trials.rowid BETWEEN ? AND ?", *span)
            tables.append(table)
        made.pop(last, None)
        if made and may_write:
            # This fails at once if another program is writing, or has written since the reading began.
            with suppress(sqlite3.OperationalError):
                rows = [(block, _packed(table)) for block, table in made.items()]
                connection.executemany("INSERT OR REPLACE INTO blocks VALUES (?, ?)", rows)
                connection.commit()
        connection.rollback()
    return pa.concat_tables(tables).combine_chunks()


def of_run(connection: sqlite3.Connection, table: Any, run_id: str) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    members = [row[0] for row in connection.execute("SELECT trial_id FROM run_trials WHERE run_id = ?", (run_id,))]
    return table.filter(pc.is_in(table["trial_id"], pa.array(members, pa.string())))


def _packed(table: Any) -> bytes:
    import pyarrow as pa

    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())
