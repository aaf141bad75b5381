"""Trials as flat rows: the shape that the store, exports and the recorded runs share."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import orjson

from statebench_core.formats.format import Format
from statebench_core.models.base import Reply
from statebench_core.store.trial import Call, Trial, to_json

Row = dict[str, Any]

# The trial's own fields that are stored as they are.
_PLAIN = {
    "trial_id": str,
    "model": str,
    "mode": str,
    "settings": str,
    "tier": str,
    "variables": int,
    "values": int,
    "length": int,
    "filler": float,
    "filler_level": str,
    "strict": bool,
    "problem_id": str,
    "repeat": int,
    "dependency": int,
    "sensitivity": float,
    "tokens": int,
    "tokens_exact": bool,
    "shortcuts": str,
    "recipe": str,
    "prompt_hash": str,
    "call_key": str,
}
TRIAL_COLUMNS: dict[str, type] = _PLAIN | {
    "format": str,
    "format_id": str,
    "answer": str,
    "options": str,
    "outcome": str,
    "variable_accuracy": float,
    "chance": float,
    "variable_chance": float,
    "detail": str,
}
_USAGE = ("input_tokens", "cached_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens")
CALL_COLUMNS: dict[str, type] = {
    "reply": str,
    "reasoning": str,
    "finish": str,
    "option_scores": str,
    **dict.fromkeys(_USAGE, int),
    "seconds": float,
    "cost": float,
    "answered_at": str,
}

format_from_definition = lru_cache(maxsize=256)(Format.from_definition)


def trial_row(trial: Trial) -> Row:
    return {name: getattr(trial, name) for name in _PLAIN} | {
        "format": trial.format.name,
        "format_id": trial.format.fingerprint,
        "answer": to_json(trial.answer),
        "options": to_json(trial.options),
        "outcome": trial.outcome,
        "variable_accuracy": trial.score.variable_accuracy,
        "chance": trial.chance,
        "variable_chance": trial.variable_chance,
        "detail": trial.score.detail,
    }


def call_row(call: Call | None) -> Row:
    if call is None:
        return dict.fromkeys(CALL_COLUMNS)
    reply = call.reply
    return {
        "reply": reply.text,
        "reasoning": reply.reasoning,
        "finish": reply.finish,
        "option_scores": to_json(reply.option_scores),
        **{name: getattr(reply, name) for name in _USAGE},
        "seconds": call.seconds,
        "cost": call.cost,
        "answered_at": call.answered_at,
    }


def call_from_row(row: Mapping[str, Any]) -> Call | None:
    if row["finish"] is None:
        return None
    scores = tuple(map(tuple, orjson.loads(row["option_scores"] or "[]")))
    usage = {name: row[name] for name in _USAGE}
    reply = Reply(row["reply"] or "", row["reasoning"] or "", row["finish"], scores, **usage)
    return Call(reply, row["seconds"], row["cost"], row["answered_at"])


def trial_from_row(row: Mapping[str, Any]) -> Trial:
    """`row` has the trial's columns, the call's and `format_definition`."""
    fields = {name: bool(row[name]) if kind is bool else row[name] for name, kind in _PLAIN.items()}
    call = call_from_row(row)
    return Trial(
        **fields,  # type: ignore[arg-type]
        format=format_from_definition(row["format_definition"]),
        answer=tuple(orjson.loads(row["answer"])),
        options=tuple(map(tuple, orjson.loads(row["options"]))),
        call=call,
        failure="error" if call else row["outcome"],
        reason="" if call else row["detail"] or "",
    )
