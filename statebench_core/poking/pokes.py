"""Pokes are single questions. They gather in one run, which is their history."""

from contextlib import suppress
from typing import Any

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.typed.program import render_elsewhere
from statebench_core.running.run_settings import Order
from statebench_core.store.columns import EXPORT_COLUMNS
from statebench_core.store.run import YOURS
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial

POKES_RUN = "Pokes"
# A local model fills in values, as the recorded ones did, so that its points belong on the same picture.
USUAL_SETTINGS: dict[str, Any] = {"mode": GENERATE.name, "chat": False}
_LISTED = 50


def as_a_poke(order: Order) -> Order:
    return order.changed(name=POKES_RUN)


def in_every_format(prompt: Prompt) -> list[Prompt]:
    """The prompt itself, and its problem in each other built-in format that can show it."""
    prompts = {prompt.prefix: prompt}
    for name in BUILTIN_FORMATS:
        with suppress(WorkbenchError):
            other = render_elsewhere(prompt.problem, load_format(name))
            prompts.setdefault(other.prefix, other)
    return list(prompts.values())


def history(store: Store) -> list[Trial]:
    """The latest pokes, newest first."""
    columns = [EXPORT_COLUMNS["trial_id"], EXPORT_COLUMNS["answered_at"]]
    times: dict[str, str] = {}
    for run in store.runs():
        if run.name == POKES_RUN and run.origin == YOURS:
            times |= store.table(columns, run.run_id).set_index("trial_id")["answered_at"].fillna("").to_dict()  # type: ignore[arg-type]
    latest = sorted(times, key=times.__getitem__)[::-1][:_LISTED]
    return sorted(store.trials_among(latest), key=lambda trial: latest.index(trial.trial_id))
