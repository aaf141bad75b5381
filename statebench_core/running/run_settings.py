"""All that a user can say about a run, besides the model and the problems."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import MODES
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.models.base import Model, ModelOptions
from statebench_core.models.labels import check_drawable, one_line
from statebench_core.settings import Setting
from statebench_core.store.run import MAX_RUN_NAME, typed_run_name

_BAD_PRICE = "A price is two amounts, in dollars per million input and output tokens: 2,10."


def parse_price(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise WorkbenchError(_BAD_PRICE) from None


# These say how a run is carried out, and change none of its replies.
TERMS = ("api_key", "budget", "minutes", "price", "concurrency", "timeout", "name")


@dataclass(frozen=True, kw_only=True)
class RunSettings(Protocol, ModelOptions):
    """The command line, the notebook and the app all fill this one record."""

    mode: Annotated[
        str | None,
        Setting(
            "Mode",
            f"{', '.join(MODES)}. Default: generate, or for hf/ likelihood unless a setting needs a reply.",
            choices=tuple(MODES),
        ),
    ] = None
    variant: Annotated[
        str | None,
        Setting("Variant", "What is behind the model's name today, such as q4-week2. A new one is asked anew."),
    ] = None
    repeats: Annotated[int, Setting("Repeats", "Ask each prompt this many times.", 1, 1_000)] = 1
    concurrency: Annotated[
        int | None,
        Setting(
            "Concurrency", "Calls at once. Default: 8 for providers, 4 for server/, and as many as fit for hf/.", 1, 256
        ),
    ] = None
    budget: Annotated[float | None, Setting("Budget", "The most to spend, in US dollars.")] = None
    minutes: Annotated[
        float | None, Setting("Minutes", "Start no new call after this many minutes. Calls in flight are finished.")
    ] = None
    price: Annotated[
        tuple[float, float] | None,
        Setting("Price", "Dollars per million input and output tokens, as in 2,10.", parse=parse_price),
    ] = None
    name: Annotated[str | None, Setting("Name", "A name for the run. Running under it again adds to that run.")] = None

    def __post_init__(self) -> None:
        Protocol.__post_init__(self)
        object.__setattr__(self, "variant", one_line(self.variant or "") or None)
        check_drawable("The variant", self.variant or "")
        check_drawable("The revision", self.revision or "")
        if len(self.variant or "") > MAX_RUN_NAME:
            raise WorkbenchError(f"A variant has at most {MAX_RUN_NAME} characters. Shorten it.")
        if self.name:
            typed_run_name(self.name)
        if self.price is not None and (len(self.price) != 2 or not all(0 <= part < math.inf for part in self.price)):
            raise WorkbenchError(_BAD_PRICE)

    def without_terms(self) -> "RunSettings":
        blanks: dict[str, Any] = dict.fromkeys(TERMS)
        return replace(self, **blanks)


class Order(NamedTuple):
    """Who is to answer, and on what terms."""

    model: str | Model
    settings: RunSettings = RunSettings()

    @property
    def name(self) -> str:
        return self.model if isinstance(self.model, str) else self.model.name

    def changed(self, **settings: Any) -> "Order":
        return Order(self.model, replace(self.settings, **settings))
