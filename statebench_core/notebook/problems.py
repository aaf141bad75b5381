"""Making and looking at problems."""

from pathlib import Path
from typing import Any

from statebench_core.errors import check_range, unknown
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.typed.program import render_elsewhere
from statebench_core.notebook.displays import Html
from statebench_core.problems.family import Family
from statebench_core.problems.problem import Problem, make_problem
from statebench_core.problems.spec import Spec
from statebench_core.settings import with_keywords


@with_keywords(Family)
def problem(
    tier: str = Spec.tier,
    *,
    variables: int = Spec.variables,
    length: int = Spec.length,
    values: int = Spec.values,
    seed: int = Spec.seed,
    index: int = 0,
    **family: Any,
) -> Problem:
    """Problem number `index` of a seed. `length` counts the assignments after the initial ones."""
    return make_problem(Spec(tier, variables, length, values, seed, index, Family(**family).as_asked_for()))


def render(problem: Problem | Prompt, format: str | Path = BUILTIN_FORMATS[0]) -> Prompt:
    """Put a problem into a built-in format, or the one in a TOML file."""
    return render_elsewhere(problem.problem if isinstance(problem, Prompt) else problem, load_format(format))


def step_through(prompt: Prompt | Problem, done: int | None = None, follow: str | None = None) -> Html:
    """The state and the braid after `done` statements (default: all), with the variable `follow` traced back."""
    from statebench_core.views.html.stepper import stepper

    prompt = prompt if isinstance(prompt, Prompt) else render(prompt)
    trace = prompt.problem.trace
    done = len(trace) if done is None else done
    check_range("The number of statements done", done, 0, len(trace))
    if follow is not None and follow not in prompt.names:
        raise unknown("variable", follow, prompt.names)
    return Html(stepper(trace, prompt.format, done, None if follow is None else prompt.names.index(follow)))
