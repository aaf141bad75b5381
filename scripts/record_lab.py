"""Record the lab's results in sample_data/: train each model, then test it through the ordinary runner.

    python scripts/record_lab.py [train] [test] [export]

Models and replies gather in .recording/, so an interrupted recording goes on where it stopped.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from statebench_core.hashing import digest
from statebench_core.lab.checkpoints import shipped_folder, user_folder
from statebench_core.lab.curriculum import standard_test
from statebench_core.lab.recipe import ARCHITECTURES, Recipe
from statebench_core.lab.training import train_and_save
from statebench_core.locations import sample_data
from statebench_core.problems.tiers import TIERS
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import start_run
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.store import Store
from statebench_core.store.trial import Run, Trial

SCRATCH = Path(__file__).resolve().parents[1] / ".recording"
# Every cell gets its first seed before any gets a second.
CELLS = [(tier, 0) for tier in reversed(TIERS)] + [("general", 1), ("general", 2)]
RECIPES = {
    f"{architecture}-{tier}" + f"-seed{seed}" * bool(seed): Recipe.of(architecture, tier, seed=seed)
    for tier, seed in CELLS
    for architecture in ARCHITECTURES
}


def train() -> None:
    for name, recipe in RECIPES.items():
        if not (user_folder() / f"{name}.json").exists():
            log = train_and_save(recipe, name, user_folder())
            print(f"{name}: {log.cpu_seconds} CPU seconds, validation {dict(log.validation)}", flush=True)


def test() -> None:
    store = Store(SCRATCH / "lab.sqlite")
    for name, recipe in RECIPES.items():
        job = start_run(f"lab/{name}", standard_test(recipe), store, RunSettings(name=f"lab-{name}")).wait()
        if job.failure:
            sys.exit(job.failure)
        print(f"{name}: {dict(job.outcomes)}", flush=True)


def entries(store: Store) -> Iterator[tuple[Run, Trial]]:
    """One run for each tier: one for each model would crowd the list of recorded runs."""
    runs = {run.name: run for run in store.runs()}
    for tier in TIERS:
        parts = [runs[f"lab-{name}"] for name, recipe in RECIPES.items() if recipe.tier == tier]
        run_id = digest(*(part.run_id for part in parts))
        whole = replace(parts[0], run_id=run_id, name=f"lab-{tier}", command="python scripts/record_lab.py")
        yield from ((whole, trial) for part in parts for trial in store.trials(part.run_id))


def export() -> None:
    export_trials(sample_data() / "lab-trials.parquet", entries(Store(SCRATCH / "lab.sqlite")))
    shipped_folder().mkdir(parents=True, exist_ok=True)
    for name, recipe in RECIPES.items():
        for suffix in (".json", ".safetensors") if recipe.tier == "general" else (".json",):
            shutil.copy(user_folder() / f"{name}{suffix}", shipped_folder())


if __name__ == "__main__":
    os.environ["STATEBENCH_HOME"] = str(SCRATCH)
    torch.set_num_threads(1)
    stages = {"train": train, "test": test, "export": export}
    if not set(sys.argv[1:]) <= set(stages):
        sys.exit(__doc__)
    for stage in sys.argv[1:] or stages:
        stages[stage]()
