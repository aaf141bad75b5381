"""A step-by-step log beside its program, with each slip marked and explained."""

from markupsafe import Markup

from statebench_core.formats.statements import statement_lines
from statebench_core.scoring.logs.checking import EXTRA, RIGHT, SKIPPED, SLIP, UNREAD, Step
from statebench_core.store.trial import Trial
from statebench_core.studies.slips.rates import has_right_log, log_of
from statebench_core.views.html.markup import note, stack, table, tag

_MOST_ROWS = 120
_REMARKS = {UNREAD: "could not be checked", SKIPPED: "skipped", EXTRA: "repeated or invented"}


def _rows(trial: Trial, steps: list[Step], marked: bool) -> list[tuple[str, Markup, Markup]]:
    statements = statement_lines(trial.rebuilt_problem().trace, trial.format)
    rows = []
    for step in steps:
        statement = "" if step.line is None else statements[step.line]
        # The statement is in the column before, so only what the model wrote after it is new.
        written = step.text.partition(" -> ")[2] if statement and " -> " in step.text else step.text
        cell = tag("span", written[:300], css="mono")
        if marked and step.verdict == SLIP:
            cell = tag("mark", written[:300], css="wrong mono") + note(step.sentence)
        elif marked and step.verdict != RIGHT:
            cell += tag("span", f" {_REMARKS[step.verdict]}", css="muted")
        rows.append(("" if step.line is None else f"{step.line + 1:,}", tag("span", statement, css="mono"), cell))
    return rows


def log_table(trial: Trial, steps: list[Step] | None = None, marked: bool = True) -> Markup:
    rows = _rows(trial, log_of(trial).steps if steps is None else steps, marked)
    return tag("div", table(["Line", "Program", "The model's log"], rows), css="log")


def around_first_slip(trial: Trial, before: int, after: int) -> list[Step]:
    steps = log_of(trial).steps
    first = next((place for place, step in enumerate(steps) if step.verdict == SLIP), 0)
    return steps[max(0, first - before) :][: before + after + 1]


def log_view(trial: Trial) -> Markup:
    """Empty unless a log was asked for, and answered."""
    if not (trial.protocol.stepwise and trial.call):
        return Markup()
    log = log_of(trial)
    summary = f"{len(log.checked):,} of {log.statements:,} statements could be checked. Slips: {len(log.slips):,}."
    summary += f" Times it lost its place: {log.lost_places:,}." if log.lost_places else ""
    if has_right_log(trial) and trial.outcome == "wrong":
        summary += " The log is right, but the answer after it is not: see the table under it."
    if len(log.steps) <= _MOST_ROWS:
        return stack(tag("div", summary), log_table(trial) if log.checked else "")
    shown = around_first_slip(trial, 20, _MOST_ROWS - 21)
    return stack(
        tag("div", summary), log_table(trial, shown), note(f"{len(shown)} lines are shown, from near any first slip.")
    )
