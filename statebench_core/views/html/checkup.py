"""A check-up as one sheet."""

from collections.abc import Sequence

from markupsafe import Markup

from statebench_core.formats.statements import statement_lines
from statebench_core.store.condition import short_name
from statebench_core.store.trial import Trial
from statebench_core.studies.checkup.answers import HEADINGS, Mark
from statebench_core.studies.checkup.sheet import LIMITS, Line
from statebench_core.studies.finding import Finding
from statebench_core.studies.slips.rates import log_of
from statebench_core.views.html.logs import around_first_slip, log_table
from statebench_core.views.html.markup import from_template, note, stack, tag
from statebench_core.views.html.problem import numbered_lines

_BAR = Markup('<div class="range"><i style="left:{:.1%};right:{:.1%}"></i><b style="left:{:.1%}"></b></div>')


def ranges(marks: Sequence[Mark | str]) -> Markup:
    """Drawn with no chart library, so that it is small, prints sharply and can be on Home."""
    cells = []
    for mark in marks:
        if isinstance(mark, str):
            cells.append(tag("strong", mark))
            continue
        low, high, value = (min(1.0, max(0.0, place)) for place in (mark.low, mark.high, mark.value))
        cells += [tag("span", mark.label), _BAR.format(low, 1 - high, value), tag("span", mark.text)]
    return tag("div", *cells, css="ranges")


def answer_row(line: Line) -> Markup:
    words = tag("div", tag("b", HEADINGS[line.question]), tag("p", line.sentence))
    return tag("div", words, ranges(line.marks), css="answer")


def failure_view(trial: Trial | None) -> Markup:
    if not trial:
        return Markup()
    who = " · ".join(filter(None, (short_name(trial.model), trial.condition.setup.variant)))
    heading = tag("b", f"One real failure, of {who}")
    if trial.protocol.stepwise and log_of(trial).slips:
        return stack(heading, log_table(trial, around_first_slip(trial, 4, 0)), css="failure")
    trace, truth = trial.rebuilt_problem().trace, trial.key.spelled(trial.answer)
    register, given = next(
        (each for each in enumerate(trial.score.reading or ()) if each[1] != truth[each[0]]), (0, None)
    )
    line = int((trace.targets == register).nonzero()[0][-1])
    start = max(0, line - 3)
    lines = statement_lines(trace, trial.format, start, line + 1)
    said = (
        f"Line {line + 1:,} of {len(trace):,} is the last to change {trial.key.names[register]}, and leaves it at "
        f"{truth[register]}. The model said {given or 'nothing of it'}."
    )
    return stack(
        heading,
        numbered_lines(lines, [""] * (line - start) + ["lit"], start, "wrap", "#D55E00"),
        note(said),
        css="failure",
    )


def closing(finding: Finding) -> Markup:
    sheet = finding.detail
    return stack(
        failure_view(sheet.failure),
        note(f"{sheet.spending} {LIMITS}"),
        note("To repeat it: ", tag("code", finding.evidence.facts["command"])),
    )


def checkup_view(finding: Finding) -> Markup:
    caveat = tag("div", finding.caveat, css="caveat") if finding.caveat else ""
    return stack(*map(answer_row, finding.detail.lines), caveat, closing(finding), css="checkup")


def checkup_page(finding: Finding) -> Markup:
    names, date = " and ".join(finding.detail.names), finding.evidence.run.created_at[:10]
    return from_template("checkup.html", names=names, date=date, body=checkup_view(finding))
