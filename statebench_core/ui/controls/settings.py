"""A control for any declared setting."""

import math
from typing import Any

import streamlit as st

from statebench_core.settings import Offered


def setting_control(field: Offered, **options: Any) -> Any:
    """`options` go to the widget. An empty control gives the setting's default."""
    setting = field.setting
    options = {"help": setting.help} | options
    if field.type is bool:
        return st.toggle(setting.label, field.default, **options)
    options = {"placeholder": "default"} | options
    if setting.choices:
        value = st.selectbox(setting.label, setting.choices, None, **options)
    elif field.type in (int, float):
        high = field.type(setting.high) if setting.high < math.inf else None
        value = st.number_input(setting.label, field.type(setting.low), high, field.default, **options)
    else:
        value = st.text_input(setting.label, **options)
    return read_setting(field, value)


def read_setting(field: Offered, shown: Any) -> Any:
    """From what its control holds."""
    if shown in (None, ""):
        return field.default
    return field.setting.parse(shown) if field.setting.parse else shown
