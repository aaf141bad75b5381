"""Record the studies in sample_data/: the demo's wordings and check-up, SmolLM3-3B's logs, a memory, and a real gate.

    python scripts/record_studies.py [NAME ...]

Replies gather in .recording/, so an interrupted recording goes on where it stopped. A gate always starts again.

Each plan was fixed from a pilot, before recording, and has problems of a seed that the pilot did not use.

For the wordings, the pilot had SmolLM3-3B fill in values after two or four overwrites. It got 4 of 24 right with
"Type ... into", and 24 of 24 with "Set ... to". So that is the pair. The pilot did not try it in chat.

For the logs: on 12 problems of seed 0, a 4-bit SmolLM3-3B got almost no answer
right, but slipped on line 9 in 11 of its Python logs and in 5 of its spreadsheet ones. So the test is of the slip rate,
Python against spreadsheet, on the general tier and on the problems of a new seed. All else is description.
"""

import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from statebench_core.formats.choices import AnyFormat
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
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
from statebench_core.studies.wordings.study import Wordings
from statebench_core.views.finding_files import write_files

MODEL, RIVAL = "hf/HuggingFaceTB/SmolLM3-3B", "hf/HuggingFaceTB/SmolLM2-1.7B-Instruct"
WRITING = RunSettings(mode="generate", precision="bfloat16", effort="none", max_output_tokens=800)
# Left to itself the model works through every program, which takes fifteen times the tokens.
BRIEFLY = replace(WRITING, system="Give only what is asked for, with no explanation.", max_output_tokens=400)
FORMATS = ["python", "spreadsheet", "shell", "sql"]
GATE_FILE, ROUNDED = ".recording/gate.json", ".recording/SmolLM2-135M-Instruct-3-bit"


FILLING_IN = RunSettings(mode="generate", chat=False, precision="bfloat16")
TYPE_INTO = load_format("spreadsheet")
SET_TO = replace(TYPE_INTO, name="spreadsheet-set", constant="Set {target} to {value}.")

Recording = tuple[list[Order], Study]


def grid(seed: int = 10, **settings: Any) -> Grid:
    return Grid(sealed=True, seed=seed, variables=4, lengths=16, **settings)


def overwrites(seed: int, formats: Iterable[AnyFormat]) -> Grid:
    return Grid(simple=True, tiers="aperiodic", formats=formats, variables=4, lengths=4, problems=24, seed=seed)


def wordings() -> Recording:
    return [Order(MODEL, FILLING_IN)], Wordings(formats=(TYPE_INTO, SET_TO), simple=True, max_length=16, seed=20)


def every_format() -> Recording:
    return [Order(MODEL, FILLING_IN)], Sweep(overwrites(21, BUILTIN_FORMATS))


def wordings_in_chat() -> Recording:
    return [Order(MODEL, replace(WRITING, max_output_tokens=400))], Sweep(overwrites(22, (TYPE_INTO, SET_TO)))


def handout() -> Recording:
    """One tier of short problems, so that two cores can answer every question."""
    study = Checkup(tiers="aperiodic", simple=True, max_length=16, seed=23)
    return [Order(RIVAL, replace(BRIEFLY, effort=None, max_output_tokens=200))], study


def logs() -> Recording:
    general = grid(tiers="general", formats=FORMATS, problems=16)
    others = grid(tiers=["aperiodic", "solvable"], formats=FORMATS, problems=3)
    return [Order(MODEL, replace(WRITING, short_log=True, shots=1))], Slips([*general, *others])


def no_log() -> Recording:
    return [Order(MODEL, WRITING)], Sweep(grid(tiers="general", formats="python", problems=16))


def memory() -> Recording:
    study = Memories(grid(tiers="aperiodic", formats="python", problems=6, seed=11), memory="notes")
    return [Order(MODEL, replace(BRIEFLY, turns=3, max_output_tokens=100))], study


def checkup_of_two(settings: RunSettings, seed: int) -> Recording:
    study = Checkup(tiers=["aperiodic", "general"], variables=4, seed=seed, max_length=32)
    return [Order(MODEL, settings), Order(RIVAL, replace(settings, effort=None))], study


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
    return [Order(DEFAULT_MODEL)], study


RECORDINGS: dict[str, Callable[[], Recording]] = {
    "wordings-3b": wordings,
    "wordings-3b-formats": every_format,
    "wordings-3b-chat": wordings_in_chat,
    "checkup-1.7b": handout,
    "slips-3b": logs,
    "no-log-3b": no_log,
    "memory-3b": memory,
    "checkup-3b": lambda: checkup_of_two(replace(BRIEFLY, minutes=15), seed=12),
    # Added after both models had failed the first check-up's shortest problems, so it has problems of its own.
    "checkup-3b-own-way": lambda: checkup_of_two(replace(WRITING, minutes=60), seed=14),
    "gate-recording": gate_recording,
    "gate-itself": lambda: ([Order(DEFAULT_MODEL)], Gate(against=GATE_FILE)),
    "gate-rounded": lambda: ([Order(rounded_copy())], Gate(against=GATE_FILE)),
}


def record(name: str, store: Store) -> None:
    [(model, settings), *others], study = RECORDINGS[name]()
    command = f"python scripts/record_studies.py {name}"
    job = Job(model, study, store, replace(settings, name=name), others=others, command=command).start()
    while not job.wait(60).finished:
        print(f"{name}: {job.done} trials, {job.standing().text}", flush=True)
    write_files(finding := Evidence.of_job(job).finding)
    print(f"{name}: {job.status}. {job.failure}\n{finding.sentence}", flush=True)
    export_trials(Path("sample_data", f"{name}.parquet"), entries(store, [finding.evidence.run]))


if __name__ == "__main__":
    # Paths are stored with the runs, so they are given from the project's root.
    os.chdir(Path(__file__).parents[1])
    with Store(".recording/store.sqlite") as scratch:
        for chosen in sys.argv[1:] or RECORDINGS:
            record(chosen, scratch)
