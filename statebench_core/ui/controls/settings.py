"""A control for any declared setting."""

import math
from typing import Any

from statebench_core.settings import Offered, offered
from statebench_core.studies.horizon.study import Horizon
from statebench_core.ui.shell import bound

_DEFAULT = "default"


def setting_control(field: Offered, copy: str = "", label: str | None = None, **options: Any) -> Any:
    """Its name is its parameter in the address. `options` go to the widget. An empty control gives the default."""
    setting, label = field.setting, label or field.setting.label
    options = {"help": setting.help, "key": field.name, "copy": copy} | options
    if field.type is bool:
        return bound.toggle(label, field.default, **options)
    if setting.each:
        typed = bound.multiselect(label, setting.choices, field.default, accept_new_options=True, **options)
        # One entry may list several, as the command line's flag does.
        return [item.strip() for entry in typed for item in entry.split(",") if item.strip()]
    if setting.choices:
        choice = bound.select(label, [_DEFAULT, *setting.choices], **options)
        return field.default if choice == _DEFAULT else choice
    options = {"placeholder": _DEFAULT} | options
    if field.type in (int, float):
        high = field.type(setting.high) if setting.high < math.inf else None
        return bound.number(label, field.type(setting.low), high, field.default, **options)
    if not (text := bound.text(label, **options)):
        return field.default
    return setting.parse(text) if setting.parse else text


def accuracy_control() -> float | None:
    field = next(field for field in offered(Horizon) if field.name == "accuracy")
    target: float | None = setting_control(field, label="Horizon at accuracy", placeholder="halfway", width=170)
    return target
