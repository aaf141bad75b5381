"""Bring a colleague's exported runs into the store."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.modes import LETTERS, parse_mode
from statebench_core.problems.family import in_effect
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import parse_tier
from statebench_core.rowfiles import read_rows
from statebench_core.scoring.score import UNSCORED_OUTCOMES
from statebench_core.store.export import EXPORT_COLUMNS, EXPORT_VERSION, RUN_COLUMNS
from statebench_core.store.rows import CALL_COLUMNS, Row, trial_from_row
from statebench_core.store.store import Store, checked_run_name
from statebench_core.store.trial import Run, Trial, to_json, trial_id

MAX_IMPORT_ROWS = 2_000_000
# A row is as short for a million assignments as for ten, so rebuilding every problem could take hours.
_LONGEST_REBUILT = 1_024
_SET_BY_SPEC = ("problem_id", "tier", "variables", "values", "length")
_DERIVED = ("format", "format_id", "variable_accuracy", "chance", "variable_chance", "detail")
_OPTIONAL = {*CALL_COLUMNS, *_DERIVED, "values", "filler_level", "run_command"}
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_EXPECTED = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


@dataclass(frozen=True)
class Imported:
    rows: int
    added: int

    def __str__(self) -> str:
        return f"Read {self.rows:,} rows: {self.added:,} new trials, {self.rows - self.added:,} already here."


def import_trials(path: Path, store: Store, label: str = "", limit: int = MAX_IMPORT_ROWS) -> Imported:
    """All or nothing. Checking is the slow part, so it comes before the store is locked. Scores are derived afresh."""
    label = label or path.name
    rows = sum(1 for _ in islice(_entries(path, label, verify=True), limit + 1))
    if not rows:
        raise WorkbenchError(f"{label} has no rows. Check the file.")
    if rows > limit:
        raise WorkbenchError(f"{label} holds more than {limit:,} trials. Export one or a few runs at a time.")
    return Imported(rows, store.save(_entries(path, label, verify=False)))


def _entries(path: Path, label: str, verify: bool) -> Iterator[tuple[Run, Trial]]:
    for where, row in read_rows(path, EXPORT_COLUMNS, label):
        try:
            yield _entry(row, verify)
        except WorkbenchError as error:
            raise WorkbenchError(f"{where}: {error} Nothing was imported.") from None


def _entry(given: Row, verify: bool) -> tuple[Run, Trial]:
    version = _cell(given, "export_version")
    if version > EXPORT_VERSION:
        raise WorkbenchError(f"This export has format {version}, which is newer than this workbench. Upgrade it.")
    row = {name: _cell(given, name) for name in EXPORT_COLUMNS}
    row |= {name: row[name] and row[name].lower() for name in ("outcome", "finish", "filler_level")}
    row |= {"tier": parse_tier(row["tier"]), "mode": parse_mode(row["mode"]).name}
    row |= {name: row[name] and _in_utc(row[name]) for name in ("answered_at", "run_created_at")}
    is_failure = not row["finish"] and row["outcome"] in UNSCORED_OUTCOMES
    if not is_failure and row["finish"] not in ("complete", "cut-off", "refused"):
        raise WorkbenchError("`finish` must be complete, cut-off or refused, unless the trial failed. Restore it.")
    if row["finish"] == "complete" and not row["reply"] and row["option_scores"] in (None, "[]"):
        raise WorkbenchError("`reply` is empty, though the trial was answered. Restore it.")
    run_id, name, created_at, command, environment = (row[column] or "" for column in RUN_COLUMNS)
    try:
        trial = trial_from_row(row)
        whole = not verify or (_is_whole(trial) and _follows_recipe(trial))
    except (WorkbenchError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, re.error):
        whole = False
    if not whole:
        raise WorkbenchError("The row's columns do not agree with each other, so it was edited. Export it again.")
    return Run(run_id, checked_run_name(name), created_at, command, environment), trial


def _in_utc(time: str) -> str:
    """Times are sorted as text, so one that another program has respelt is spelt our way again."""
    with suppress(ValueError, OverflowError):
        if (moment := datetime.fromisoformat(time)).tzinfo:
            return moment.astimezone(UTC).isoformat(timespec="seconds")
    return time


def _is_whole(trial: Trial) -> bool:
    states = (trial.answer, *trial.options)
    scores = trial.call.reply.option_scores if trial.call else ()
    return (
        trial.trial_id == trial_id(trial.call_key, trial, trial.format)
        and isinstance(orjson.loads(trial.settings), dict)
        and all(0 <= value <= 1 for value in orjson.loads(trial.shortcuts).values())
        and all(len(state) == len(trial.key.names) and all(type(value) is int for value in state) for state in states)
        and all(map(trial.key.spelled, states))
        and min(trial.variables - 1, trial.length, trial.tokens, trial.dependency, (trial.values or 1) - 1) >= 0
        and len(trial.options) <= len(LETTERS)
        and bool(trial.options) == (trial.mode != "generate")
        and len(scores) in (0, len(trial.options))
        and bool(trial.outcome)
    )


def _follows_recipe(trial: Trial) -> bool:
    """Whether the recipe gives the prompt that was sent, and the answer that the reply is scored against."""
    if "spec" in (recipe := orjson.loads(trial.recipe)):
        spec = Spec.from_flat(recipe["spec"])
        if (
            any(getattr(spec, name) != getattr(trial, name) for name in _SET_BY_SPEC)
            or in_effect(spec.family, spec.tier) != trial.family
        ):
            return False
        if spec.length > _LONGEST_REBUILT:
            return True
    problem = trial.prompt().problem
    rebuilt = problem.variables, problem.length, problem.trace.final_state, problem.options if trial.options else ()
    return rebuilt == (trial.variables, trial.length, trial.answer, trial.options)


def _cell(row: Row, name: str) -> Any:
    value, kind = row.get(name), EXPORT_COLUMNS[name]
    is_reply = name in ("reply", "reasoning")
    if isinstance(value, str) and not is_reply:
        value = value.strip()
    if value is None or value == "" or value != value:
        if name in _OPTIONAL:
            return None
        raise WorkbenchError(f"`{name}` is missing. Use a file from `statebench export`, with all its columns.")
    try:
        return _converted(value, kind)
    except (ValueError, KeyError, OverflowError):
        raise WorkbenchError(f"`{name}` should be {_EXPECTED[kind]}, not {value!r:.40}. Correct it.") from None


def _converted(value: Any, kind: type) -> Any:
    if kind is str:
        return to_json(value) if isinstance(value, list | dict) else str(value)
    if kind is bool:
        return _TRUTHS[str(value).lower().removesuffix(".0")]
    text = str(value)
    # A count has no decimals, so a mark before three digits groups thousands. In a share, a comma is the point.
    if kind is int and isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}([,.' \u00a0\u202f]\d{3})+", text):
        if re.fullmatch(r"\d+\.000", text):
            raise ValueError("a thousandfold count, or a plain one shown with three decimals")
        text = re.sub(r"\D", "", text)
    number = float(text.replace(",", "."))
    if not math.isfinite(number) or abs(number) > 2**53 or (kind is int and not number.is_integer()):
        raise ValueError(text)
    return kind(number)
