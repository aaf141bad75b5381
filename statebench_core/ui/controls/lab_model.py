"""A lab model knows one size of problem. This says which, and sets the controls to it."""

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.lab.checkpoints import find_weights, read_log
from statebench_core.lab.recipe import Recipe
from statebench_core.problems.spec import Spec
from statebench_core.running.lookup import split_name
from statebench_core.ui.controls.problem import Choice
from statebench_core.ui.shell.address import Given, address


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
    fitting: dict[str, Given] = {
        "source": None,
        "tier": recipe.tier,
        "variables": recipe.variables,
        "values": recipe.values,
    }
    variables = [str(choice.spec.variables)]
    if sweep_key:
        fitting |= {f"{sweep_key}_variables": recipe.variables, f"{sweep_key}_tiers": recipe.tier}
        variables = address().choices.get(f"{sweep_key}_variables", [str(Spec.variables)])
    if (variables, choice.spec.values) != ([str(recipe.variables)], recipe.values):
        label = "Ask problems like those it was trained on"
        st.button(label, on_click=address().go, args=(fitting,), icon=":material/tune:")
