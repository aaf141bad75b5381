"""`explore`: Build's loop in a notebook."""

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from statebench_core.formats.choices import AnyFormat
from statebench_core.formats.loading import load_format
from statebench_core.notebook.running import Answerer, answerer_for
from statebench_core.problems.family import Family
from statebench_core.problems.spec import SIMPLE_VARIABLES, Spec
from statebench_core.running.run_settings import Order, RunSettings
from statebench_core.settings import with_keywords

if TYPE_CHECKING:
    from statebench_core.notebook.explorer import Explorer

_SHORT = 2


@with_keywords(Family, RunSettings)
def explore(
    model: Answerer | None = None,
    *,
    tier: str = Spec.tier,
    variables: int | None = None,
    length: int | None = None,
    values: int = Spec.values,
    seed: int = Spec.seed,
    index: int = 0,
    format: AnyFormat = "python",
    version: str | None = None,
    store: str | Path | None = None,
    **keywords: Any,
) -> "Explorer":
    """Controls for a problem, with its prompt, the recorded models' answers and their curve. A `model` can be asked.

    Problems are simple ones, unless a keyword chooses another family. `.prompt` is the one on screen, and `.trial` is
    the model's answer to it, or None. A paid model needs a `budget`, which covers all that the widget asks.
    """
    from statebench_core.notebook.explorer import Explorer
    from statebench_core.poking.pokes import USUAL_SETTINGS

    given = {field.name: keywords.pop(field.name) for field in fields(Family) if field.name in keywords}
    is_another = given.get("sealed") or given.get("strict") or given.get("newcomers")
    given.setdefault("simple", not is_another)
    family = Family(**given).as_asked_for()
    size = (SIMPLE_VARIABLES, _SHORT) if family.simple else (Spec.variables, Spec.length)
    spec = Spec(
        tier,
        size[0] if variables is None else variables,
        size[1] if length is None else length,
        values,
        seed,
        index,
        family,
    )
    is_local = isinstance(model, str) and model.startswith("hf/")
    usual = USUAL_SETTINGS if is_local else {"mode": USUAL_SETTINGS["mode"]}
    settings = RunSettings(**usual | keywords)
    order = None if model is None else Order(answerer_for(model, version, settings), settings)
    return Explorer(spec, load_format(format), order, store)
