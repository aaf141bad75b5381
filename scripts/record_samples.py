"""Record the runs in sample_data/ through the ordinary runner.

    python scripts/record_samples.py [NAME ...]

Replies gather in .recording/, so an interrupted recording goes on where it stopped, and several can run at once.
What sample_data/ already holds is reused, and only scored again.
"""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.models.baselines import BASELINES
from statebench_core.running.lookup import DEFAULT_MODEL
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import start_run
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.exchange.importing import read_export
from statebench_core.store.selection import entries
from statebench_core.store.store import Store
from statebench_core.store.trial import YOURS

ROOT = Path(__file__).parents[1]
SMALL = DEFAULT_MODEL
LARGER = "hf/HuggingFaceTB/SmolLM2-360M-Instruct"
GPT2 = "hf/openai-community/gpt2"


@dataclass(frozen=True)
class Recording:
    model: str
    grid: Grid
    mode: str = "likelihood"
    chat: bool = True


def grid(seed: int = 1, **settings: Any) -> Grid:
    return Grid(seed=seed, **settings)


FORMATS = grid(tiers=["r-trivial", "aperiodic"], formats=BUILTIN_FORMATS, variables=4, lengths=16, problems=60)
FILLED: dict[str, Any] = {"tiers": "aperiodic", "variables": 4, "lengths": 16, "problems": 20}
RECORDINGS = {
    # The contrast was fixed before recording, and its seed is used nowhere else.
    "headline": Recording(
        SMALL,
        grid(
            tiers="aperiodic",
            formats=["python", "spreadsheet"],
            variables=4,
            lengths=16,
            problems=150,
            seed=2,
        ),
    ),
    "formats-135m": Recording(SMALL, FORMATS),
    "formats-360m": Recording(LARGER, FORMATS),
    "formats-gpt2": Recording(GPT2, FORMATS),
    "length-135m": Recording(
        SMALL, grid(formats=["integer-code", "spreadsheet"], lengths=[8, 16, 32, 64, 128], problems=30)
    ),
    "length-360m": Recording(LARGER, grid(lengths=[8, 16, 32, 64], problems=30)),
    "filler-easy-50": Recording(SMALL, grid(**FILLED, filler=0.5, filler_level="easy")),
    "filler-hard-25": Recording(SMALL, grid(**FILLED, filler=0.25, filler_level="hard")),
    "filler-hard-50": Recording(SMALL, grid(**FILLED, filler=0.5, filler_level="hard")),
    "variables": Recording(SMALL, grid(tiers="aperiodic", variables=[2, 3, 8], lengths=[8, 16, 32], problems=12)),
    "strict": Recording(SMALL, grid(tiers="solvable", lengths=[8, 16, 32], problems=20, strict=True)),
    "generate": Recording(
        SMALL,
        grid(
            tiers=["r-trivial", "aperiodic"],
            formats="python",
            variables=3,
            lengths=[4, 8, 16],
            problems=12,
            filler=0.25,
            filler_level="hard",
        ),
        mode="generate",
        chat=False,
    ),
} | {
    f"baseline-{name}": Recording(
        f"baseline/{name}",
        grid(lengths=[8, 16, 32, 64, 128, 1024, 8192, 64_000], problems=20),
        mode="generate",
    )
    for name in BASELINES
    # It is the exact one where nobody arrives.
    if name != "opening-cast"
}


def record(name: str, store: Store) -> None:
    recording, path = RECORDINGS[name], ROOT / "sample_data" / f"{name}.parquet"
    if path.exists():
        store.save(read_export(path, YOURS))
    settings = RunSettings(mode=recording.mode, chat=recording.chat, name=name)
    job = start_run(recording.model, recording.grid, store, settings)
    while not job.wait(60).finished:
        print(f"{name}: {job.done} of {job.total}, {job.standing().text}", flush=True)
    print(f"{name}: {dict(job.outcomes)} {job.failure}", flush=True)
    if job.run and job.done == job.total:
        export_trials(path, entries(store, [job.run]))


if __name__ == "__main__":
    scratch = Store(ROOT / ".recording" / "store.sqlite")
    for chosen in sys.argv[1:] or RECORDINGS:
        record(chosen, scratch)
