"""A check-up as one sheet: its verdict, an answer to each question, and one failure that a reader can check."""

from markupsafe import Markup

from statebench_core.formats.statements import statement_lines
from statebench_core.problems.lineage import lineage
from statebench_core.store.condition import plain_names
from statebench_core.store.trial import Trial
from statebench_core.studies.checkup.finding import HEADINGS, LIMITS, Answer, CheckupFinding
from statebench_core.views.html.markup import from_template, note, stack, tag

# A program of up to this many lines is shown whole.
_SHORT_PROGRAM = 12


def verdict_view(finding: CheckupFinding) -> Markup:
    return stack(tag("div", finding.verdict, css="verdict"), note(finding.remarks) if finding.remarks else "")


def answer_row(answer: Answer, is_first_of_question: bool) -> Markup:
    heading = tag("b", HEADINGS[answer.question] if is_first_of_question else "")
    return tag("div", heading, tag("p", answer.answer), css="answer ruled" if is_first_of_question else "answer")


def answer_rows(finding: CheckupFinding) -> list[Markup]:
    questions = [answer.question for answer in finding.answers]
    return [
        answer_row(answer, questions.index(answer.question) == place) for place, answer in enumerate(finding.answers)
    ]


def failure_view(trial: Trial | None) -> Markup:
    """Of a long program, it shows the lines that the wrong value depends on. The others cannot change it."""
    if not (trial and trial.score.reading):
        return Markup()
    trace, truth = trial.rebuilt_problem().trace, trial.key.spelled(trial.answer)
    register = next((place for place, given in enumerate(trial.score.reading) if given != truth[place]), 0)
    name, needed, statements = trial.key.names[register], lineage(trace, register), statement_lines(trace, trial.format)
    shown = range(len(trace)) if len(trace) <= _SHORT_PROGRAM else needed
    rows = (
        tag("div", tag("span", f"{line + 1:,}", css="number"), statements[line], css="lit" if line in needed else "")
        for line in shown
    )
    given = trial.score.reading[register] or "nothing of it"
    said = f"The marked lines leave {name} at {truth[register]}. The model said {given}."
    if len(shown) < len(trace):
        said += f" The other {len(trace) - len(shown):,} lines do not affect it."
    heading = tag("b", f"One real failure, of {plain_names([trial.condition.setup])[0]}")
    return stack(heading, tag("div", *rows, css="lines wrap", tint="#D55E00"), tag("p", said), css="failure")


def closing(finding: CheckupFinding) -> Markup:
    return stack(
        failure_view(finding.failure),
        note(f"{finding.spending} {finding.evidence.age} {LIMITS}"),
        note("To repeat it: ", tag("code", finding.command)),
    )


def checkup_view(finding: CheckupFinding) -> Markup:
    caveat = tag("div", finding.caveat, css="caveat") if finding.caveat else ""
    return stack(verdict_view(finding), *answer_rows(finding), caveat, closing(finding), css="checkup")


def checkup_page(finding: CheckupFinding) -> Markup:
    names, date = " and ".join(finding.names), finding.evidence.run.created_at[:10]
    return from_template("checkup.html", names=names, date=date, body=checkup_view(finding))
