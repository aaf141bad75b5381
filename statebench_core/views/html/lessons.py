"""The Learn page's panels that are not charts."""

from dataclasses import replace

from markupsafe import Markup

from statebench_core.formats.format import Format
from statebench_core.formats.statements import statement_lines
from statebench_core.problems.algebra import Monoid
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIER_RULES, TIERS
from statebench_core.views.colors import TIER_COLORS
from statebench_core.views.html.markup import badge, note, stack, tag
from statebench_core.views.html.problem import numbered_lines


def four_tiers(spec: Spec, format: Format) -> Markup:
    """One source in every tier. A line is marked where it differs from the tier to its left."""
    cards: list[Markup] = []
    previous: list[str] = []
    for tier in TIERS:
        problem = make_problem(replace(spec, tier=tier))
        lines = statement_lines(problem.trace, format)
        changed = ["" if line == before else "lit" for line, before in zip(lines, previous or lines, strict=True)]
        ending = ", ".join(map("{} = {}".format, format.names(spec.variables), map(format.spell, problem.answer)))
        program = numbered_lines(lines, changed, css="wrap", tint=TIER_COLORS[tier])
        result = note("Ends with ", tag("b", ending))
        cards.append(stack(tag("div", badge(tier)), note(TIER_RULES[tier]), program, result, css="card"))
        previous = lines
    return tag("div", *cards, css="columns aligned")


def monoid_verdicts(monoid: Monoid) -> Markup:
    questions = {
        "r-trivial": ("Is every change final?", monoid.r_trivial),
        "aperiodic": ("Does repeating a program always settle down?", monoid.aperiodic),
        "solvable": ("Can its cycles be built from simple counters?", monoid.solvable),
    }
    cards = []
    for name, (question, verdict) in questions.items():
        answer = ["Yes, so it is", badge(name)] if verdict.holds else [f"No, so it is not {name}"]
        heading = tag("div", *answer, css="heading")
        cards.append(stack(tag("b", question), heading, tag("div", verdict.witness), css="card"))
    return tag("div", *cards, css="columns")
