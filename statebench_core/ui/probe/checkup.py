"""The check-up on a page: a model or two, a budget and one button."""

from typing import Any

import streamlit as st

from statebench_core.models.remote.addresses import checked_address
from statebench_core.problems.tiers import TIERS
from statebench_core.running.lookup import PROVIDERS, split_name
from statebench_core.running.run_settings import Order
from statebench_core.running.second_model import SecondModel
from statebench_core.settings import changed, offered
from statebench_core.studies.checkup.study import Checkup
from statebench_core.ui.controls.grid import formats_control, tiers_control
from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.controls.settings import setting_control
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.jobs import run_panel
from statebench_core.ui.shell.remembering import kept
from statebench_core.ui.shell.workspace import is_demo, longest_length


def _second_model_controls(name: str) -> dict[str, Any]:
    """The settings in which it differs from the first. A server of its own never gets the first one's key."""
    variant = next(field for field in offered(SecondModel) if field.name == "other_variant")
    own, provider = {"variant": setting_control(variant)}, split_name(name)[0]
    if "base_url" in PROVIDERS[provider][0] and not is_demo():
        where = {"key": "other_base_url", "kind": f"{provider} address"}
        if base_url := bound.kept_text("Second address", check=checked_address, widget=st.text_input, **where):
            key = st.text_input("Second key", type="password", autocomplete="off", **kept("api_key_second"))
            own |= {"base_url": base_url, "api_key": key or None}
    return own


def checkup_section() -> None:
    options: dict[str, Any] = {}
    of_second: dict[str, Any] = {}

    def own_settings() -> None:
        options["tiers"] = tiers_control(TIERS, "checkup_tiers")
        options["formats"] = formats_control(["python", "spreadsheet"], "checkup_formats")
        usual = min(Checkup.max_length, longest_length())
        options["max_length"] = bound.number("Longest length", 16, longest_length(), usual, key="checkup_max_length")
        if second := address().get("other_models"):
            of_second.update(_second_model_controls(second))

    first, *others = model_controls(mode="generate", rival=True, more_settings=own_settings)
    st.markdown("One budget, one page: whether it follows changing values, where it breaks, and what helps.")
    others = [_beside(first, other, of_second) for other in others]
    run_panel("checkup", [first, *others], Checkup(**options), with_check=False)


def _beside(first: Order, other: Order, own: dict[str, Any]) -> Order:
    """It is asked as the command line would ask it, with the key and address that this tab has for its provider."""
    [order] = SecondModel(other.model, other_base_url=own.get("base_url")).orders_beside(first)
    if "base_url" not in own:
        order = order.changed(base_url=other.settings.base_url, api_key=other.settings.api_key)
    if split_name(other.name)[0] != split_name(first.name)[0]:
        order = order.changed(**changed(other.settings) | {"revision": None})
    return order.changed(**{name: value for name, value in own.items() if value or name == "variant"})
