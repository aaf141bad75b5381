"""A printable exercise sheet, with its answer key on a page of its own."""

from dataclasses import replace
from random import Random

from statebench_core.formats.loading import load_format
from statebench_core.formats.statements import statement_lines
from statebench_core.hashing import derive_seed
from statebench_core.problems.problem import make_problem
from statebench_core.problems.tiers import TIER_RULES, TIERS
from statebench_core.teaching.lessons import teaching_spec, tier_reason
from statebench_core.views.html.markup import document, note, stack, table, tag
from statebench_core.views.html.problem import numbered_lines


def worksheet(seed: int) -> str:
    format = load_format("python")
    tiers = Random(derive_seed(seed, "worksheet")).sample(TIERS, len(TIERS))
    exercises, key = [], []
    for number, tier in enumerate(tiers, 1):
        problem = make_problem(replace(teaching_spec(seed, length=7, first_index=1000 * number), tier=tier))
        names, lines = format.names(problem.variables), statement_lines(problem.trace, format)
        blanks = "   ".join(f"{name} = ___" for name in names)
        exercises.append(
            stack(
                tag("b", f"Program {number}"),
                numbered_lines(lines, [""] * len(lines)),
                tag("div", blanks),
                "Tier: ______________",
                css="card",
            )
        )
        tier, reason = tier_reason(problem.trace, format)
        key.append([number, ", ".join(map("{} = {}".format, names, problem.answer)), tier, reason.replace("`", "")])
    return document(
        "Keeping track of state",
        note(f"Name: ____________________   Sheet {seed}"),
        tag(
            "p",
            "Run each program from top to bottom. Write down the final values, and name its tier. % 10 keeps the last"
            " digit.",
        ),
        note(*(tag("span", tag("b", tier), f": {rule} ") for tier, rule in TIER_RULES.items())),
        tag("div", *exercises, css="columns pairs"),
        tag("h2", f"Answer key for sheet {seed}", css="new-page"),
        table(["Program", "Final values", "Tier", "Why"], key),
    )
