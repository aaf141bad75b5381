"""Imported replies that differ from others to the same request. They may be another model's, so none is merged."""

from dataclasses import replace
from functools import lru_cache

import orjson

from statebench_core.formats.asking.protocol import PLAIN_PROMPT
from statebench_core.hashing import digest
from statebench_core.store.condition import Setup
from statebench_core.store.run import Run
from statebench_core.store.store import Store
from statebench_core.store.trial import Call, Trial, to_json, trial_id


class Conflicts:
    """Every row is noted first. Then all of a conflicting model's trials get a variant, those that agree included."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._started = {run.run_id: run.created_at for run in store.runs()}
        self._in_file: dict[str, str] = {}
        self._runs_of: dict[Setup, list[Run]] = {}
        # For a model that conflicts with the store, and for a run that conflicts with an earlier one of the file.
        self._names: dict[tuple[Setup, Run | None], str] = {}

    @property
    def variants(self) -> set[str]:
        return set(self._names.values())

    def note(self, run: Run, trial: Trial) -> bool:
        """Whether the trial conflicts."""
        who = _who(trial.condition.setup)
        if run not in (runs := self._runs_of.setdefault(who, [])):
            runs.append(run)
        if not trial.call:
            return False
        content, stored = _content(trial.call), self._store.call(trial.call_key)
        if self._in_file.setdefault(trial.call_key, content) != content:
            self._names[who, run] = _name(who, run)
        elif stored and _content(stored) != content:
            self._names[who, None] = _name(who, runs[0])
        else:
            return False
        return True

    def kept_apart(self, run: Run, trial: Trial) -> tuple[Run, Trial]:
        if variant := self._variant(trial.condition.setup, run):
            condition = replace(trial.condition, setup=replace(trial.condition.setup, variant=variant))
            # No live request has this key, so no live run takes these replies for its own.
            key = digest(trial.call_key, variant)
            trial = replace(
                trial, condition=condition, call_key=key, trial_id=trial_id(key, trial, trial.format, condition)
            )
        return self._run(run), trial

    def _variant(self, setup: Setup, run: Run) -> str | None:
        return self._names.get((_who(setup), run)) or self._names.get((_who(setup), None))

    def _run(self, run: Run) -> Run:
        renamed = {who: self._variant(who, run) for who, runs in self._runs_of.items() if self._names and run in runs}
        conflicts = any(renamed.values())
        # The same grid has the same run id on every machine.
        if conflicts or self._started.get(run.run_id, run.created_at) != run.created_at:
            run = replace(run, run_id=digest(run.run_id, run.created_at, run.name))
        if conflicts and run.options:
            # Its finding looks for its trials by these setups.
            options = orjson.loads(run.options)
            for row in options["setups"]:
                row["variant"] = renamed.get(_who(Setup.from_row(row))) or row["variant"]
            run = replace(run, options=to_json(options), requests=None)
        return run


@lru_cache(maxsize=256)
def _who(setup: Setup) -> Setup:
    """The model alone, however it was asked."""
    return replace(setup, mode="", protocol=PLAIN_PROMPT)


def _name(who: Setup, run: Run) -> str:
    """The same each time the file is imported."""
    return f"{who.variant or ''} imported {run.created_at[:10]} {digest(run.run_id, run.created_at)[:4]}".strip()


def _content(call: Call) -> str:
    """Line ends and the last digits of a score may change on the way through another program."""
    reply = call.reply
    scores = [round(total, 6) for total, _ in reply.option_scores]
    return digest(reply.text.split(), reply.finish, scores, *map(_content, call.earlier))
