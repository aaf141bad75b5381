"""Derive again all that is derived in sample_data/: outcomes, and what the guessers score.

    python scripts/refresh_samples.py

No model is loaded or called. Names, ids and replies stay as they are.
"""

from dataclasses import replace
from pathlib import Path

from statebench_core.store.derived.shortcuts import Shortcuts, shortcuts_of
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.exchange.importing import read_export
from statebench_core.store.run import RECORDED
from statebench_core.store.trial import Trial

known: dict[tuple[str, bool], Shortcuts] = {}


def refreshed(trial: Trial) -> Trial:
    if (key := (trial.recipe, bool(trial.options))) not in known:
        known[key] = shortcuts_of(trial.rebuilt_problem(), bool(trial.options))
    return replace(trial, **known[key]._asdict())


if __name__ == "__main__":
    for path in sorted((Path(__file__).parents[1] / "sample_data").glob("*.parquet")):
        export_trials(path, [(run, refreshed(trial)) for run, trial in read_export(path, RECORDED)])
        print(path.name)
