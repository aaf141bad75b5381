"""Trials as flat rows: the shape that the store, exports and the recorded runs share."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any

import orjson

from statebench_core.formats.format import Format
from statebench_core.models.base import Reply
from statebench_core.store.columns import (
    CALL_COLUMNS,
    EXPORT_COLUMNS,
    RUN_COLUMNS,
    TRIAL_COLUMNS,
    USAGE,
    VERSION,
    Row,
    exported_name,
)
from statebench_core.store.condition import Condition
from statebench_core.store.derived.arrivals import by_arrival
from statebench_core.store.run import Run
from statebench_core.store.trial import Call, Trial, to_json

# The fields that are stored as they are.
_PLAIN = {field.name for field in fields(Trial)} & {column.name for column in TRIAL_COLUMNS}
_PLAIN -= {"format", "answer", "options", "arrival_shares", "turns_so_far"}
_SAID_BY_SERVER = ("answered_by", "host")

format_from_definition = lru_cache(maxsize=256)(Format.from_definition)


def trial_row(trial: Trial) -> Row:
    derived = {
        "format": trial.format.name,
        "format_id": trial.format.fingerprint,
        "answer": to_json(trial.answer),
        "options": to_json(trial.options),
        "outcome": trial.outcome,
        "variable_accuracy": trial.score.variable_accuracy,
        "chance": trial.chance,
        "variable_chance": trial.variable_chance,
        "arrival_shares": to_json(trial.arrival_shares) if trial.arrival_shares else None,
        "by_arrival": _by_arrival_cell(trial),
        "detail": trial.score.detail,
        "turns_so_far": turns_cell(trial.turns_so_far),
    }
    return {name: getattr(trial, name) for name in _PLAIN} | trial.condition.row | derived


def _by_arrival_cell(trial: Trial) -> str | None:
    if not (trial.arrival_shares and trial.call):
        return None
    return to_json(by_arrival(trial.arrival_shares, trial.key, trial.score, trial.values))


def call_row(call: Call | None) -> Row:
    if call is None:
        return dict.fromkeys(column.name for column in CALL_COLUMNS)
    reply = call.reply
    return {
        "reply": reply.text,
        "reasoning": reply.reasoning,
        "finish": reply.finish,
        "option_scores": to_json(reply.option_scores),
        **{name: getattr(reply, name) for name in USAGE},
        "seconds": call.seconds,
        "cost": call.cost,
        "answered_at": call.answered_at,
        "earlier_turns": turns_cell(call.earlier),
        **{name: getattr(reply, name) for name in _SAID_BY_SERVER},
        "replayed": reply.replayed or None,
    }


def turns_cell(calls: Sequence[Call]) -> str | None:
    """JSON: for each turn, those columns of a call that it has a value for."""
    rows = (
        call_row(call)
        | {
            "option_scores": None,
            "carried": call.reply.carried,
            "purpose": call.purpose,
            "messages": call.messages or None,
        }
        for call in calls
    )
    given = [{name: value for name, value in row.items() if value not in (None, "")} for row in rows]
    return to_json(given) if given else None


def turns_from_cell(cell: str | None) -> tuple[Call, ...]:
    calls = []
    for given in orjson.loads(cell or "[]"):
        if call := call_from_row(call_row(None) | given):
            reply, messages = replace(call.reply, carried=given.get("carried", "")), given.get("messages", ())
            calls.append(
                replace(call, reply=reply, purpose=given.get("purpose", ""), messages=tuple(map(tuple, messages)))
            )
    return tuple(calls)


def call_from_row(row: Mapping[str, Any]) -> Call | None:
    if row["finish"] is None:
        return None
    scores = tuple(map(tuple, orjson.loads(row["option_scores"] or "[]")))
    details: Row = {name: row[name] for name in (*USAGE, *_SAID_BY_SERVER)} | {"replayed": bool(row["replayed"])}
    reply = Reply(row["reply"] or "", row["reasoning"] or "", row["finish"], scores, **details)
    return Call(reply, row["seconds"], row["cost"], row["answered_at"], turns_from_cell(row["earlier_turns"]))


def trial_from_row(row: Mapping[str, Any]) -> Trial:
    """`row` has the trial's columns, the call's and `format_definition`."""
    plain: Row = {name: row[name] for name in _PLAIN} | {"tokens_exact": bool(row["tokens_exact"])}
    call = call_from_row(row)
    return Trial(
        **plain,
        condition=Condition.from_row(row),
        format=format_from_definition(row["format_definition"]),
        answer=tuple(orjson.loads(row["answer"])),
        options=tuple(map(tuple, orjson.loads(row["options"]))),
        arrival_shares=tuple(orjson.loads(row["arrival_shares"] or "[]")),
        call=call,
        turns_so_far=turns_from_cell(row["turns_so_far"]),
        failure="error" if call else row["outcome"],
        reason="" if call else row["detail"] or "",
    )


def export_row(run: Run, trial: Trial) -> Row:
    """One self-contained row for a trial of a run."""
    row = trial_row(trial) | call_row(trial.call) | {exported_name(name): value for name, value in vars(run).items()}
    row |= {"format_definition": trial.format.definition, "export_version": VERSION}
    return {name: row[name] for name in EXPORT_COLUMNS}


def run_from_export(row: Mapping[str, Any], origin: str) -> Run:
    return Run(**{column.name: row[exported_name(column.name)] for column in RUN_COLUMNS}, origin=origin)
