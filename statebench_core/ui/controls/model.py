"""Choosing models and their settings. A typed key stays in this tab's session, and goes only to its provider."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import chain, cycle
from typing import Any

import streamlit as st

from statebench_core.formats.asking.modes import MODES
from statebench_core.models.base import ModelOptions, is_algorithm
from statebench_core.models.baselines import BASELINES
from statebench_core.models.keys import KEY_VARIABLES
from statebench_core.models.remote.addresses import checked_address
from statebench_core.running.lookup import (
    PROVIDERS,
    list_offered,
    split_name,
)
from statebench_core.running.run_settings import Order, RunSettings
from statebench_core.settings import Offered, changed, offered
from statebench_core.ui.controls.lab_model import training_caption
from statebench_core.ui.controls.model_list import known_models, model_control, provider_control, secret_key
from statebench_core.ui.controls.settings import setting_control
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import plain
from statebench_core.ui.shell.jobs import REMOTE_PROVIDERS
from statebench_core.ui.shell.page import Unfinished, explained
from statebench_core.ui.shell.remembering import kept
from statebench_core.ui.shell.workspace import is_demo, not_in_demo
from statebench_core.views.html.trial import ALGORITHM_NOTE

MODE_HELP = " ".join(f"**{mode.name}**: {mode.description}" for mode in MODES.values())
_DEFAULT = "model's default"
_ACCESS = ("timeout", "concurrency", "context_window")


def model_controls(
    mode: str | None = None,
    defaults: Mapping[str, Any] = {},
    without: Collection[str] = (),
    rival: bool = False,
    more_settings: Callable[[], None] = lambda: None,
) -> list[Order]:
    """The chosen model, and with `rival` perhaps one more. A given `mode` is not asked for.

    A study may have `defaults` of its own, and ask for some settings itself, which are then left out here.
    `more_settings` draws a study's own controls under Settings.
    """
    with st.container(horizontal=True, vertical_alignment="bottom", key="model-row"):
        orders = model_row(mode, defaults, without, rival, more_settings)
    model_remarks(orders, defaults)
    return orders


def model_row(
    mode: str | None,
    defaults: Mapping[str, Any] = {},
    without: Collection[str] = (),
    rival: bool = False,
    more_settings: Callable[[], None] = lambda: None,
) -> list[Order]:
    """The controls of `model_controls`, for a row that holds more."""
    provider = provider_control()
    model = model_control(provider)
    # Settings are drawn even before a model is named, since they can list a server's models.
    names = [model or f"{provider}/unnamed"]
    if not mode:
        mode = bound.select("Mode", [_DEFAULT, *MODES], key="mode", help=MODE_HELP, width=170)
    if rival:
        names += bound.multiselect(
            "Compare it with",
            known_models(),
            key="other_models",
            max_selections=1,
            accept_new_options=not is_demo(),
            placeholder="Choose, or type PROVIDER/ID",
        )
    mode = defaults.get("mode") if mode == _DEFAULT else mode
    orders = _orders(names, mode, lambda name: name not in without, defaults, more_settings=more_settings)
    if not model:
        raise Unfinished("Type the model's id under Model. Settings takes the server's address, and lists its models.")
    return orders


def model_remarks(orders: list[Order], defaults: Mapping[str, Any] = {}) -> None:
    name = orders[0].name
    if is_algorithm(name):
        st.caption(f"{ALGORITHM_NOTE} {BASELINES.get(name.partition('/')[2], '')}")
    training_caption(name)
    _settings_caption(orders, defaults)


def access_controls(name: str, mode: str | None) -> Order:
    """For a model that is already decided: only its key, its address and how it is called are asked for."""
    [order] = _orders([name], mode, _ACCESS.__contains__, with_listing=False)
    return order


def _applying_to(provider: str) -> list[Offered]:
    """The settings that have a control under Settings, and that this provider's models take."""
    untaken = {field.name for field in offered(ModelOptions)} - set(PROVIDERS[provider][0])
    untaken |= {"base_url", "mode", "name", "repeats", "budget", "minutes", "price"}
    if provider not in REMOTE_PROVIDERS:
        untaken.add("concurrency")
    return [field for field in offered(RunSettings) if field.name not in untaken]


def _orders(
    names: list[str],
    mode: str | None,
    is_asked: Callable[[str], bool],
    defaults: Mapping[str, Any] = {},
    with_listing: bool = True,
    more_settings: Callable[[], None] = lambda: None,
) -> list[Order]:
    """Draws Settings, and gives each model those that apply to it."""
    if is_demo():
        more_settings()
        return [Order(name, RunSettings(**{**defaults, "mode": mode, "chat": True})) for name in names]
    providers = {name: split_name(name)[0] for name in names}
    fields = {
        provider: [field for field in _applying_to(provider) if is_asked(field.name)] for provider in providers.values()
    }
    with st.popover("Settings", icon=":material/tune:"):
        access = {provider: _provider_access(provider) for provider in fields}
        more_settings()
        chosen = {}
        for field, column in zip(dict.fromkeys(chain(*fields.values())), cycle(st.columns(2))):
            with column:
                chosen[field] = setting_control(replace(field, default=defaults.get(field.name, field.default)))
        if with_listing:
            _listing_controls(access)
    return [
        Order(
            name,
            RunSettings(mode=mode, **access[provider], **{field.name: chosen[field] for field in fields[provider]}),
        )
        for name, provider in ((name, providers[name]) for name in names)
    ]


def _settings_caption(orders: list[Order], defaults: Mapping[str, Any]) -> None:
    """A link can bring settings with it, and they are not to go unseen."""
    given = {
        name: value
        for order in orders
        for name, value in changed(order.settings).items()
        if name != "mode" and value != defaults.get(name)
    }
    if shown := [
        f"{field.setting.label}: {given[field.name]!s:.80}" for field in offered(RunSettings) if field.name in given
    ]:
        st.caption(plain(" · ".join(shown)))


def _listing_controls(access: dict[str, dict[str, Any]]) -> None:
    with st.expander("List the models that a key or server offers"), explained():
        first = next((provider for provider in access if provider in REMOTE_PROVIDERS), REMOTE_PROVIDERS[0])
        provider = st.selectbox("Whose", REMOTE_PROVIDERS, REMOTE_PROVIDERS.index(first))
        options = access[provider] if provider in access else _provider_access(provider)
        if st.button("List them"):
            not_in_demo("Listing models")
            st.session_state.listed_models = list_offered(provider, ModelOptions(**options))
            st.rerun()
        if listed := st.session_state.get("listed_models"):
            st.caption(plain(f"{len(listed)} models are now in this provider's list, such as {listed[0]}."))


def _provider_access(provider: str) -> dict[str, Any]:
    given = {}
    if "base_url" in PROVIDERS[provider][0]:
        # A link holds only the id of an address that was typed here, so nobody else's link can say where a key goes.
        given["base_url"] = bound.kept_text(
            f"Address for {provider}/",
            key=f"base_url_{provider}",
            kind=f"{provider} address",
            check=checked_address,
            widget=st.text_input,
            placeholder="http://127.0.0.1:" + ("11434" if provider == "ollama" else "8000/v1"),
        )
    if provider in KEY_VARIABLES:
        help = (
            f"Kept for this browser tab only. Or set {KEY_VARIABLES[provider][0]} in the environment, .env or Streamlit"
            " secrets."
        )
        typed = st.text_input(
            f"Key for {provider}/", type="password", autocomplete="off", help=help, **kept(f"api_key_{provider}")
        )
        given["api_key"] = typed or secret_key(provider) or ""
    return {name: value for name, value in given.items() if value}
