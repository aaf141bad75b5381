"""Probe's sections. A study that has none of its own here gets one made from its options."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import LIKELIHOOD, MODES
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.choices import Following
from statebench_core.problems.spec import MAX_VARIABLES, Spec, shortest_length
from statebench_core.problems.tiers import TIERS
from statebench_core.registry import STUDIES, study_class
from statebench_core.settings import offered, part_of
from statebench_core.store.run import RUNNING
from statebench_core.studies.checkup.study import Checkup
from statebench_core.studies.finding import Evidence
from statebench_core.studies.horizon.study import Horizon
from statebench_core.studies.remedies.study import REMEDIES, Remedies
from statebench_core.studies.study import GridStudy
from statebench_core.ui.controls.grid import formats_control, grid_controls
from statebench_core.ui.controls.lab_model import fit_button
from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.controls.problem import Choice, problem_controls, search_controls
from statebench_core.ui.controls.settings import accuracy_control, setting_control
from statebench_core.ui.probe.checkup import checkup_section
from statebench_core.ui.probe.panels import ask_panel, sweep_panel
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.findings import show_finding
from statebench_core.ui.shell.jobs import run_panel
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.own_formats import format_by_id
from statebench_core.ui.shell.workspace import is_demo, longest_length
from statebench_core.ui.why.maps import problem_map_panel
from statebench_core.views.html.problem import options_table, prompt_block

ONE_PROBLEM = "One problem"
MAX_PROBLEMS, DEMO_PROBLEMS = 1_000, 50


def _one_problem() -> None:
    choice = problem_controls()
    orders = model_controls(several=True)
    fit_button(orders[0].name, choice)
    prompt = choice.prompt()
    ask_panel("probe", orders, prompt)
    link("Probe", "Where does it lose track?", probe="Belief map")
    st.subheader("The problem", anchor=False)
    mode = MODES.get(orders[0].settings.mode or "")
    show(prompt_block(prompt, mode.name if mode and (prompt.choices or not mode.has_options) else None))
    if mode is LIKELIHOOD:
        show(options_table(prompt))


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
    show_finding(evidence)
    if evidence.ending != RUNNING:
        link("Curves", "Explore these trials on Curves", show=evidence.run.run_id, view="Curves")
        link("Curves", "Compare with your other models", view="Scorecard")


def _horizon() -> None:
    spec, orders = search_controls(), model_controls()
    st.markdown(
        "How long a program can this model follow? The search starts short, picks each length from the replies so far,"
        " and stops when it knows to a factor of two, or at the budget."
    )
    first, second, third, fourth = st.columns([3.2, 2, 1, 1.2])
    with first:
        tiers = bound.multiselect("Tiers", TIERS, TIERS, key="horizon_tiers", select_all=True)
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


def _remedies() -> None:
    choice = problem_controls()
    [order] = model_controls()
    if choice.spec.source_id:
        raise WorkbenchError("Remedies are tried on generated problems. Choose Generated in the sidebar.")
    st.caption("Each remedy is tried on the same problems as the plain prompt. The sidebar chooses their kind.")
    with st.container(horizontal=True):
        ticked = [
            name
            for name, (label, protocol) in REMEDIES.items()
            if bound.toggle(label.capitalize(), name == "examples", key=f"remedy_{name}", help=plain(protocol.label))
        ]
    if own := part_of(order.settings, Protocol).label:
        st.caption(plain(f"What you chose under Settings is tried as one more remedy: {own}."))
    most = DEMO_PROBLEMS if is_demo() else MAX_PROBLEMS
    count = bound.number("Problems", 2, most, 20, key="remedy_problems", width=160)
    run_panel("remedies", [order], Remedies(Following([choice.prompt()], count), remedies=ticked))


def _from_options(kind: type[GridStudy]) -> None:
    choice = Choice(search_controls(), format_by_id("integer-code"))
    orders = model_controls(defaults=kind.default_settings, without=[field.name for field in offered(kind)])
    st.markdown(plain((inspect.getdoc(kind) or "").partition("\n\n")[0]))
    usual = kind.usual_grid
    grid = grid_controls(choice, kind.name, [usual["tiers"]], [usual["lengths"]], usual["problems"])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        options = {field.name: setting_control(field, key=f"{kind.name}_{field.name}") for field in offered(kind)}
    run_panel(kind.name, orders, kind(grid, **options), _with_links)


def probe_sections() -> dict[str, Callable[[], None]]:
    """By title. Anatomy has its section on Formats, and a gate needs a file."""
    own = {"beliefs": _beliefs, "run": _sweep, "horizon": _horizon, "remedies": _remedies}
    kinds = {name: study_class(name) for name in dict.fromkeys([*own, *STUDIES])}
    return {Checkup.title: checkup_section, ONE_PROBLEM: _one_problem} | {
        kind.title: own.get(name) or partial(_from_options, kind)
        for name, kind in kinds.items()
        if name in own or issubclass(kind, GridStudy)
    }


def section_control(titles: list[str]) -> str:
    # Earlier releases opened on one problem, and their addresses say so only by describing it.
    if not address().get("probe") and address().choices:
        address().pin({"probe": ONE_PROBLEM})
    return bound.select("Study", titles, key="probe", pin=True, width=220)
