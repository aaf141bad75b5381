"""Probe's sections. A study that has none of its own here gets one made from its options."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.grid import Prompts
from statebench_core.problems.spec import MAX_VARIABLES, Spec, shortest_length
from statebench_core.problems.tiers import TIERS
from statebench_core.registry import STUDIES
from statebench_core.settings import offered, part_of
from statebench_core.store.run import RUNNING
from statebench_core.studies.beliefs.study import Beliefs
from statebench_core.studies.checkup.study import Checkup
from statebench_core.studies.finding import Evidence
from statebench_core.studies.horizon.study import Horizon
from statebench_core.studies.remedies.study import REMEDIES, Remedies
from statebench_core.studies.study import GridStudy, study_class
from statebench_core.studies.sweep.study import Sweep
from statebench_core.ui.controls.grid import formats_control, grid_controls, tiers_control
from statebench_core.ui.controls.lab_model import fit_button
from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.controls.problem import Choice, problem_controls, search_controls
from statebench_core.ui.controls.settings import accuracy_control, setting_control
from statebench_core.ui.curves.sidebar import STORED
from statebench_core.ui.probe.checkup import checkup_section
from statebench_core.ui.probe.panels import sweep_panel
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import plain
from statebench_core.ui.shell.findings import show_finding
from statebench_core.ui.shell.jobs import run_panel
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.own_formats import format_by_id
from statebench_core.ui.shell.workspace import longest_length
from statebench_core.ui.why.maps import problem_map_panel


def _beliefs() -> None:
    choice = problem_controls()
    [order] = model_controls()
    fit_button(order.name, choice)
    problem_map_panel("probe-map", order, choice.prompt())


def _sweep() -> None:
    choice = problem_controls(sweeping=True)
    [order] = model_controls()
    fit_button(order.name, choice, "sweep")
    sweep_panel("sweep", order, grid_controls(choice, "sweep"))


def _with_links(evidence: Evidence) -> None:
    show_finding(evidence.finding)
    if evidence.ending != RUNNING:
        link("Curves", "Explore these trials on Curves", show=evidence.run.run_id, view="Curves")
        link(
            "Curves",
            "Compare with your other models",
            show=STORED,
            view="Scorecard",
            accuracy=address().get("accuracy"),
        )


def _horizon() -> None:
    spec, orders = search_controls(), model_controls()
    st.markdown(
        "How long a program can this model follow? The search starts short, picks each length from the replies so far,"
        " and stops when it knows to a factor of two, or at the budget."
    )
    first, second, third, fourth = st.columns([3.2, 2, 1, 1.2])
    with first:
        tiers = tiers_control(TIERS, "horizon_tiers")
    with second:
        formats = formats_control(["integer-code"], "horizon_formats")
    with third:
        variables = bound.number("Variables", 2, MAX_VARIABLES, Spec.variables, key="horizon_variables")
    with fourth:
        usual = min(Horizon.max_length, longest_length())
        longest = bound.number(
            "Longest length", shortest_length(spec.family), longest_length(), usual, key="max_length"
        )
    problems: dict[str, Any] = vars(spec.family) | {"seed": spec.seed, "values": spec.values}
    study = Horizon(
        tiers=tiers, formats=formats, variables=variables, max_length=longest, accuracy=accuracy_control(), **problems
    )
    run_panel("horizon", orders, study, _with_links)


def _usual_grid_controls(choice: Choice, kind: type[GridStudy]) -> Prompts:
    """They start at the command's defaults."""
    usual = kind.usual_grid
    return grid_controls(choice, kind.name, [usual["tiers"]], [usual["lengths"]], usual["problems"])


def _remedies() -> None:
    choice = Choice(search_controls(), format_by_id("integer-code"))
    [order] = model_controls()
    st.markdown("Does asking in another way help? Each remedy meets the same problems as the plain prompt.")
    grid = _usual_grid_controls(choice, Remedies)
    with st.container(horizontal=True):
        ticked = [
            name
            for name, (label, protocol) in REMEDIES.items()
            if bound.toggle(label.capitalize(), name == "examples", key=f"remedy_{name}", help=plain(protocol.label))
        ]
    if own := part_of(order.settings, Protocol).label:
        st.caption(plain(f"What you chose under Settings is tried as one more remedy: {own}."))
    run_panel("remedies", [order], Remedies(grid, remedies=ticked))


def _from_options(kind: type[GridStudy]) -> None:
    choice = Choice(search_controls(), format_by_id("integer-code"))
    orders = model_controls(defaults=kind.default_settings, without=[field.name for field in offered(kind)])
    st.markdown(plain((inspect.getdoc(kind) or "").partition("\n\n")[0]))
    grid = _usual_grid_controls(choice, kind)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        options = {field.name: setting_control(field, key=f"{kind.name}_{field.name}") for field in offered(kind)}
    run_panel(kind.name, orders, kind(grid, **options), _with_links)


def probe_sections() -> dict[str, Callable[[], None]]:
    """By title. Wordings and anatomy are on Formats, shrinking is on Build, and a gate needs a file."""
    sections = {Checkup.title: checkup_section, Beliefs.title: _beliefs, Sweep.title: _sweep}
    sections |= {Horizon.title: _horizon, Remedies.title: _remedies}
    for kind in map(study_class, STUDIES):
        if issubclass(kind, GridStudy):
            sections.setdefault(kind.title, partial(_from_options, kind))
    return sections


def section_control(titles: list[str]) -> str:
    return bound.select("Study", titles, key="probe", width=220)
