"""Record the runs in sample_data/ through the ordinary runner.

    python scripts/record_samples.py [NAME ...]

Replies gather in .recording/, so an interrupted recording goes on where it stopped, and several can run at once.
What sample_data/ already holds is reused, and only scored again.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from statebench_core.analysis.results import Results
from statebench_core.formats.grid import Grid, Prompts
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.models.baselines import BASELINES, LADDER
from statebench_core.problems.tiers import TIERS
from statebench_core.running.lookup import DEFAULT_MODEL
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.exchange.importing import read_export
from statebench_core.store.run import YOURS
from statebench_core.store.selection import entries
from statebench_core.store.store import Store
from statebench_core.studies.anatomy.study import Anatomy, repair_test
from statebench_core.studies.beliefs.study import Beliefs
from statebench_core.studies.remedies.study import Remedies
from statebench_core.studies.study import Study
from statebench_core.studies.sweep.study import Sweep
from statebench_core.teaching.recorded import recorded_comparison

HEADLINE_RUN, HEADLINE_FORMATS, STILL_RUN = "headline", ("python", "spreadsheet"), "sealed-r-trivial-360m"
ROOT = Path(__file__).parents[1]
SMALL = DEFAULT_MODEL
LARGER = "hf/HuggingFaceTB/SmolLM2-360M-Instruct"
GPT2 = "hf/openai-community/gpt2"
LARGEST = "hf/HuggingFaceTB/SmolLM2-1.7B-Instruct"
LIKELIHOOD, CHOICE, GENERATE = (RunSettings(mode=mode) for mode in ("likelihood", "choice", "generate"))


@dataclass(frozen=True)
class Part:
    """One command's worth of a recorded run."""

    model: str
    work: Prompts | Study
    settings: RunSettings = LIKELIHOOD


def grid(seed: int = 1, **settings: Any) -> Grid:
    return Grid(seed=seed, **settings)


FORMATS = grid(tiers=["r-trivial", "aperiodic"], formats=BUILTIN_FORMATS[:7], variables=4, lengths=16, problems=60)
FILLED: dict[str, Any] = {"tiers": "aperiodic", "variables": 4, "lengths": 16, "problems": 20}
PUBLISHED = {
    # The contrast was fixed before recording, and its seed is used nowhere else.
    "headline": Part(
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
    "formats-135m": Part(SMALL, FORMATS),
    "formats-360m": Part(LARGER, FORMATS),
    "formats-gpt2": Part(GPT2, FORMATS),
    "length-135m": Part(
        SMALL, grid(formats=["integer-code", "spreadsheet"], lengths=[8, 16, 32, 64, 128], problems=30)
    ),
    "length-360m": Part(LARGER, grid(lengths=[8, 16, 32, 64], problems=30)),
    "filler-easy-50": Part(SMALL, grid(**FILLED, filler=0.5, filler_level="easy")),
    "filler-hard-25": Part(SMALL, grid(**FILLED, filler=0.25, filler_level="hard")),
    "filler-hard-50": Part(SMALL, grid(**FILLED, filler=0.5, filler_level="hard")),
    "variables": Part(SMALL, grid(tiers="aperiodic", variables=[2, 3, 8], lengths=[8, 16, 32], problems=12)),
    "strict": Part(SMALL, grid(tiers="solvable", lengths=[8, 16, 32], problems=20, strict=True)),
    "generate": Part(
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
        RunSettings(mode="generate", chat=False),
    ),
} | {
    f"baseline-{name}": Part(
        f"baseline/{name}",
        grid(lengths=[8, 16, 32, 64, 128, 1024, 8192, 64_000], problems=20),
        GENERATE,
    )
    for name in BASELINES
    # It is the exact one where nobody arrives.
    if name != "opening-cast"
}


def sealed(seed: int, **settings: Any) -> Grid:
    """The headline's size, unless the settings say otherwise. Each contrast has a seed of its own."""
    return grid(seed, **{"sealed": True, "tiers": "aperiodic", "variables": 4, "lengths": 16} | settings)


def scorecard() -> list[Part]:
    problems = sealed(4, tiers=TIERS, lengths=[16, 32], problems=20)
    # The algorithms get the options too, so that chance is the same for everyone.
    algorithms = [Part(f"baseline/{name}", problems, CHOICE) for name in (*LADDER, "window-16", "random")]
    models = [Part(model, problems) for model in (GPT2, SMALL, LARGER)]
    # The largest takes ten times as long as the smallest.
    return [*algorithms, *models, Part(LARGEST, sealed(4, tiers=TIERS, lengths=16, problems=20))]


def like_the_headline(seed: int, problems: int, **settings: Any) -> Grid:
    """Ai2's family, since the smallest model has no gap to explain on sealed problems."""
    return grid(seed, **{"tiers": "aperiodic"} | settings, variables=4, lengths=16, problems=problems)


def anatomy(problems: Grid) -> list[Part]:
    first, second = map(load_format, HEADLINE_FORMATS)
    return [Part(SMALL, Anatomy(first, second, problems))]


def beliefs(run: str, count: int) -> list[Part]:
    """Of the first flips that the Formats page shows, whatever their maps look like."""
    flips = recorded_comparison(run).flips(list(HEADLINE_FORMATS))[:count]
    trials = [Results(None).trial(trial_id) for flip in flips for trial_id in flip.values()]
    return [Part(trials[0].model, Beliefs([trial.prompt() for trial in trials]))]


def repair() -> list[Part]:
    """The one rewording that was tried: the cell comes before its value, as it does in the answer."""
    original = load_format("spreadsheet")
    repaired = replace(original, name="spreadsheet-repaired", constant="Set {target} to {value}.")
    test = repair_test(R_TRIVIAL_ANATOMY, original, repaired)
    assert test
    return [Part(SMALL, test)]


def remedies() -> list[Part]:
    prompts = list(like_the_headline(6, 50, formats="spreadsheet"))
    return [Part(SMALL, Remedies(prompts, remedies=["examples", "system"]))]


def newcomers() -> list[Part]:
    twins = (like_the_headline(7, 60, formats="python", newcomers=2, upfront=upfront) for upfront in (False, True))
    return [Part(SMALL, problems) for problems in twins]


R_TRIVIAL_ANATOMY = like_the_headline(8, 50, tiers="r-trivial")
SEALED_HEADLINE = sealed(3, formats=HEADLINE_FORMATS, problems=150)
# Each contrast and its size were fixed before it was recorded.
RECORDINGS: dict[str, Callable[[], list[Part]]] = {
    **{name: partial(list, [part]) for name, part in PUBLISHED.items()},
    "sealed-headline-135m": lambda: [Part(SMALL, SEALED_HEADLINE)],
    "sealed-headline-360m": lambda: [Part(LARGER, SEALED_HEADLINE)],
    "anatomy-aperiodic": partial(anatomy, like_the_headline(5, 60)),
    # Added once the first had proved too small, on the tier where `formats-135m` has the wider gap.
    "anatomy-r-trivial": partial(anatomy, R_TRIVIAL_ANATOMY),
    # Added once both had come out at chance, on the tier where `formats-360m` has the wider gap.
    STILL_RUN: lambda: [Part(LARGER, sealed(9, tiers="r-trivial", formats=HEADLINE_FORMATS, problems=40))],
    "beliefs-135m": partial(beliefs, HEADLINE_RUN, 4),
    "beliefs-360m": partial(beliefs, STILL_RUN, 3),
    **{recording.__name__: recording for recording in (scorecard, repair, remedies, newcomers)},
}


def record(name: str, store: Store) -> None:
    path = ROOT / "sample_data" / f"{name}.parquet"
    if path.exists():
        store.save(read_export(path, YOURS))
    for part in RECORDINGS[name]():
        # A grid knows its own command.
        command = f"python scripts/record_samples.py {name}" if isinstance(part.work, Study) else ""
        study = part.work if isinstance(part.work, Study) else Sweep(part.work)
        job = Job(part.model, study, store, replace(part.settings, name=name), command=command).start()
        while not job.wait(60).finished:
            print(f"{name}, {part.model}: {job.done} of {job.total}, {job.standing().text}", flush=True)
        print(f"{name}, {part.model}: {dict(job.outcomes)} {job.failure}", flush=True)
        if not job.run or job.done < job.total:
            return
    export_trials(path, entries(store, [run for run in store.runs() if run.name == name]))


if __name__ == "__main__":
    scratch = Store(ROOT / ".recording" / "store.sqlite")
    for chosen in sys.argv[1:] or RECORDINGS:
        record(chosen, scratch)
