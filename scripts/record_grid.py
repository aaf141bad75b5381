"""Record the grid of simple problems that Build, Curves and Learn draw on.

    python scripts/record_grid.py [grid-3b grid-1.7b grid-360m]

Each curve joins its file in sample_data/ as soon as it is whole, and a curve that the file holds is not asked again.
Replies of a curve under way gather in .recording/. So a recording can be stopped, and finished on another machine.

The plan was fixed before recording, and its problems were in no pilot. The models fill in each value, as base models
do. They do not chat.
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from statebench_core.formats.grid import Grid
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.exchange.importing import read_export
from statebench_core.store.run import RECORDED
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial
from statebench_core.studies.sweep.study import Sweep

ROOT = Path(__file__).parents[1]
FILLING_IN = RunSettings(mode="generate", chat=False)
MODELS = {
    "grid-3b": ("hf/HuggingFaceTB/SmolLM3-3B", replace(FILLING_IN, precision="bfloat16")),
    "grid-1.7b": ("hf/HuggingFaceTB/SmolLM2-1.7B-Instruct", replace(FILLING_IN, precision="bfloat16")),
    "grid-360m": ("hf/HuggingFaceTB/SmolLM2-360M-Instruct", FILLING_IN),
}
LENGTHS = (1, 2, 4, 8, 16, 32)
PROBLEMS = 20
# Each pair is a format and a number of variables.
PANELS = (("python", 4), ("spreadsheet", 4), ("people-in-rooms", 4), ("sql", 4), ("python", 2), ("python", 8))
# Build opens on the general tier. The r-trivial curves never reach the floor, so they take longest and show least.
TIERS_IN_ORDER = ("general", "aperiodic", "solvable", "r-trivial")
# A curve stops after two lengths in a row with no more than this many right.
FLOOR = 1


class Curve(NamedTuple):
    tier: str
    format: str
    variables: int

    @classmethod
    def of(cls, trial: Trial) -> "Curve":
        return cls(trial.tier, trial.format.name, trial.variables)


def planned_curves() -> list[Curve]:
    return [Curve(tier, format, variables) for tier in TIERS_IN_ORDER for format, variables in PANELS]


def record_curve(name: str, store: Store, curve: Curve) -> list[Trial]:
    model, settings = MODELS[name]
    rights: list[int] = []
    for length in LENGTHS:
        if len(rights) >= 2 and max(rights[-2:]) <= FLOOR:
            break
        grid = Grid(
            simple=True,
            tiers=curve.tier,
            formats=curve.format,
            variables=curve.variables,
            lengths=length,
            problems=PROBLEMS,
        )
        command = f"python scripts/record_grid.py {name}"
        job = Job(model, Sweep(grid), store, replace(settings, name=name), command=command).start().wait()
        if job.failure:
            sys.exit(job.failure)
        rights.append(job.outcomes["correct"])
    print(f"{name}, {curve}: {rights} of {PROBLEMS}", flush=True)
    assert job.run
    return [trial for trial in store.trials(job.run.run_id) if Curve.of(trial) == curve]


def record(name: str, store: Store) -> None:
    path = ROOT / "sample_data" / f"{name}.parquet"
    recorded = list(read_export(path, RECORDED)) if path.exists() else []
    for curve in planned_curves():
        if any(Curve.of(trial) == curve for _, trial in recorded):
            continue
        trials = [trial for _, trial in recorded] + record_curve(name, store, curve)
        # The file stays one run, whichever store its later curves came from.
        run = recorded[0][0] if recorded else next(run for run in store.runs() if run.name == name)
        run = replace(run, calls=len(trials), seconds=sum(trial.call.seconds for trial in trials if trial.call))
        recorded = [(run, trial) for trial in trials]
        export_trials(path, recorded)


if __name__ == "__main__":
    with Store(ROOT / ".recording" / "store.sqlite") as scratch:
        for chosen in sys.argv[1:] or MODELS:
            record(chosen, scratch)
