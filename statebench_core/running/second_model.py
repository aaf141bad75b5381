"""A second model for a study that compares two. It takes the first one's settings as far as they apply to it."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Annotated, Any

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Model, ModelOptions
from statebench_core.running.lookup import PROVIDERS, split_name
from statebench_core.running.run_settings import Order, parse_price
from statebench_core.settings import Setting, changed, check_settings


@dataclass(frozen=True)
class SecondModel:
    other: str | Model | None = None
    _: KW_ONLY
    other_base_url: Annotated[str | None, Setting("Second address", "The second model's, if it has its own.")] = None
    other_variant: Annotated[str | None, Setting("Second variant", "What is behind the second model's name.")] = None
    other_price: Annotated[
        tuple[float, float] | None, Setting("Second price", "The second model's, as for --price.", parse=parse_price)
    ] = None

    def __post_init__(self) -> None:
        check_settings(self)
        if not self.other and changed(self):
            raise WorkbenchError("Settings for a second model are given, and no second model. Name it after the first.")

    def orders_beside(self, first: Order) -> list[Order]:
        """Empty if no second model is named."""
        if not self.other:
            return []
        provider = split_name(self.other)[0] if isinstance(self.other, str) else ""
        taken = PROVIDERS[provider][0] if provider else ()
        # A revision belongs to one model, and a key or an address must go only where it was meant to.
        dropped = {"revision"} | {option.name for option in fields(ModelOptions) if option.name not in taken}
        if provider != first.name.partition("/")[0]:
            dropped |= {"base_url", "api_key"}
        is_elsewhere = bool(self.other_base_url) and _root(self.other_base_url) != _root(first.settings.base_url)
        if is_elsewhere:
            dropped.add("api_key")
        own: dict[str, Any] = {option.name: option.default for option in fields(ModelOptions) if option.name in dropped}
        own |= {"variant": self.other_variant, "price": self.other_price}
        if self.other_base_url:
            own["base_url"] = self.other_base_url
        own["is_other_server"] = is_elsewhere and provider == first.name.partition("/")[0].strip().lower() == "server"
        return [Order(self.other, replace(first.settings, **own))]


def _root(address: str | None) -> str:
    return (address or "").strip().rstrip("/").removesuffix("/v1")
