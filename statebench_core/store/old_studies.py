"""Before version 3, a run did not store which study had made it. This migration tells it from the run's trials."""

import sqlite3
from collections.abc import Sequence
from typing import Any

import orjson

from statebench_core.formats.asking.protocol import PLAIN_PROMPT, Protocol
from statebench_core.formats.prompt import MAP, MIXTURE, RESULT
from statebench_core.store.columns import Row

_MODEL = ("model", "mode", "settings")
_PROTOCOL = ("system", "suffix", "stepwise", "shots", "turns", "temperature")
_FAMILY = ("filler", "filler_level", "strict", "sealed", "newcomers")
COLUMNS = ("role", "tier", "format_definition", *_MODEL, *_PROTOCOL, *_FAMILY)
# As they were then. A later change to the study's own list must not change how old runs are read.
_REMEDIES = {
    "examples": Protocol(shots=3),
    "system": Protocol(system="You follow programs exactly, one statement at a time."),
    "check": Protocol(suffix="Check each value against the program before you answer."),
    "stepwise": Protocol(stepwise=True),
    "worked": Protocol(stepwise=True, shots=2),
    "turns": Protocol(turns=4),
}


def _anatomy(rows: Sequence[Row]) -> dict[str, Any] | None:
    ends = [row for row in rows if row["role"] == RESULT]
    formats = list(dict.fromkeys(row["format_definition"] for row in ends))
    if len(formats) != 2 or ends[0]["newcomers"] or not any(row["role"] == MIXTURE for row in rows):
        return None
    grid = {"tiers": list(dict.fromkeys(row["tier"] for row in ends))} | {name: ends[0][name] for name in _FAMILY}
    return {"first": {"format": formats[0]}, "second": {"format": formats[1]}, "grid": {"grid": grid}}


def _beliefs(rows: Sequence[Row]) -> dict[str, Any] | None:
    return {"prompt": {"prompts": 1}} if any(row["role"] == MAP for row in rows) else None


def _remedies(rows: Sequence[Row]) -> dict[str, Any] | None:
    models = {tuple(row[name] for name in _MODEL) for row in rows}
    protocols = {Protocol(**{name: row[name] for name in _PROTOCOL}) for row in rows}
    tried = [name for name, protocol in _REMEDIES.items() if protocol in protocols]
    is_a_test = len(models) == 1 and PLAIN_PROMPT in protocols and len(protocols) == len(tried) + 1 > 1
    return {"remedies": tried} if is_a_test else None


def study_of(rows: Sequence[Row]) -> tuple[str, str] | None:
    """A run's `study` and `options`. `rows` hold the `COLUMNS` of its trials, in the order in which they were asked."""
    for study, options_of in (("remedies", _remedies), ("beliefs", _beliefs), ("anatomy", _anatomy)):
        if options := options_of(rows):
            return study, orjson.dumps({"options": options}).decode()
    return None


def name_old_studies(connection: sqlite3.Connection) -> None:
    """For a store that is being migrated, or that has just imported an old export."""
    listed = ", ".join(f"[{name}]" for name in COLUMNS)
    kinds_of_trial = (
        f"SELECT {listed} FROM run_trials JOIN trials USING (trial_id) JOIN formats USING (format_id)"
        f" WHERE run_id = ? GROUP BY {listed} ORDER BY min(trials.rowid)"
    )
    for (run_id,) in connection.execute("SELECT run_id FROM runs WHERE study IS NULL").fetchall():
        rows = [dict(zip(COLUMNS, values, strict=True)) for values in connection.execute(kinds_of_trial, (run_id,))]
        if found := study_of(rows):
            connection.execute("UPDATE runs SET study = ?, options = ? WHERE run_id = ?", (*found, run_id))
