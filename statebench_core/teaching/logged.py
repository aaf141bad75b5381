"""The recorded logs that an exercise of the lesson is built on."""

from functools import cache

from statebench_core.store.trial import Trial
from statebench_core.studies.slips.rates import log_of
from statebench_core.teaching.feedback import Feedback
from statebench_core.teaching.recorded import recorded_trials

LOGS_RUN = "slips-3b"


@cache
def exercises() -> list[Trial]:
    trials = (trial for trial in recorded_trials(LOGS_RUN) if (trial.tier, trial.format.name) == ("general", "python"))
    return [trial for trial in sorted(trials, key=lambda trial: trial.index) if _suits_the_exercise(trial)]


def _suits_the_exercise(trial: Trial) -> bool:
    """It slips, and follows the whole program line by line.

    An invented line in the middle changes what the later ones should say, so a student could not check them.
    """
    log = log_of(trial)
    return bool(log.slips) and len(log.checked) == log.statements and log.steps[: log.statements] == log.checked


def slip_feedback(trial: Trial, guess: int) -> Feedback:
    """`guess` counts the lines from 1."""
    log = log_of(trial)
    first = log.slips[0]
    line = log.checked.index(first) + 1
    if guess < line:
        return Feedback(False, "No, that line is right. Look further down.")
    if guess > line:
        return Feedback(False, "No, it goes wrong before that.")
    return Feedback(True, f"Yes. {first.sentence} Later lines are marked only where they make a new mistake.")


def log_remark(trial: Trial) -> str:
    log = log_of(trial)
    invented = len(log.steps) - log.statements
    if not invented:
        return "This is the model's whole log."
    lines = "one more line" if invented == 1 else f"{invented} more lines"
    return f"After the program's end the model invented {lines}, not shown here."
