"""A printable exercise sheet, with its answer key on a page of its own."""

from dataclasses import replace
from random import Random

from statebench_core.formats.loading import load_format
from statebench_core.formats.statements import statement_lines
from statebench_core.hashing import derive_seed
from statebench_core.problems.problem import make_problem
from statebench_core.problems.tiers import TIER_RULES, TIERS
from statebench_core.teaching.lessons import teaching_spec, tier_reason
from statebench_core.views.html.markup import from_template
from statebench_core.views.html.problem import numbered_lines


def worksheet(seed: int) -> str:
    format = load_format("python")
    tiers = Random(derive_seed(seed, "worksheet")).sample(TIERS, len(TIERS))
    exercises, key = [], []
    for number, tier in enumerate(tiers, 1):
        problem = make_problem(replace(teaching_spec(seed, length=7, first_index=1000 * number), tier=tier))
        names = format.names(problem.variables)
        exercises.append((numbered_lines(statement_lines(problem.trace, format)), names))
        tier, reason = tier_reason(problem.trace, format)
        key.append([number, ", ".join(map("{} = {}".format, names, problem.answer)), tier, reason.replace("`", "")])
    return str(from_template("worksheet.html", seed=seed, rules=TIER_RULES, exercises=exercises, key=key))
