"""The stored replies of `server/` models that have no variant. Another model may come to be behind such a name."""

import sqlite3
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.hashing import digest
from statebench_core.store.blocks import WITH_CALLS
from statebench_core.store.columns import FAMILY_COLUMNS, SETUP_COLUMNS
from statebench_core.store.condition import Condition, Setup
from statebench_core.store.database import Database
from statebench_core.store.migrations import OF_A_SERVER
from statebench_core.store.run import MAX_RUN_NAME
from statebench_core.store.trial import now, to_json, trial_id_of

_OF_THE_SERVER = f"{OF_A_SERVER} AND model = :model AND json_extract(settings, '$.address') = :address"
_CONDITION = ", ".join(f"[{name}]" for name in SETUP_COLUMNS + FAMILY_COLUMNS)


class Server(NamedTuple):
    model: str
    address: str


class StoredReply(NamedTuple):
    trial_id: str
    call_key: str
    curve: str
    """The same for problems that differ only in their length and their draw, and were asked in the same way."""
    length: int
    is_right: bool
    answered_by: str | None


class Servers:
    """Where a method takes `newest_call`, it leaves out the replies that were stored after that one."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def newest_call(self) -> int:
        with self._database.reading() as connection:
            return int(connection.execute("SELECT ifnull(max(rowid), 0) FROM calls").fetchone()[0])

    def statement(self, server: Server) -> dict[str, str]:
        """What the server said about its model when its stored replies were made, as far as that is known."""
        with self._database.reading() as connection, self._database.decoding():
            row = connection.execute("SELECT statement FROM servers WHERE model = ? AND address = ?", server).fetchone()
            return dict(orjson.loads(row[0])) if row else {}

    def keep_statement(self, server: Server, statement: dict[str, str]) -> None:
        with self._database.writing() as connection:
            connection.execute("INSERT OR REPLACE INTO servers VALUES (?, ?, ?)", (*server, to_json(statement)))

    def has_trials(self, server: Server) -> bool:
        query = f"SELECT 1 FROM trials WHERE {_OF_THE_SERVER} AND variant IS NULL"
        with self._database.reading() as connection:
            return bool(connection.execute(query, server._asdict()).fetchone())

    def replies(self, setup: Setup, newest_call: int) -> list[StoredReply]:
        """Those with this setup's model, settings and mode, in any protocol."""
        query = (
            f"SELECT trial_id, trials.call_key, json_array({_CONDITION}, tier, format_id, variables, [values]), length,"
            f" outcome = 'correct', answered_by FROM trials {WITH_CALLS} WHERE {OF_A_SERVER} AND model = ?"
            " AND settings = ? AND mode = ? AND variant IS NULL AND calls.rowid <= ?"
        )
        parameters = [setup.model, setup.settings, setup.mode, newest_call]
        with self._database.reading() as connection:
            return [
                StoredReply(trial_id, key, curve, length, bool(is_right), answered_by)
                for trial_id, key, curve, length, is_right, answered_by in connection.execute(query, parameters)
            ]

    def supersede(self, server: Server, newest_call: int) -> str:
        """Move the server's trials to a dated variant, which is returned. No request finds their calls after that.

        Their runs keep their ids and all their trials, and take the variant into their names.
        """
        with self._database.writing(is_long=True) as connection:
            cursor = connection.cursor()
            cursor.row_factory = sqlite3.Row
            trials = cursor.execute(
                f"SELECT trial_id, trials.call_key, problem_id, format_id, tier, {_CONDITION} FROM trials {WITH_CALLS}"
                f" WHERE {_OF_THE_SERVER} AND variant IS NULL AND ifnull(calls.rowid, 0) <= :newest_call",
                server._asdict() | {"newest_call": newest_call},
            ).fetchall()
            runs = cursor.execute(
                "SELECT run_id, name, options FROM runs WHERE run_id IN"
                " (SELECT run_id FROM run_trials WHERE trial_id IN (SELECT value FROM json_each(?)))",
                (to_json([trial["trial_id"] for trial in trials]),),
            ).fetchall()
            for run in runs:
                if self._database.activity.is_going_on(run["run_id"]):
                    raise WorkbenchError(
                        f"Another model is behind {server.model} now, and the run “{run['name']}” is still adding to "
                        "the replies of the old one. Stop that run, and then start this one again."
                    )
            variant = _unused_variant(connection, server)
            _move_trials(connection, trials, variant)
            for run in runs:
                suffix = f" ({variant})"
                name = run["name"][: MAX_RUN_NAME - len(suffix)] + suffix
                connection.execute(
                    "UPDATE runs SET name = ?, options = ?, requests = NULL, superseded_at = ? WHERE run_id = ?",
                    (name, _with_variant(run["options"], server, variant), now(), run["run_id"]),
                )
            connection.execute("DELETE FROM servers WHERE model = ? AND address = ?", server)
        return variant


def _unused_variant(connection: sqlite3.Connection, server: Server) -> str:
    query = f"SELECT DISTINCT variant FROM trials WHERE {OF_A_SERVER} AND model = ?"
    taken = {row[0] for row in connection.execute(query, (server.model,))}
    dated = f"until {now()[:10]}"
    variant, number = dated, 1
    while variant in taken:
        number += 1
        variant = f"{dated} no. {number}"
    return variant


def _move_trials(connection: sqlite3.Connection, trials: list[Any], variant: str) -> None:
    moves = []
    for trial in trials:
        condition = Condition.from_row(trial)
        condition = replace(condition, setup=replace(condition.setup, variant=variant))
        key = digest(trial["call_key"], variant)
        new_id = trial_id_of(key, trial["problem_id"], trial["format_id"], trial["tier"], condition)
        moves.append({"old": trial["trial_id"], "new": new_id, "old_key": trial["call_key"], "key": key})
    connection.execute("CREATE TEMP TABLE moves (old TEXT PRIMARY KEY, new TEXT, old_key TEXT, key TEXT)")
    connection.executemany("INSERT INTO moves VALUES (:old, :new, :old_key, :key)", moves)
    connection.execute(
        "UPDATE trials SET trial_id = new, call_key = key, variant = ? FROM moves WHERE trial_id = old", (variant,)
    )
    connection.execute("UPDATE calls SET call_key = key FROM moves WHERE call_key = old_key")
    for table in ("run_trials", "journal"):
        connection.execute(f"UPDATE {table} SET trial_id = new FROM moves WHERE trial_id = old")
    connection.execute("DROP TABLE moves")


def _with_variant(options: str | None, server: Server, variant: str) -> str | None:
    """A finding looks for its trials by the setups in its run's options. Those of an imported run may be anything."""
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        stored = orjson.loads(options or "")
        for setup in stored["setups"]:
            if (setup["model"], orjson.loads(setup["settings"]).get("address")) == server and not setup["variant"]:
                setup["variant"] = variant
        return to_json(stored)
    return options
