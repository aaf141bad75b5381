"""Making belief maps, and showing them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import orjson
import streamlit as st

from statebench_core.analysis.why.atlas import Atlas
from statebench_core.analysis.why.beliefs import holds_beliefs
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.prompt import Prompt, render
from statebench_core.formats.typed.program import render_elsewhere
from statebench_core.problems.problem import make_problem
from statebench_core.running.lookup import PROVIDERS
from statebench_core.running.runner import Job
from statebench_core.store.trial import Trial
from statebench_core.studies.beliefs import BeliefStudy
from statebench_core.ui.controls.model import access_controls
from statebench_core.ui.curves.sidebar import runs_by_id
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import percent_columns, plain, show_chart, show_table
from statebench_core.ui.shell.jobs import Order, run_panel
from statebench_core.ui.shell.own_formats import format_by_id, format_labels
from statebench_core.ui.shell.progress import show_standing
from statebench_core.ui.shell.workspace import workspace
from statebench_core.views.charts.beliefs import belief_chart

_HELP = "After every statement, asks for every variable. A model with no probabilities takes a call for each line."
_MOST_PROBLEMS = 200


def show_atlas(atlas: Atlas, name: str) -> None:
    for sentence in atlas.sentence.splitlines():
        st.markdown(plain(sentence))
    numbers = atlas.table if atlas.shows_maps else atlas.survival
    description = f"What {atlas.setup} believes after each line"
    show_chart(belief_chart(atlas), name, description, numbers, finding=atlas.sentence)
    if atlas.shows_maps:
        st.caption("A cell holds the model's top value, with × if it is wrong. A frame marks what that line writes.")
    else:
        with st.expander("The belief before and after each kind of line"):
            shares = percent_columns("before", "after", "survives", "low", "high")
            show_table(numbers, f"{name}-survival", column_config=shares)


def map_panel(place: str, order: Order, prompts: Sequence[Prompt], problems: int = 1, at_once: bool = False) -> None:
    """With more `problems`, those that follow the given one are mapped too."""

    def study() -> BeliefStudy:
        spec = prompts[0].problem.spec
        later = [make_problem(replace(spec, index=spec.index + step)) for step in range(1, problems) if spec]
        return BeliefStudy([*prompts, *(render(problem, prompt.format) for problem in later for prompt in prompts)])

    def draw(jobs: list[Job]) -> None:
        [job] = jobs
        show_standing(job, with_progress=job.active or job.done < job.total or bool(job.budget.spent))
        if job.trials and not job.active:
            show_atlas(Atlas(job.trials), place)

    # The modes with options say nothing of how to make a map.
    orders = [order if order.settings.mode == GENERATE.name else order.in_mode(None)]
    inputs = [(prompt.problem.problem_id, prompt.problem.tier, prompt.format, prompt.prefix) for prompt in prompts]
    options: dict[str, Any] = {"inputs": (inputs, problems), "can_check": False, "at_once": at_once, "help": _HELP}
    run_panel(place, "Map its beliefs", orders, study, draw, **options)


def problem_map_panel(place: str, order: Order, prompt: Prompt) -> None:
    """With a choice of other formats to put beside it."""
    wide, narrow = st.columns([3, 1])
    with wide:
        others = bound.multiselect("Beside it, the same in", format_labels(), key="map_formats", max_selections=3)
    problems, spec = 1, prompt.problem.spec
    if spec and not spec.source_id:
        help = "With more than one, it sums up how much belief survives each kind of line."
        with narrow:
            problems = bound.number("Problems", 1, _MOST_PROBLEMS, 1, key="map_problems", help=help)
    beside = [render_elsewhere(prompt.problem, format_by_id(key)) for key in others]
    prompts = [prompt, *(each for each in beside if each.format != prompt.format)]
    # A lab network maps one problem in an instant and for nothing, so a link to it can open on the map.
    map_panel(place, order, prompts, problems, at_once=order.model.startswith("lab/") and problems == 1)


def trial_map_panel(place: str, trials: Sequence[Trial]) -> None:
    """Asks the model of these trials, as they did.

    The address and key are this tab's, never a trial's, which may have come from somebody else's file.
    """
    setup = trials[0].condition.setup
    # A function exists only in the program that ran it.
    if setup.model.partition("/")[0] not in PROVIDERS:
        return
    order, settings = access_controls(setup.model, setup.mode), orjson.loads(setup.settings)
    recorded: dict[str, Any] = {
        name: settings[name] for name in ("effort", "max_output_tokens", "chat") if name in settings
    }
    protocol = replace(setup.protocol, turns=1)
    order = Order(order.model, replace(order.settings, **recorded, **vars(protocol), revision=setup.revision))
    map_panel(place, order, [trial.prompt() for trial in trials])


def stored_atlas(run_id: str | None) -> Atlas | None:
    """The maps of a run, which may have been recorded or imported. No model is needed to look at them."""
    results = workspace().results
    run = runs_by_id(results).get(run_id or "")
    trials = list(filter(holds_beliefs, results.source_of(run).trials(run.run_id))) if run else []
    return Atlas(trials) if trials else None
