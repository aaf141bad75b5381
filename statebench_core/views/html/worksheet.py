"""A printable sheet of three pages: exercises, homework and the answer key."""

from random import Random

from statebench_core.formats.loading import load_format
from statebench_core.formats.statements import statement_lines
from statebench_core.hashing import derive_seed
from statebench_core.problems.problem import Problem
from statebench_core.problems.tiers import TIERS
from statebench_core.teaching.games import GAME_NAMES, GAMES, name_the_game
from statebench_core.teaching.homework import Homework, homework
from statebench_core.teaching.lessons import short_problem
from statebench_core.views.html.markup import from_template
from statebench_core.views.html.problem import numbered_lines

_WAS_RIGHT = {True: "Yes", False: "No", None: "It was not asked"}


def worksheet(sheet: int) -> str:
    format = load_format("python")
    tiers = Random(derive_seed(sheet, "worksheet")).sample(TIERS, len(TIERS))
    exercises, key = [], []
    for number, tier in enumerate(tiers, 1):
        problem = short_problem(tier, seed=sheet, index=number)
        names = format.names(problem.variables, has_scratch=False)
        exercises.append((numbered_lines(statement_lines(problem.trace, format)), names))
        reason = name_the_game(problem.trace, format).reason.replace("`", "")
        key.append([number, _final_numbers(problem), f"{GAME_NAMES[tier]} ({tier})", reason])
    fields = _homework_fields(homework(sheet))
    return str(from_template("worksheet.html", sheet=sheet, games=GAMES, exercises=exercises, key=key, **fields))


def _final_numbers(problem: Problem) -> str:
    return ", ".join(map("{} = {}".format, load_format("python").names(problem.variables), problem.answer))


def _homework_fields(work: Homework) -> dict[str, object]:
    falls = work.first_lengths_under_half()
    return {
        "homework": work,
        "length_rows": [(each.length, "", "") for each in work.rounds],
        "length_key": [
            (each.length, _final_numbers(each.prompt.problem), _WAS_RIGHT[each.model_results().get(work.model)])
            for each in work.rounds
        ],
        "tier_rows": [(GAME_NAMES[tier], tier, "") for tier in TIERS],
        "tier_key": [(GAME_NAMES[tier], tier, falls[tier] or "never") for tier in TIERS],
    }
