"""Record the grid of simple problems that Build, Curves and Learn draw on.

    python scripts/record_grid.py [grid-3b grid-1.7b grid-360m]

Replies gather in .recording/, so an interrupted recording goes on where it stopped. The plan was fixed before
recording, and its problems were in no pilot. The models fill in each value, as base models do. They do not chat.
"""

import sys
from dataclasses import replace
from pathlib import Path

from statebench_core.formats.grid import Grid
from statebench_core.problems.tiers import TIERS
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.selection import entries
from statebench_core.store.store import Store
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
PANELS = (("python", 4), ("spreadsheet", 4), ("sql", 4), ("people-in-rooms", 4), ("python", 2), ("python", 8))
# A curve stops after two lengths in a row with no more than this many right.
FLOOR = 1


def record_curve(name: str, store: Store, tier: str, format: str, variables: int) -> None:
    model, settings = MODELS[name]
    rights: list[int] = []
    for length in LENGTHS:
        if len(rights) >= 2 and max(rights[-2:]) <= FLOOR:
            break
        grid = Grid(simple=True, tiers=tier, formats=format, variables=variables, lengths=length, problems=PROBLEMS)
        command = f"python scripts/record_grid.py {name}"
        job = Job(model, Sweep(grid), store, replace(settings, name=name), command=command).start().wait()
        if job.failure:
            sys.exit(job.failure)
        rights.append(job.outcomes["correct"])
    print(f"{name}, {tier}, {format}, {variables} variables: {rights} of {PROBLEMS}", flush=True)


def record(name: str, store: Store) -> None:
    for format, variables in PANELS:
        for tier in TIERS:
            record_curve(name, store, tier, format, variables)
        runs = [run for run in store.runs() if run.name == name]
        export_trials(ROOT / "sample_data" / f"{name}.parquet", entries(store, runs))


if __name__ == "__main__":
    with Store(ROOT / ".recording" / "store.sqlite") as scratch:
        for chosen in sys.argv[1:] or MODELS:
            record(chosen, scratch)
