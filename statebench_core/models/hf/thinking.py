"""What `--effort` means to a chat template. Templates do not say which variables they read, so each is tried."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import EFFORTS
from statebench_core.models.hf.template import HELLO, Template
from statebench_core.models.reasoning import opened_by

_ON = {"enable_thinking": True, "thinking": True}
_OFF = {"enable_thinking": False, "thinking": False}
_NO_BUDGET = {"thinking_budget": 0}
# The levels that gpt-oss was trained with. Its template prints whatever it is given, and so names none.
_USUAL_LEVELS = ("low", "medium", "high")
_NO_LEVEL = "no-such-level"


@dataclass(frozen=True)
class Thinking:
    variables: Mapping[str, object] = field(default_factory=dict)
    """For the template."""
    setting: str | None = None
    """What keys the calls. Efforts that give the same prompt have the same setting."""


def thinking_for(effort: str, template: Template, model: str) -> Thinking:
    plain, on, off = (_prompt(template, variables) for variables in ({}, _ON, _OFF))
    has_switch, levels = on != off, _levels(template)
    if effort == "none" and has_switch:
        return Thinking(_OFF, "none")
    variables = {"reasoning_effort": effort} if effort == "none" else {**_ON, "reasoning_effort": effort}
    if has_switch and _prompt(template, variables) == on:
        return Thinking(_ON, "on")
    if effort in levels:
        return Thinking(variables, effort)
    if levels:
        offered = dict.fromkeys(["none", *levels] if has_switch else levels)
        raise WorkbenchError(f"The chat template of {model} has no effort {effort}. Choose from {', '.join(offered)}.")
    if _prompt(template, _NO_BUDGET) not in (plain, None):
        return Thinking(_NO_BUDGET, "none") if effort == "none" else Thinking({}, "on")
    if effort == "none" and not opened_by(plain or ""):
        # There is nothing to turn off, so it asks the very same as no effort does.
        return Thinking()
    raise no_switch(model)


def no_switch(model: str, where: str = "") -> WorkbenchError:
    return WorkbenchError(
        f"--effort turns thinking on or off in a chat template, and {model} has no such switch{where}. "
        "Drop it, or use --mode generate with a model that has one."
    )


def _levels(template: Template) -> list[str]:
    """The values of `reasoning_effort` that the template takes. Empty if it does not read that variable."""
    prompts = {level: _prompt(template, {**_ON, "reasoning_effort": level}) for level in (*EFFORTS, _NO_LEVEL)}
    if len(set(prompts.values())) == 1:
        return []
    levels = [level for level in EFFORTS if prompts[level] is not None]
    if prompts[_NO_LEVEL] is None:
        return levels
    # The template checks nothing, so that it takes a level is no sign that the model knows it.
    named = [level for level in levels if re.search(rf"""['"]{level}['"]""", template.text)]
    return [level for level in levels if level in named or level in _USUAL_LEVELS]


def _prompt(template: Template, variables: Mapping[str, object]) -> str | None:
    """None if the template turns these variables down."""
    try:
        return template.render(HELLO, variables)
    except WorkbenchError:
        return None
