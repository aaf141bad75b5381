"""Put one problem, or a sweep of them, to a live model."""

import streamlit as st

from statebench_core.ui.controls.grid import grid_controls
from statebench_core.ui.controls.lab_model import fit_button
from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.controls.problem import problem_controls, search_controls
from statebench_core.ui.probe.horizon import horizon_panel
from statebench_core.ui.probe.panels import ask_panel, sweep_panel
from statebench_core.ui.probe.remedies import remedies_panel
from statebench_core.ui.shell.display import show
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.page import page, sections
from statebench_core.ui.why.maps import problem_map_panel
from statebench_core.views.html.problem import prompt_block

with page("Probe", "Ask a model about one problem, sweep a grid, or find where it breaks. Every reply is saved."):
    section = sections("One problem", "Belief map", "Sweep", "Horizon", "Try remedies", key="probe")
    if section == "Sweep":
        choice = problem_controls(sweeping=True)
        [order] = model_controls()
        fit_button(order.model, choice, "sweep")
        sweep_panel("sweep", "Run the sweep", order, grid_controls(choice, "sweep"))
    elif section == "Horizon":
        spec = search_controls()
        horizon_panel(model_controls()[0], spec)
    elif section == "Try remedies":
        choice = problem_controls()
        remedies_panel(model_controls()[0], choice)
    elif section == "Belief map":
        choice = problem_controls()
        [order] = model_controls()
        fit_button(order.model, choice)
        problem_map_panel("probe-map", order, choice.prompt())
    else:
        choice = problem_controls()
        orders = model_controls(several=True)
        fit_button(orders[0].model, choice)
        prompt = choice.prompt()
        ask_panel("probe", orders, prompt)
        link("Probe", "Where does it lose track?", probe="Belief map")
        st.subheader("The problem", anchor=False)
        show(prompt_block(prompt))
