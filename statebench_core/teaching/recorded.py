"""The recorded runs, and the titles that they are offered under. No model is needed to read them."""

from functools import cache

import pandas as pd

from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.results import read_frame
from statebench_core.formats.format import FINGERPRINT_DIGITS
from statebench_core.formats.prompt import RESULT
from statebench_core.registry import SWEEP
from statebench_core.store.columns import TABLE_COLUMNS
from statebench_core.store.recorded import bundled_runs
from statebench_core.store.run import Run
from statebench_core.store.trial import Trial
from statebench_core.studies.beliefs.maps import BeliefMap, belief_maps
from statebench_core.studies.finding import Evidence, Finding

GRID_RUNS = ("grid-3b", "grid-1.7b", "grid-360m")
DEMO_RUN, EVERY_FORMAT_RUN, CHAT_RUN = "wordings-3b", "wordings-3b-formats", "wordings-3b-chat"
HANDOUT_RUN, SWAP_RUN = "checkup-1.7b", "lab-swap"
_FORMAT_COLUMNS = [column for column in TABLE_COLUMNS if column.name in ("trial_id", "format_id", "role")]

# In the order in which they are offered.
TITLES = {
    DEMO_RUN: "One sentence reworded: SmolLM3-3B",
    EVERY_FORMAT_RUN: "Ten wordings of the same problems: SmolLM3-3B",
    CHAT_RUN: "One sentence reworded, asked in chat: SmolLM3-3B",
    HANDOUT_RUN: "A whole check-up: SmolLM2-1.7B",
    "slips-3b": "Where step-by-step logs slip: SmolLM3-3B",
    "grid-3b": "Four tiers, by length: SmolLM3-3B",
    "grid-1.7b": "Four tiers, by length: SmolLM2-1.7B",
    "grid-360m": "Four tiers, by length: SmolLM2-360M",
    "checkup-3b-own-way": "Which of two models is better, each working in its own way",
    "checkup-3b": "Which of two models is better, when told to be brief",
    "no-log-3b": "Swaps with no log prescribed: SmolLM3-3B",
    "memory-3b": "What notes keep of a conversation: SmolLM3-3B",
    "scorecard": "Small models beside algorithms, on problems with no shortcut",
    "length-135m": "Ai2's problems, by length: SmolLM2-135M",
    "length-360m": "Ai2's problems, by length: SmolLM2-360M",
    "variables": "More variables: SmolLM2-135M",
    "formats-135m": "Seven wordings of Ai2's problems: SmolLM2-135M",
    "formats-360m": "Seven wordings of Ai2's problems: SmolLM2-360M",
    "formats-gpt2": "Seven wordings of Ai2's problems: GPT-2",
    "headline": "Python against spreadsheet, on Ai2's problems",
    "sealed-headline-135m": "Python against spreadsheet, with no shortcut: SmolLM2-135M",
    "sealed-headline-360m": "Python against spreadsheet, with no shortcut: SmolLM2-360M",
    "sealed-r-trivial-360m": "Python against spreadsheet, where values never change",
    "anatomy-r-trivial": "Which words cause the gap, where values never change",
    "anatomy-aperiodic": "Which words cause the gap, where values are overwritten",
    "repair": "The harmful words, reworded",
    "remedies": "Do examples or a system prompt help?",
    "beliefs-135m": "What it believes after each line: SmolLM2-135M",
    "beliefs-360m": "What it believes after each line: SmolLM2-360M",
    "generate": "Answers that a small model wrote out itself",
    "filler-easy-50": "Half the lines are easy filler",
    "filler-hard-25": "A quarter of the lines are misleading filler",
    "filler-hard-50": "Half the lines are misleading filler",
    "strict": "Sums that the last lines do not give away",
    "newcomers": "Variables that arrive late",
    "gate-recording": "A gate is recorded",
    "gate-itself": "The gate passes the same model",
    "gate-rounded": "The gate fails a model rounded to 3 bits",
    "lab-swap": "Tiny networks at a swap",
}


def title_of(name: str) -> str:
    if name.startswith("baseline-"):
        return f"The algorithm {name.removeprefix('baseline-')}, out to 64,000 changes"
    if name not in TITLES and name.startswith("lab-"):
        return f"Tiny networks: {name.removeprefix('lab-').replace('-polished', ', trained for longer')}"
    return TITLES.get(name, name)


def rank_of(name: str) -> tuple[int, str]:
    """The few that matter come first."""
    return list(TITLES).index(name) if name in TITLES else len(TITLES), name


@cache
def runs_by_name() -> dict[str, Run]:
    return {run.name: run for run in bundled_runs().runs()}


@cache
def recorded_run(name: str) -> pd.DataFrame:
    return read_frame(bundled_runs(), runs_by_name()[name].run_id)


@cache
def recorded_trials(name: str) -> list[Trial]:
    return list(bundled_runs().trials(runs_by_name()[name].run_id))


def _compares_formats(name: str) -> bool:
    run = runs_by_name()[name]
    if run.study not in (None, SWEEP) or name in GRID_RUNS:
        return False
    table = bundled_runs().table(_FORMAT_COLUMNS, run.run_id)
    return table["format_id"].str[:FINGERPRINT_DIGITS].nunique() > 1 and bool((table["role"] == RESULT).all())


@cache
def recorded_runs() -> dict[str, pd.DataFrame]:
    """Those that compare formats, by name."""
    return {name: recorded_run(name) for name in sorted(runs_by_name(), key=rank_of) if _compares_formats(name)}


@cache
def recorded_comparison(name: str) -> FormatComparison:
    return FormatComparison(recorded_run(name))


@cache
def recorded_finding(name: str) -> Finding:
    return Evidence.of_run(bundled_runs(), runs_by_name()[name]).finding


@cache
def recorded_maps(name: str) -> list[BeliefMap]:
    return belief_maps(recorded_trials(name))
