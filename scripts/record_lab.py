"""Record the lab's polished networks in sample_data/: train each, and test it through the ordinary runner.

    python scripts/record_lab.py [NAME ...]

With names, only those networks are trained and tested, so that several cores can share the work. With none, the rest
is done and everything is exported. Work gathers in .recording/, and an interrupted recording goes on where it stopped.
A network that sample_data/lab/ already holds is kept; delete its files there to record it again.
"""

import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

import torch

from statebench_core.formats.grid import Grid, Prompts
from statebench_core.hashing import digest
from statebench_core.lab.checkpoints import shipped_folder, user_folder
from statebench_core.lab.curriculum import standard_tests
from statebench_core.lab.recipe import ARCHITECTURES, Recipe
from statebench_core.lab.training import train_and_save
from statebench_core.locations import sample_data
from statebench_core.problems.tiers import TIERS
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.exchange.importing import read_export
from statebench_core.store.run import RECORDED, Run
from statebench_core.store.selection import entries
from statebench_core.store.store import Store
from statebench_core.store.trial import Trial
from statebench_core.studies.beliefs.study import Beliefs
from statebench_core.studies.study import Study
from statebench_core.studies.sweep.study import Sweep
from statebench_core.teaching.recorded import SWAP_RUN

SCRATCH = Path(__file__).resolve().parents[1] / ".recording"
EXPORT = sample_data() / "lab-polished.parquet"
COMMAND = "python scripts/record_lab.py"
LONG_POLISH = 7_000
RECIPES = {
    **{f"{name}-{tier}-polished": Recipe.of(name, tier) for tier in reversed(TIERS) for name in ARCHITECTURES},
    **{f"deltaproduct-solvable-polished-seed{n}": Recipe.of("deltaproduct", "solvable", seed=n) for n in (1, 2)},
    "gdn-signed-general-long": Recipe.of("gdn-signed", "general", polish=LONG_POLISH),
    "gdn-signed-general-long-seed1": Recipe.of("gdn-signed", "general", polish=LONG_POLISH, seed=1),
}
AT_A_SWAP = ("transformer-rope-general-polished", "gdn-signed-general-polished")
FAILING = 0.1


def has_weights(name: str) -> bool:
    """Those that the Lab page opens on Probe: the general tier, and the network that each other claim is about."""
    is_claimed = name in ("deltaproduct-solvable-polished", "gdn-signed-aperiodic-polished")
    return is_claimed or (RECIPES[name].tier == "general" and not RECIPES[name].seed)


def is_shipped(name: str) -> bool:
    return (shipped_folder() / f"{name}.json").exists()


def finished(name: str, work: Prompts | Study, store: Store, run_name: str) -> Job:
    study = work if isinstance(work, Study) else Sweep(work)
    job = Job(f"lab/{name}", study, store, RunSettings(name=run_name), command=COMMAND).start().wait()
    if job.failure:
        sys.exit(job.failure)
    return job


def record(name: str, store: Store) -> None:
    if not (user_folder() / f"{name}.json").exists():
        log = train_and_save(RECIPES[name], name, user_folder())
        print(f"{name}: {log.cpu_seconds} CPU seconds, validation {dict(log.validation)}", flush=True)
    for test in standard_tests(RECIPES[name]):
        scores: list[float] = []
        for length in test.lengths:
            rung = copy(test)
            rung.lengths = (length,)
            scores.append(finished(name, rung, store, name).outcomes["correct"] / len(rung))
            if len(scores) > 1 and max(scores[-2:]) < FAILING:
                break
        print(f"{name}, {test.family.label}: {scores}", flush=True)


def tests(store: Store) -> Iterator[tuple[Run, Trial]]:
    kept = {f"lab/{name}" for name in RECIPES if is_shipped(name)}
    if kept:
        shipped = read_export(EXPORT, RECORDED)
        yield from ((run, trial) for run, trial in shipped if trial.model in kept and run.name != SWAP_RUN)
    yield from entries(store, [run for run in store.runs() if run.name in RECIPES and not is_shipped(run.name)])


def by_tier(tested: Iterable[tuple[Run, Trial]]) -> Iterator[tuple[Run, Trial]]:
    """One run for each tier: one for each model would crowd the list of recorded runs."""
    tiers = defaultdict(list)
    for run, trial in tested:
        tiers[RECIPES[trial.model.removeprefix("lab/")].tier].append((run, trial))
    for tier, parts in tiers.items():
        run_id = digest(*sorted(trial.trial_id for _, trial in parts))
        whole = replace(parts[0][0], run_id=run_id, name=f"lab-{tier}-polished", command=COMMAND)
        yield from ((whole, trial) for _, trial in parts)


def export(store: Store) -> None:
    swaps = Grid(tiers="general", values=8, lengths=48, problems=1, sealed=True)
    for name in AT_A_SWAP:
        finished(name, Beliefs(swaps), store, SWAP_RUN)
    maps = entries(store, [run for run in store.runs() if run.name == SWAP_RUN])
    export_trials(EXPORT, [*by_tier(tests(store)), *maps])
    for name in filterfalse(is_shipped, RECIPES):
        for suffix in (".json", ".safetensors") if has_weights(name) else (".json",):
            shutil.copy(user_folder() / f"{name}{suffix}", shipped_folder())


if __name__ == "__main__":
    os.environ["STATEBENCH_HOME"] = str(SCRATCH)
    torch.set_num_threads(1)
    if not set(sys.argv[1:]) <= set(RECIPES):
        sys.exit(f"{__doc__}\nThe names are {', '.join(RECIPES)}.")
    scratch = Store(SCRATCH / "lab.sqlite")
    for chosen in filterfalse(is_shipped, sys.argv[1:] or RECIPES):
        record(chosen, scratch)
    if not sys.argv[1:]:
        export(scratch)
