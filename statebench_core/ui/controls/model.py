"""Choosing models and their settings. A typed key stays in this tab's session, and goes only to its provider."""

from contextlib import suppress
from itertools import cycle
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitAPIException

from statebench_core.formats.modes import MODES
from statebench_core.models.base import ModelOptions, is_algorithm
from statebench_core.models.baselines import BASELINES
from statebench_core.models.keys import KEY_VARIABLES
from statebench_core.runs.lookup import (
    DEFAULT_MODEL,
    PROVIDERS,
    list_offered,
    split_name,
    suggested_models,
)
from statebench_core.runs.run_settings import RunSettings
from statebench_core.settings import Offered, offered
from statebench_core.ui.controls.lab_model import training_caption
from statebench_core.ui.controls.settings import read_setting, setting_control
from statebench_core.ui.shell.display import plain
from statebench_core.ui.shell.jobs import Order
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.remembering import kept, shared
from statebench_core.ui.shell.workspace import is_demo, not_in_demo
from statebench_core.views.html.trial import ALGORITHM_NOTE

MAX_SIDE_BY_SIDE = 4
MODE_HELP = " ".join(f"**{mode.name}**: {mode.description}" for mode in MODES.values())
_REMOTE = [provider for provider, (options, _) in PROVIDERS.items() if "effort" in options]
_DEFAULT = "model's default"


def _suggestions() -> list[str]:
    if is_demo():
        return [f"baseline/{name}" for name in BASELINES]
    return list(dict.fromkeys([*suggested_models(), *st.session_state.get("listed_models", [])]))


def model_controls(several: bool = False, mode: str | None = None) -> list[Order]:
    """The chosen model, then with `several` any others to ask beside it. A given `mode` is not asked for."""
    model_column, mode_column, settings_column = st.columns([3, 1.3, 1], vertical_alignment="bottom")
    suggestions = _suggestions()
    choosing: dict[str, Any] = {
        "accept_new_options": not is_demo(),
        "placeholder": "Choose, or type any PROVIDER/ID",
    }
    names = [
        model_column.selectbox(
            "Model", suggestions, help="Choose one, or type any PROVIDER/ID.", **choosing, **shared("model")
        )
        or DEFAULT_MODEL
    ]
    if not mode:
        mode = mode_column.selectbox("Mode", [_DEFAULT, *MODES], help=MODE_HELP, **shared("mode"))
    if several:
        names += st.multiselect(
            "Also ask, side by side",
            suggestions,
            max_selections=MAX_SIDE_BY_SIDE - 1,
            select_all=False,
            **choosing,
            **kept("other_models"),
        )
    providers = list(dict.fromkeys(split_name(name)[0] for name in names))
    if is_algorithm(names[0]):
        st.caption(f"{ALGORITHM_NOTE} {BASELINES.get(names[0].partition('/')[2], '')}")
    training_caption(names[0])
    if not is_demo():
        with settings_column.popover("Settings", icon=":material/tune:", width="stretch"):
            _settings_controls(providers)
    return [order_for(name, None if mode == _DEFAULT else mode) for name in dict.fromkeys(names)]


def _applying_to(provider: str) -> list[Offered]:
    """The settings that have a control under Settings, and that this provider's models take."""
    untaken = {field.name for field in offered(ModelOptions)} - set(PROVIDERS[provider][0])
    untaken |= {"base_url", "mode", "name", "repeats"}
    if provider not in _REMOTE:
        untaken |= {"concurrency", "budget", "price"}
    return [field for field in offered(RunSettings) if field.name not in untaken]


def _settings_controls(providers: list[str]) -> None:
    for provider in providers:
        _access_controls(provider)
    fields = dict.fromkeys(field for provider in providers for field in _applying_to(provider))
    for field, column in zip(fields, cycle(st.columns(2))):
        with column, explained():
            setting_control(field, **kept(field.name))
    with st.expander("List the models that a key or server offers"), explained():
        provider = st.selectbox("Provider", _REMOTE, _REMOTE.index(providers[0]) if providers[0] in _REMOTE else 0)
        if provider not in providers:
            _access_controls(provider)
        if st.button("List them"):
            not_in_demo("Listing models")
            st.session_state.listed_models = list_offered(provider, ModelOptions(**_access(provider)))
            st.rerun()
        if listed := st.session_state.get("listed_models"):
            st.caption(plain(f"{len(listed)} models are now in the Model list, such as {listed[0]}."))


def _access_controls(provider: str) -> None:
    if "base_url" in PROVIDERS[provider][0]:
        example = "http://127.0.0.1:" + ("11434" if provider == "ollama" else "8000/v1")
        st.text_input(f"Address for {provider}/", placeholder=example, **kept(f"base_url_{provider}"))
    if provider in KEY_VARIABLES:
        help = (
            f"Kept for this browser tab only. Or set {KEY_VARIABLES[provider][0]} in the environment, .env or Streamlit"
            " secrets."
        )
        st.text_input(
            f"Key for {provider}/",
            type="password",
            autocomplete="off",
            help=help,
            **kept(f"api_key_{provider}"),
        )


def _secret_key(provider: str) -> str | None:
    with suppress(StreamlitAPIException, FileNotFoundError):
        return next((str(st.secrets[name]) for name in KEY_VARIABLES.get(provider, ()) if name in st.secrets), None)
    return None


def _access(provider: str) -> dict[str, Any]:
    state = st.session_state
    given = {
        "base_url": state.get(f"base_url_{provider}"),
        "api_key": state.get(f"api_key_{provider}") or _secret_key(provider),
    }
    return {name: value for name, value in given.items() if value and name in PROVIDERS[provider][0]}


def order_for(name: str, mode: str | None) -> Order:
    """The named model, with those of this tab's settings that apply to it."""
    if is_demo():
        return Order(name, RunSettings(mode=mode))
    provider = split_name(name)[0]
    chosen = {field.name: read_setting(field, st.session_state.get(field.name)) for field in _applying_to(provider)}
    return Order(name, RunSettings(mode=mode, **chosen, **_access(provider)))
