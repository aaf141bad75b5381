"""How problems, prompts, plans and trials show themselves. Attached here, so that they need not import views."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from statebench_core.formats.loading import load_format
from statebench_core.formats.prompt import Prompt, render
from statebench_core.problems.problem import Problem
from statebench_core.running.plan import Plan
from statebench_core.store.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

    from statebench_core.studies.finding import Finding
    from statebench_core.views.charts.style import Chart


def styled(*markup: object) -> str:
    from statebench_core.views.html.markup import scoped, stylesheet

    # The class keeps Jupyter from typesetting dollar signs in a reply as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{stylesheet()}{scoped(*markup)}</div>'


@dataclass(frozen=True, repr=False)
class Html:
    markup: object

    def _repr_html_(self) -> str:
        return styled(self.markup)


@dataclass(frozen=True, repr=False)
class Analysed:
    """What an analysis of any results returns. It reads like a study's finding."""

    table: "pd.DataFrame"
    sentence: str
    chart: Callable[[], "Chart"]
    shown: "pd.DataFrame | None" = None

    def __repr__(self) -> str:
        return self.sentence

    def _repr_html_(self) -> str:
        from statebench_core.views.figure import result_view

        return styled(result_view(self.sentence, self.chart, self.shown))


def show_findings() -> None:
    """Apart from `attach`, since a finding brings pandas with it."""
    from statebench_core.studies.finding import Finding

    Finding._repr_html_ = _finding_html  # type: ignore[attr-defined]
    Finding.chart = _finding_chart  # type: ignore[attr-defined]


def _finding_html(finding: "Finding") -> str:
    from statebench_core.views.findings import page_of

    return styled(page_of(finding))


def _finding_chart(finding: "Finding") -> "Chart":
    """An Altair chart, with its sources under it."""
    from statebench_core.views.findings import chart_of

    return chart_of(finding)


def _prompt_html(prompt: Prompt) -> str:
    from statebench_core.views.html.problem import prompt_card

    return styled(prompt_card(prompt))


def _problem_html(problem: Problem) -> str:
    return _prompt_html(render(problem, load_format("integer-code")))


def _plan_html(plan: Plan) -> str:
    from statebench_core.views.html.trial import plan_facts

    return styled(plan_facts(plan))


def _trial_html(trial: Trial) -> str:
    from statebench_core.views.html.trial import trial_view

    return styled(trial_view(trial))


def attach() -> None:
    for kind, method in (
        (Problem, _problem_html),
        (Prompt, _prompt_html),
        (Plan, _plan_html),
        (Trial, _trial_html),
    ):
        kind._repr_html_ = method  # type: ignore[union-attr]
