"""Bring a colleague's exported runs into the store."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import orjson

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import LETTERS, STORED_MODES, parse_mode
from statebench_core.formats.prompt import ROLES
from statebench_core.problems.family import in_effect
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import parse_tier
from statebench_core.rowfiles import read_rows
from statebench_core.scoring.score import UNSCORED_OUTCOMES
from statebench_core.store.columns import EXPORT_COLUMNS, USAGE, Row
from statebench_core.store.exchange.cells import typed_row
from statebench_core.store.exchange.conflicts import Conflicts
from statebench_core.store.exchange.export import ID_COLUMNS
from statebench_core.store.rows import run_from_export, trial_from_row
from statebench_core.store.run import IMPORTED, Run, checked_run_name
from statebench_core.store.store import Store
from statebench_core.store.trial import PURPOSES, TURN, Call, Trial, trial_id

MAX_IMPORT_ROWS = 2_000_000
# A row is as short for a million assignments as for ten, so rebuilding every problem could take hours.
_LONGEST_REBUILT = 1_024
_SET_BY_SPEC = ("problem_id", "tier", "variables", "values", "length")

Entry = tuple[Run, Trial]


@dataclass
class Imported:
    rows: int = 0
    added: int = 0
    replicated: int = 0
    """Rows that ask what a stored trial asks, and have another reply."""
    rescored: int = 0
    """Rows whose reply does not earn the outcome that the file states."""
    variants: Sequence[str] = ()

    def __str__(self) -> str:
        text = f"Read {self.rows:,} rows: {self.added:,} new trials, {self.rows - self.added:,} already here."
        if self.replicated:
            text += (
                f" {self.replicated:,} of them replicate a trial with another reply, so something else may have been "
                f"behind that model's name. Both are kept whole and apart, the new under the variant "
                f"{' and '.join(f'“{variant}”' for variant in self.variants)}."
            )
        return text

    @property
    def warning(self) -> str:
        if not self.rescored:
            return ""
        return (
            f"The score of {self.rescored:,} of the {self.rows:,} rows changed when their replies were read again. "
            "A spreadsheet cuts a cell at 32,767 characters; if the file went through one, import the original."
        )


def import_trials(path: Path, store: Store, label: str = "", limit: int = MAX_IMPORT_ROWS) -> Imported:
    """All or nothing. Checking is the slow part, so it comes before the store is locked. Scores are derived afresh."""
    label, tally = label or path.name, Imported()
    conflicts = Conflicts(store)
    for row, (run, trial) in islice(_read(path, label, verify=True), limit + 1):
        tally.rows += 1
        tally.rescored += row["outcome"] != trial.outcome
        tally.replicated += conflicts.note(run, trial)
    if not tally.rows:
        raise WorkbenchError(f"{label} has no rows. Check the file.")
    if tally.rows > limit:
        raise WorkbenchError(f"{label} holds more than {limit:,} trials. Export one or a few runs at a time.")
    tally.added = store.save((conflicts.kept_apart(*entry) for _, entry in _read(path, label, False)), is_long=True)
    tally.variants = sorted(conflicts.variants)
    store.complete_imported_runs()
    return tally


def read_export(path: Path, origin: str) -> Iterator[Entry]:
    return ((replace(run, origin=origin), trial) for _, (run, trial) in _read(path, str(path), verify=True))


def _read(path: Path, label: str, verify: bool) -> Iterator[tuple[Row, Entry]]:
    for where, given in read_rows(path, EXPORT_COLUMNS, label):
        try:
            row = typed_row(given)
            yield row, _entry(row, verify)
        except WorkbenchError as error:
            raise WorkbenchError(f"{where}: {error} Nothing was imported.") from None


def _entry(row: Row, verify: bool) -> Entry:
    row |= {name: row[name] and row[name].lower() for name in ("outcome", "finish")}
    row |= {"tier": parse_tier(row["tier"]), "mode": parse_mode(row["mode"]).name}
    row |= {"run_name": checked_run_name(row["run_name"]), "run_command": row["run_command"] or ""}
    is_failure = not row["finish"] and row["outcome"] in UNSCORED_OUTCOMES
    if not is_failure and row["finish"] not in ("complete", "cut-off", "refused"):
        raise WorkbenchError("`finish` must be complete, cut-off or refused, unless the trial failed. Restore it.")
    is_empty = not (row["reply"] or row["reasoning"]) and row["option_scores"] in (None, "[]")
    # A model that ends at its first token gives an empty reply, which is scored as unreadable.
    if is_empty and row["finish"] == "complete" and row["outcome"] != "unparsed":
        raise WorkbenchError("`reply` is empty, though the trial was answered. Restore it.")
    try:
        trial = _with_whole_hash(trial_from_row(row))
        whole = not verify or (_is_whole(trial) and _follows_recipe(trial))
    except (WorkbenchError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, re.error):
        whole = False
    if not whole:
        rounded = [name for name in ID_COLUMNS if re.fullmatch(r"[0-9.,]+E\+[0-9]+", row[name] or "")]
        cause = f"a spreadsheet rounded `{rounded[0]}`" if rounded else "it was edited"
        raise WorkbenchError(f"The row's columns do not agree with each other, so {cause}. Export it again.")
    return run_from_export(row, IMPORTED), trial


def _with_whole_hash(trial: Trial) -> Trial:
    """Exports of version 1 left a spreadsheet free to take a hash for a number. The recipe gives it back."""
    if re.fullmatch("[0-9a-f]{12}", trial.prompt_hash):
        return trial
    whole = trial.hash_of(trial.rebuilt_prompt())
    is_same = math.isclose(float(whole), float(trial.prompt_hash.replace(",", ".")), rel_tol=0.01)
    return replace(trial, prompt_hash=whole) if is_same else trial


def _is_whole(trial: Trial) -> bool:
    states = (trial.answer, *trial.options)
    scores = trial.call.reply.option_scores if trial.call else ()
    guessed = (orjson.loads(text or "{}").values() for text in (trial.shortcuts, trial.variable_shortcuts))
    shares = chain(trial.arrival_shares, *guessed)
    return (
        trial.trial_id == trial_id(trial.call_key, trial, trial.format, trial.condition)
        and isinstance(orjson.loads(trial.settings), dict)
        and all(0 <= share <= 1 for share in shares)
        and len(trial.arrival_shares) == (len(trial.answer) if trial.condition.family.newcomers else 0)
        and all(len(state) == len(trial.key.names) and all(type(value) is int for value in state) for state in states)
        and all(map(trial.key.spelled, states))
        and min(trial.variables - 1, trial.length, trial.tokens, trial.dependency, (trial.values or 1) - 1) >= 0
        and len(trial.options) <= len(LETTERS)
        and bool(trial.options) == STORED_MODES[trial.mode].has_options
        and len(scores) in (0, len(trial.options))
        and bool(trial.outcome)
        and trial.role in ROLES
        and len(trial.earlier_turns) < trial.protocol.turns
        and all(map(_is_entry, trial.journal))
    )


def _is_entry(call: Call) -> bool:
    reply = call.reply
    return (
        call.purpose in PURPOSES
        and (call.purpose != TURN or (reply.finish in ("complete", "cut-off") and bool(reply.text.strip())))
        and all(isinstance(role, str) and isinstance(content, str) for role, content in call.messages)
        and isinstance(orjson.loads(reply.carried or "[]"), list)
        and min(call.seconds, call.cost or 0, *(getattr(reply, name) or 0 for name in USAGE)) >= 0
    )


def _follows_recipe(trial: Trial) -> bool:
    """Whether the recipe gives the prompt that was sent, and the answer that the reply is scored against."""
    if "spec" in (recipe := orjson.loads(trial.recipe)):
        spec = Spec.from_flat(recipe["spec"])
        if (
            any(getattr(spec, name) != getattr(trial, name) for name in _SET_BY_SPEC)
            or in_effect(spec.family, spec.tier) != trial.condition.family
        ):
            return False
        if spec.length > _LONGEST_REBUILT:
            return True
    problem = trial.prompt().problem
    rebuilt = (
        problem.opening_variables,
        problem.length,
        problem.trace.final_state,
        problem.options if trial.options else (),
    )
    return rebuilt == (trial.variables, trial.length, trial.answer, trial.options)
