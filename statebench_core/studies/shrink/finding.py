"""What shrinking found: the smallest failure, and whether it is a pattern."""

from dataclasses import dataclass

import pandas as pd

from statebench_core.formats.prompt import Prompt
from statebench_core.store.condition import plain_names
from statebench_core.store.trial import Trial
from statebench_core.studies.finding import Evidence, Finding
from statebench_core.studies.shrink.search import MOST_PROGRAMS, OTHER_STATEMENTS, OTHER_VALUES, Shrinking


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ShrinkFinding(Finding):
    smallest: Trial | None
    """None if the model did not get the given program wrong."""
    out: str | None

    @property
    def prompt(self) -> Prompt | None:
        return self.smallest.prompt() if self.smallest else None


def statements(count: int) -> str:
    return "1 statement" if count == 1 else f"{count:,} statements"


def _why_nothing_was_shrunk(name: str, trial: Trial) -> str:
    if trial.outcome == "wrong":
        return f"{name} got this program wrong, and has yet to be asked a second time."
    if trial.outcome != "correct":
        return (
            f"The outcome for {name} was “{trial.outcome}”, and not a wrong answer, so there is nothing to shrink. "
            f"{trial.score.detail}"
        )
    if trial.repeat:
        return f"{name} got this program wrong once and then right, so the failure is too unsteady to shrink."
    return f"{name} got this program right, so there is nothing to shrink."


def _kind_of_failure(shrinking: Shrinking) -> str:
    if shrinking.is_down_to_length:
        unrelated = [step for step in shrinking.steps if step.purpose == OTHER_STATEMENTS]
        count = sum(step.statements == unrelated[-1].statements for step in unrelated)
        return f"Length alone makes it fail: it also got {count} programs of plain overwrites wrong at that length."
    tries = [step for step in shrinking.steps if step.purpose == OTHER_VALUES and step.trial.score.reading]
    if not (shrinking.is_finished and tries):
        return ""
    wrong = sum(step.has_failed for step in tries)
    kind = "a pattern" if 2 * wrong >= len(tries) else "not a steady pattern" if wrong else "a one-off"
    return f"It is {kind}: with other values in the same statements, {wrong} of {len(tries)} answers were wrong."


def shrink_finding(shrinking: Shrinking, evidence: Evidence, out: str | None) -> ShrinkFinding:
    given, smallest = shrinking.steps[0], shrinking.smallest
    [name] = plain_names([given.trial.condition.setup])
    if not smallest:
        answer = _why_nothing_was_shrunk(name, given.trial)
    elif smallest is given:
        answer = f"{name} gets these {statements(given.statements)} wrong, and no smaller program that was tried."
    else:
        answer = f"{name} still fails on {statements(smallest.statements)}, down from {given.statements:,}."
    rows = [(step.statements, step.trial.outcome, step.purpose, step.trial.trial_id) for step in shrinking.steps]
    details = f"The search ended at its limit of {MOST_PROGRAMS} programs." if shrinking.has_given_up else ""
    return ShrinkFinding(
        evidence,
        pd.DataFrame(rows, columns=["statements", "outcome", "purpose", "trial_id"]),
        f"{answer} {_kind_of_failure(shrinking)}".strip(),
        details=details,
        missing="" if shrinking.is_finished else "A smaller program may fail too. Run it again to go on.",
        listing=smallest.trial.prompt().prefix if smallest else "",
        smallest=smallest.trial if smallest else None,
        out=out,
    )
