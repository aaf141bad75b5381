"""Record the studies in sample_data/: SmolLM3-3B's logs, a memory, a check-up, and a real gate.

    python scripts/record_studies.py [NAME ...]

Replies gather in .recording/, so an interrupted recording goes on where it stopped. A gate always starts again.

The plan was fixed from a pilot, before recording. On 12 problems of seed 0, a 4-bit SmolLM3-3B got almost no answer
right, but slipped on line 9 in 11 of its Python logs and in 5 of its spreadsheet ones. So the test is of the slip rate,
Python against spreadsheet, on the general tier and on the problems of a new seed. All else is description.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from statebench_core.formats.grid import Grid
from statebench_core.running.lookup import DEFAULT_MODEL
from statebench_core.running.run_settings import Order, RunSettings
from statebench_core.running.runner import Job
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.selection import entries
from statebench_core.store.store import Store
from statebench_core.studies.checkup.study import Checkup
from statebench_core.studies.finding import Evidence
from statebench_core.studies.gate.study import Gate
from statebench_core.studies.memory.study import Memories
from statebench_core.studies.slips.study import Slips
from statebench_core.studies.study import Study
from statebench_core.studies.sweep.study import Sweep

MODEL, RIVAL = "hf/HuggingFaceTB/SmolLM3-3B", "hf/HuggingFaceTB/SmolLM2-1.7B-Instruct"
WRITING = RunSettings(mode="generate", precision="bfloat16", effort="none", max_output_tokens=800)
# Left to itself the model works through every program, which takes fifteen times the tokens.
BRIEFLY = replace(WRITING, system="Give only what is asked for, with no explanation.", max_output_tokens=400)
FORMATS = ["python", "spreadsheet", "shell", "sql"]
GATE_FILE, ROUNDED = ".recording/gate.json", ".recording/SmolLM2-135M-Instruct-3-bit"


Recording = tuple[str, Study, RunSettings]


def grid(seed: int = 10, **settings: Any) -> Grid:
    return Grid(sealed=True, seed=seed, variables=4, lengths=16, **settings)


def logs() -> Recording:
    general = grid(tiers="general", formats=FORMATS, problems=16)
    others = grid(tiers=["aperiodic", "solvable"], formats=FORMATS, problems=3)
    return MODEL, Slips([*general, *others]), replace(WRITING, short_log=True, shots=1)


def no_log() -> Recording:
    return MODEL, Sweep(grid(tiers="general", formats="python", problems=16)), WRITING


def memory() -> Recording:
    study = Memories(grid(tiers="aperiodic", formats="python", problems=6, seed=11), memory="notes")
    return MODEL, study, replace(BRIEFLY, turns=3, max_output_tokens=100)


def checkup() -> Recording:
    rival = Order(RIVAL, replace(BRIEFLY, effort=None))
    study = Checkup(rival, tiers=["aperiodic", "general"], variables=4, seed=12, max_length=32)
    return MODEL, study, replace(BRIEFLY, minutes=15)


def checkup_in_their_own_way() -> Recording:
    """Added after both models had failed the first check-up's shortest problems. It has problems of its own."""
    rival = Order(RIVAL, replace(WRITING, effort=None))
    study = Checkup(rival, tiers=["aperiodic", "general"], variables=4, seed=14, max_length=32)
    return MODEL, study, replace(WRITING, minutes=60)


def rounded_copy() -> str:
    """Each group of 32 weights of each layer's matrices is rounded to seven levels."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    source = DEFAULT_MODEL.removeprefix("hf/")
    network: Any = AutoModelForCausalLM.from_pretrained(source, dtype="float32")
    for weight in network.model.layers.parameters():
        if weight.ndim == 2:
            groups = weight.data.view(-1, 32)
            step = groups.abs().amax(dim=1, keepdim=True).clamp(min=1e-9) / 3
            groups.copy_((groups / step).round() * step)
    network.save_pretrained(ROUNDED)
    AutoTokenizer.from_pretrained(source).save_pretrained(ROUNDED)
    return f"hf/{ROUNDED}"


def gate_recording() -> Recording:
    study = Gate(record=GATE_FILE, tiers="r-trivial", formats="python", variables=4, max_length=16, margin=0.2, seed=13)
    return DEFAULT_MODEL, study, RunSettings()


RECORDINGS: dict[str, Callable[[], Recording]] = {
    "slips-3b": logs,
    "no-log-3b": no_log,
    "memory-3b": memory,
    "checkup-3b": checkup,
    "checkup-3b-own-way": checkup_in_their_own_way,
    "gate-recording": gate_recording,
    "gate-itself": lambda: (DEFAULT_MODEL, Gate(against=GATE_FILE), RunSettings()),
    "gate-rounded": lambda: (rounded_copy(), Gate(against=GATE_FILE), RunSettings()),
}


def record(name: str, store: Store) -> None:
    model, study, settings = RECORDINGS[name]()
    job = Job(model, study, store, replace(settings, name=name), command=f"python scripts/record_studies.py {name}")
    job.start()
    while not job.wait(60).finished:
        print(f"{name}: {job.done} trials, {job.standing().text}", flush=True)
    study.deliver(finding := Evidence.of_job(job).finding)
    print(f"{name}: {job.status}. {job.failure}\n{finding.sentence}", flush=True)
    export_trials(Path("sample_data", f"{name}.parquet"), entries(store, [finding.evidence.run]))


if __name__ == "__main__":
    # Paths are stored with the runs, so they are given from the project's root.
    os.chdir(Path(__file__).parents[1])
    with Store(".recording/store.sqlite") as scratch:
        for chosen in sys.argv[1:] or RECORDINGS:
            record(chosen, scratch)
