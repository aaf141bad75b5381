"""The recorded runs that Home and the demo are built on. No model is needed to read them."""

from functools import cache
from itertools import chain

import pandas as pd

from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.results import read_frame
from statebench_core.formats.format import FINGERPRINT_DIGITS
from statebench_core.formats.prompt import RESULT
from statebench_core.models.base import is_algorithm
from statebench_core.models.baselines import LADDER
from statebench_core.store.columns import TABLE_COLUMNS
from statebench_core.store.recorded import bundled_runs
from statebench_core.store.run import Run
from statebench_core.store.trial import Trial
from statebench_core.studies.beliefs.maps import BeliefMap, belief_maps
from statebench_core.studies.finding import Evidence, Finding

HEADLINE_RUN, HEADLINE_FORMATS = "headline", ("python", "spreadsheet")
DEMO_RUN = "sealed-r-trivial-360m"
BELIEF_RUNS = ("beliefs-360m", "beliefs-135m")
SEALED_RUNS = ("sealed-headline-135m", "sealed-headline-360m")
LENGTH_RUN, SCORECARD_RUN, SWAP_RUN = "length-135m", "scorecard", "lab-swap"
_FORMAT_COLUMNS = [column for column in TABLE_COLUMNS if column.name in ("trial_id", "format_id", "role")]


@cache
def _runs() -> dict[str, Run]:
    return {run.name: run for run in bundled_runs().runs()}


@cache
def recorded_run(name: str) -> pd.DataFrame:
    return read_frame(bundled_runs(), _runs()[name].run_id)


@cache
def recorded_trials(name: str) -> list[Trial]:
    return list(bundled_runs().trials(_runs()[name].run_id))


def _compares_formats(name: str) -> bool:
    table = bundled_runs().table(_FORMAT_COLUMNS, _runs()[name].run_id)
    return table["format_id"].str[:FINGERPRINT_DIGITS].nunique() > 1 and bool((table["role"] == RESULT).all())


@cache
def recorded_runs() -> dict[str, pd.DataFrame]:
    """Those that compare formats, by name, the demo's and the headline first."""
    names = sorted(_runs(), key=lambda name: (name != DEMO_RUN, name != HEADLINE_RUN, name))
    return {
        name: recorded_run(name) for name in names if _runs()[name].study in (None, "run") and _compares_formats(name)
    }


@cache
def recorded_comparison(name: str) -> FormatComparison:
    return FormatComparison(recorded_run(name))


@cache
def recorded_maps(name: str) -> list[BeliefMap]:
    return belief_maps(recorded_trials(name))


def map_of(trial: Trial) -> BeliefMap | None:
    """The recorded map of this very model on this very prompt."""
    wanted = trial.model, trial.condition.family, trial.problem_id, trial.tier, trial.format, trial.protocol
    for each in chain(*map(recorded_maps, BELIEF_RUNS)):
        setup = each.condition.setup
        if (setup.model, each.condition.family, each.problem_id, each.tier, each.format, setup.protocol) == wanted:
            return each
    return None


def models_and_ladder() -> pd.DataFrame:
    """The scorecard without its guessers, which take more explaining than Home has room for."""
    trials = recorded_run(SCORECARD_RUN)
    is_rung = trials["model"].str.removeprefix("baseline/").isin(LADDER)
    return trials[is_rung | ~trials["model"].map(is_algorithm).astype(bool)]


@cache
def recorded_finding(name: str) -> Finding:
    return Evidence.of_run(bundled_runs(), _runs()[name]).finding
