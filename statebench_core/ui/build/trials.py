"""A stored trial as an address of Build."""

from statebench_core.errors import WorkbenchError
from statebench_core.poking.board import Answer
from statebench_core.running.lookup import PROVIDERS
from statebench_core.store.condition import plain_names
from statebench_core.store.run import RECORDED, YOURS
from statebench_core.store.trial import Trial
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import Given, address
from statebench_core.ui.shell.own_formats import format_id_of
from statebench_core.ui.shell.workspace import is_demo, workspace

_FLAGS = ("strict", "sealed", "simple", "upfront")
# What chooses a generated problem.
PROBLEM_KEYS = (
    *("source", "tier", "format", "variables", "length", "values", "seed", "index", "filler", "level", "newcomers"),
    *("condition", "published-variables", "sample", *_FLAGS),
)


def build_view(trial: Trial, is_recorded: bool = False) -> dict[str, Given]:
    """The controls are set to the trial's problem, so that the next move of one starts from there."""
    view: dict[str, Given] = {
        "trial": f"{RECORDED}-{trial.trial_id}" if is_recorded else trial.trial_id,
        "program": None,
    }
    if (spec := trial.spec) and not spec.source_id:
        family = spec.family
        view |= dict.fromkeys(PROBLEM_KEYS) | {
            name: getattr(spec, name) for name in ("tier", "variables", "length", "values", "seed", "index")
        }
        view |= {flag: "true" for flag in _FLAGS if getattr(family, flag)} | {"newcomers": family.newcomers or None}
        view |= {"filler": str(family.filler), "level": family.filler_level} if family.filler else {}
        view["format"] = format_id_of(trial)
    if not (is_recorded or is_demo()) and trial.model.partition("/")[0] in PROVIDERS:
        view |= {"model": trial.model, "provider": None}
    return view


def opened_trial() -> Answer | None:
    """The one that the address names."""
    if not (name := address().get("trial")):
        return None
    is_recorded = name.startswith(f"{RECORDED}-")
    try:
        trial = workspace().results.trial(name.removeprefix(f"{RECORDED}-"), RECORDED if is_recorded else YOURS)
    except WorkbenchError:
        raise bound.NotHere("trial", "the trial", name) from None
    return Answer(plain_names([trial.condition.setup])[0], trial, is_recorded)
