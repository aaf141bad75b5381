"""One prompt's answers side by side, and the history of pokes."""

from collections.abc import Sequence

from markupsafe import Markup

from statebench_core.formats.statements import statement_lines
from statebench_core.poking.board import Answer, Board
from statebench_core.store.condition import plain_names
from statebench_core.store.trial import Trial
from statebench_core.studies.inquiry import changes
from statebench_core.teaching.grid import Point
from statebench_core.views.html.markup import badge, table, tag
from statebench_core.views.html.problem import value_cell
from statebench_core.views.plain_words import TIER_NAMES

_MOST_COLUMNS, _LONGEST_LISTED = 8, 100


def answers_table(board: Board) -> Markup:
    """Of many variables it shows a few, beginning with those that somebody got wrong."""
    prompt = board.prompt
    truth = list(map(prompt.format.spell, prompt.problem.answer))
    readings = [answer.trial.score.reading for answer in board.answers]
    is_missed = [any(reading and reading[place] != true for reading in readings) for place, true in enumerate(truth)]
    shown = sorted(sorted(range(len(truth)), key=lambda place: not is_missed[place])[:_MOST_COLUMNS])

    def row(answer: Answer) -> list[object]:
        reading, whose = answer.trial.score.reading, "" if answer.is_recorded else tag("span", " yours", css="muted")
        values = (value_cell(reading[place], truth[place]) if reading else "" for place in shown)
        return [tag("span", answer.who, whose), *values, badge(answer.trial.outcome)]

    right = [tag("b", "The right answer"), *(tag("b", truth[place], css="mono") for place in shown), ""]
    more = f"and {len(truth) - len(shown):,} more" if len(truth) > len(shown) else ""
    header = ["", *(prompt.names[place] for place in shown), more]
    return tag("div", table(header, [right, *map(row, board.answers)], right=0), css="answers")


def describe_point(point: Point) -> str:
    return f"{TIER_NAMES[point.tier].lower()}, {point.format}, {point.variables} variables, {changes(point.length)}"


def _program(trial: Trial) -> str:
    if trial.length > _LONGEST_LISTED:
        return f"{trial.length + len(trial.answer):,} statements"
    return "  ".join(statement_lines(trial.rebuilt_problem().trace, trial.format))


def history_rows(pokes: Sequence[Trial]) -> list[dict[str, str]]:
    setups = list(dict.fromkeys(trial.condition.setup for trial in pokes))
    names = dict(zip(setups, plain_names(setups), strict=True))
    return [
        {
            "verdict": trial.outcome,
            "model": names[trial.condition.setup],
            "format": trial.format.name,
            "program": _program(trial),
            "asked (UTC)": trial.call.answered_at[:16].replace("T", " ") if trial.call else "",
        }
        for trial in pokes
    ]
