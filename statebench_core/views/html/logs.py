"""A step-by-step log beside its program, with each slip marked and explained."""

from itertools import starmap

from markupsafe import Markup

from statebench_core.formats.statements import statement_lines
from statebench_core.scoring.logs.checking import EXTRA, RIGHT, SKIPPED, SLIP, UNREAD, Step
from statebench_core.store.trial import Trial
from statebench_core.studies.slips.rates import log_of
from statebench_core.views.html.markup import badge, note, stack, table, tag

_MOST_ROWS, _SLIDE_ROWS = 120, 24
_REMARKS = {UNREAD: "could not be checked", SKIPPED: "skipped", EXTRA: "repeated or invented"}


def _rows(trial: Trial, steps: list[Step], marked: bool, explained: bool = True) -> list[tuple[str, Markup, Markup]]:
    statements = statement_lines(trial.rebuilt_problem().trace, trial.format)
    rows = []
    for step in steps:
        statement = "" if step.line is None else statements[step.line]
        # The statement is in the column before, so only what the model wrote after it is new.
        written = step.text.partition(" -> ")[2] if statement and " -> " in step.text else step.text
        cell = tag("span", written[:300], css="mono")
        if marked and step.verdict == SLIP:
            cell = tag("mark", written[:300], css="wrong mono") + (note(step.sentence) if explained else "")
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
    if len(log.steps) <= _MOST_ROWS:
        return stack(tag("div", summary), log_table(trial) if log.checked else "")
    shown = around_first_slip(trial, 20, _MOST_ROWS - 21)
    return stack(
        tag("div", summary), log_table(trial, shown), note(f"{len(shown)} lines are shown, from near any first slip.")
    )


def logs_side_by_side(trials: dict[str, Trial]) -> Markup:
    """One problem in several wordings, small enough for a slide. Under each is its first slip, explained."""

    def card(name: str, trial: Trial) -> Markup:
        log = log_of(trial)
        heading = tag("div", name, badge(trial.outcome), note(f"slips: {len(log.slips)}"), css="heading")
        rows = _rows(trial, log.steps[:_SLIDE_ROWS], marked=True, explained=False)
        told = log.slips[0].sentence if log.slips else "No line slips."
        return stack(
            heading, tag("div", table(["", "Program", "The model wrote"], rows), css="log"), note(told), css="card"
        )

    return tag("div", *starmap(card, trials.items()), css="logs")
