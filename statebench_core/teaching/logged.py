"""The recorded logs that an exercise of the lesson is built on."""

from functools import cache

from statebench_core.store.trial import Trial
from statebench_core.studies.slips.rates import log_of
from statebench_core.teaching.recorded import recorded_trials

LOGS_RUN = "slips-3b"


@cache
def exercises() -> list[Trial]:
    """Logs that slip, and follow the whole program."""
    trials = (trial for trial in recorded_trials(LOGS_RUN) if (trial.tier, trial.format.name) == ("general", "python"))
    return [
        trial
        for trial in sorted(trials, key=lambda trial: trial.index)
        if log_of(trial).slips and len(log_of(trial).checked) == log_of(trial).statements
    ]
