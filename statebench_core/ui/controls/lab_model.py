"""A lab model knows one size of problem. This says which, and sets the controls to it."""

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.lab.checkpoints import find_weights, read_log
from statebench_core.lab.recipe import Recipe
from statebench_core.runs.lookup import split_name
from statebench_core.ui.controls.problem import Choice, choose_problem


def _recipe(model: str) -> Recipe | None:
    """None for any other model. A missing or damaged one is reported when it is asked."""
    provider, name = split_name(model)
    try:
        return read_log(find_weights(name.lower()).with_suffix(".json")).recipe if provider == "lab" else None
    except WorkbenchError:
        return None


def training_caption(model: str) -> None:
    if recipe := _recipe(model):
        st.caption(
            f"Trained on the {recipe.tier} tier alone, to length {recipe.length:,}. "
            f"It knows only {recipe.variables} variables and {recipe.values} values."
        )


def fit_button(model: str, choice: Choice, sweep_key: str | None = None) -> None:
    if not (recipe := _recipe(model)):
        return
    axis = f"{sweep_key}_variables"
    wanted = [str(recipe.variables)]
    variables = st.session_state.get(axis, wanted) if sweep_key else [str(choice.spec.variables)]

    def fit() -> None:
        choose_problem(recipe.tier, recipe.variables, recipe.values)
        if sweep_key:
            st.session_state.update({axis: wanted, f"{sweep_key}_tiers": [recipe.tier]})

    if (variables, choice.spec.values) != (wanted, recipe.values):
        st.button("Ask problems like those it was trained on", on_click=fit, icon=":material/tune:")
