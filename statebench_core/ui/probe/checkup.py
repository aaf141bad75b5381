"""The check-up on a page: a model or two, a budget and one button."""

from typing import Any

import streamlit as st

from statebench_core.models.remote.addresses import checked_address
from statebench_core.problems.tiers import TIERS
from statebench_core.running.lookup import PROVIDERS, split_name
from statebench_core.settings import offered
from statebench_core.studies.checkup.study import Checkup
from statebench_core.ui.controls.grid import formats_control
from statebench_core.ui.controls.model import model_controls
from statebench_core.ui.controls.settings import setting_control
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.findings import show_checkup
from statebench_core.ui.shell.jobs import is_remote, run_panel
from statebench_core.ui.shell.workspace import longest_length


def checkup_section() -> None:
    fields = {field.name: field for field in offered(Checkup)}
    options: dict[str, Any] = {}

    def own_settings() -> None:
        options["tiers"] = bound.multiselect("Tiers", TIERS, TIERS, key="checkup_tiers", select_all=True)
        options["formats"] = formats_control(["python", "spreadsheet"], "checkup_formats")
        usual = min(Checkup.max_length, longest_length())
        options["max_length"] = bound.number("Longest length", 16, longest_length(), usual, key="checkup_max_length")
        if second := address().get("other_models"):
            options["other_variant"] = setting_control(fields["other_variant"])
            if "base_url" in PROVIDERS[provider := split_name(second)[0]][0]:
                options["other_base_url"] = (
                    bound.kept_text(
                        "Second address",
                        key="other_base_url",
                        kind=f"{provider} address",
                        check=checked_address,
                        widget=st.text_input,
                    )
                    or None
                )

    orders = model_controls(mode="generate", rival=True, more_settings=own_settings)
    other = orders[-1].changed(variant=None) if address().get("other_models") else None
    if other and is_remote(other.name):
        options["other_price"] = setting_control(
            fields["other_price"], label=f"Price of {other.name}", placeholder="list", width=300
        )
    st.markdown("One budget, one page: whether it follows changing values, where it breaks, and what helps.")
    run_panel("checkup", orders[:1], Checkup(other, **options), show_checkup, with_check=False)
