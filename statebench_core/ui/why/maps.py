"""Making belief maps, and showing them."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.choices import Following
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.typed.program import render_elsewhere
from statebench_core.running.asking_again import asked_as
from statebench_core.running.lookup import PROVIDERS
from statebench_core.running.run_settings import Order
from statebench_core.store.run import RUNNING
from statebench_core.store.trial import Trial
from statebench_core.studies.beliefs.study import BeliefFinding, Beliefs
from statebench_core.studies.finding import Evidence
from statebench_core.ui.controls.model import access_controls
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.findings import show_finding
from statebench_core.ui.shell.jobs import run_panel
from statebench_core.ui.shell.own_formats import format_by_id, format_labels

_MOST_PROBLEMS = 200


def map_panel(place: str, order: Order, prompts: Sequence[Prompt], problems: int = 1, at_once: bool = False) -> None:
    """With more `problems`, those that follow the given one are mapped too."""

    def draw(evidence: Evidence) -> None:
        if evidence.ending != RUNNING:
            show_finding(finding := evidence.finding, place)
            if isinstance(finding, BeliefFinding) and finding.atlas.shows_maps:
                st.caption(
                    "A cell holds the model's top value, with × if it is wrong. A frame marks what its line writes."
                )

    # The modes with options say nothing of how to make a map.
    orders = [order if order.settings.mode == GENERATE.name else order.changed(mode=None)]
    run_panel(place, orders, Beliefs(Following(prompts, problems)), draw, is_small=True, at_once=at_once)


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
    map_panel(place, order, prompts, problems, at_once=order.name.startswith("lab/") and problems == 1)


def trial_map_panel(place: str, trials: Sequence[Trial]) -> None:
    """Asks the model of these trials, as they did.

    The address and key are this tab's, never a trial's, which may have come from somebody else's file.
    """
    setup = trials[0].condition.setup
    # A function exists only in the program that ran it.
    if setup.model.partition("/")[0] not in PROVIDERS:
        return
    access = access_controls(setup.model, setup.mode)
    order = Order(access.model, replace(asked_as(setup, access.settings), turns=1))
    map_panel(place, order, [trial.prompt() for trial in trials])
