"""The recorded logs that Home, the demo and an exercise are built on."""

from functools import cache

import pandas as pd

from statebench_core.analysis.paired.comparison import Comparison
from statebench_core.analysis.paired.pairs import Pair
from statebench_core.store.trial import Trial
from statebench_core.studies.slips.rates import log_of
from statebench_core.studies.slips.report import SlipReport
from statebench_core.teaching.recorded import recorded_run, recorded_trials

LOGS_RUN, NO_LOG_RUN, CHECKUP_RUN = "slips-3b", "no-log-3b", "checkup-3b-own-way"
# This pair, on this tier, was chosen from a pilot before the recording.
TIER, WORDINGS = "general", ("python", "spreadsheet")


@cache
def logs_in(*formats: str) -> SlipReport:
    """With no formats, in all that were recorded."""
    frame = recorded_run(LOGS_RUN)
    chosen = (frame["tier"] == TIER) & (frame["format"].isin(formats) if formats else True)
    return SlipReport(frame[chosen], recorded_trials(LOGS_RUN))


def planned_pair() -> Pair:
    return logs_in(*WORDINGS).pairs[0]


def _is_clean(trial: Trial) -> bool:
    log = log_of(trial)
    return len(log.checked) == len(log.steps) == log.statements


@cache
def side_by_side() -> list[dict[str, Trial]]:
    """Each problem in both wordings, in the order in which they were made. Logs that kept their place come first."""
    first, second = ({trial.problem_id: trial for trial in logs_in(*WORDINGS).curves[name].trials} for name in WORDINGS)
    both = [dict(zip(WORDINGS, (first[key], second[key]), strict=True)) for key in first if key in second]
    return sorted(both, key=lambda two: (not all(map(_is_clean, two.values())), two[WORDINGS[0]].index))


@cache
def exercises() -> list[Trial]:
    """Logs that slip, and follow the whole program."""
    trials = sorted(logs_in(*WORDINGS).curves[WORDINGS[0]].trials, key=lambda trial: trial.index)
    return [trial for trial in trials if log_of(trial).slips and len(log_of(trial).checked) == log_of(trial).statements]


@cache
def with_and_without_a_log() -> Comparison:
    logged = logs_in(*WORDINGS).curves[WORDINGS[0]].frame.assign(format="a short log, after an example")
    return Comparison(pd.concat([logged, recorded_run(NO_LOG_RUN).assign(format="its own way")]), "format", "way")
