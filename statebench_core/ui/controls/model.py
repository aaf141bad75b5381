"""Choosing models and their settings. A typed key stays in this tab's session, and goes only to its provider."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitAPIException

from statebench_core.errors import WorkbenchError
from statebench_core.formats.modes import MODES
from statebench_core.models.base import EFFORTS, MAX_TOKENS, ModelOptions, is_algorithm
from statebench_core.models.baselines import BASELINES
from statebench_core.models.keys import KEY_VARIABLES
from statebench_core.runs.lookup import (
    DEFAULT_MODEL,
    PROVIDERS,
    list_offered,
    split_name,
    suggested_models,
)
from statebench_core.runs.runner import MAX_CONCURRENCY
from statebench_core.runs.task import Order
from statebench_core.ui.controls.lab_model import training_caption
from statebench_core.ui.shell.display import plain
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


def _settings_controls(providers: list[str]) -> None:
    taken = {option for provider in providers for option in PROVIDERS[provider][0]}
    for provider in providers:
        _access_controls(provider)
    left, right = st.columns(2)
    if "max_output_tokens" in taken:
        left.number_input(
            "Output cap, in tokens", 1, MAX_TOKENS, None, placeholder="generous", **kept("max_output_tokens")
        )
    if "chat" in taken:
        help = (
            "Off: the model is given each assertion and fills in the value, as a base model would. Small models do"
            " better so."
        )
        st.toggle("Use the chat template", True, help=help, **kept("chat"))
    if "effort" in taken:
        right.selectbox("Reasoning effort", EFFORTS, None, placeholder=_DEFAULT, **kept("effort"))
        left.number_input(
            "Window, in tokens", 1, MAX_TOKENS, None, placeholder="ask the server", **kept("context_window")
        )
        right.number_input("Calls at once", 1, MAX_CONCURRENCY, None, placeholder=_DEFAULT, **kept("concurrency"))
        st.number_input(
            "Budget for each run, in US dollars", 0.0, None, None, 0.5, placeholder="none", **kept("budget")
        )
        left.number_input("Price of 1M input tokens", 0.0, None, None, placeholder="list price", **kept("input_price"))
        right.number_input(
            "Price of 1M output tokens", 0.0, None, None, placeholder="list price", **kept("output_price")
        )
    with st.expander("List the models that a key or server offers"), explained():
        provider = st.selectbox("Provider", _REMOTE, _REMOTE.index(providers[0]) if providers[0] in _REMOTE else 0)
        if provider not in providers:
            _access_controls(provider)
        if st.button("List them"):
            not_in_demo("Listing models")
            st.session_state.listed_models = list_offered(provider, _options(provider))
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


def _options(provider: str) -> ModelOptions:
    state = st.session_state
    given = {name: state.get(name) for name in ("max_output_tokens", "chat", "effort", "context_window")}
    given["base_url"] = state.get(f"base_url_{provider}") or None
    given["api_key"] = state.get(f"api_key_{provider}") or _secret_key(provider)
    taken: dict[str, Any] = {
        name: value for name, value in given.items() if name in PROVIDERS[provider][0] and value is not None
    }
    return ModelOptions(**taken)


def order_for(name: str, mode: str | None) -> Order:
    """The named model, with those of this tab's settings that apply to it."""
    provider = split_name(name)[0]
    order = Order(name, ModelOptions() if is_demo() else _options(provider), mode)
    if provider not in _REMOTE:
        return order
    state = st.session_state
    input_price, output_price = state.get("input_price"), state.get("output_price")
    if (input_price is None) != (output_price is None):
        raise WorkbenchError("Only one of the two prices is given. Under Settings, give both or neither.")
    price = None if input_price is None or output_price is None else (input_price, output_price)
    return replace(order, price=price, budget=state.get("budget"), concurrency=state.get("concurrency"))
