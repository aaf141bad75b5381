"""Choosing a provider, and then one of its models. The address holds the model's whole name."""

from contextlib import suppress

import streamlit as st

from statebench_core.models.base import is_algorithm
from statebench_core.models.keys import KEY_VARIABLES
from statebench_core.running.catalogue import PROVIDER_NAMES, model_facts, readiness
from statebench_core.running.lookup import suggested_models
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.workspace import is_demo


def known_models() -> list[str]:
    if is_demo():
        return list(filter(is_algorithm, suggested_models()))
    return list(dict.fromkeys([*suggested_models(), *st.session_state.get("listed_models", [])]))


def secret_key(provider: str) -> str | None:
    with suppress(FileNotFoundError):
        return next((str(st.secrets[name]) for name in KEY_VARIABLES.get(provider, ()) if name in st.secrets), None)
    return None


def provider_control() -> str:
    def label(provider: str) -> str:
        has_key = bool(st.session_state.get(f"api_key_{provider}") or secret_key(provider))
        return " · ".join(filter(None, [PROVIDER_NAMES[provider], readiness(provider, has_key)]))

    providers = ["baseline"] if is_demo() else list(PROVIDER_NAMES)
    # A model in the address decides. Only a provider that has none chosen yet is written out.
    if model := address().get("model"):
        address().pin({"provider": None})
    named = (model or "").strip().partition("/")[0].lower()
    labels = {provider: label(provider) for provider in providers}
    return bound.select(
        "Provider", labels, named if named in labels else None, key="provider", resets=("model",), width=270
    )


def _label(name: str) -> str:
    """It stays as this tab first saw it. The browser knows an option by its label, and would lose the model if that
    changed under it, as it does when another tab downloads the weights.
    """
    labels: dict[str, str] = st.session_state.setdefault("model_labels", {})
    if name not in labels:
        labels[name] = " · ".join([name.partition("/")[2], *model_facts(name)])
    return labels[name]


def model_control(provider: str) -> str:
    """Empty where the provider has no list, until an id is typed."""
    known, prefix = known_models(), f"{provider}/"

    def whole_name(typed: str) -> str:
        # Under hf/ or server/, `openai/gpt-oss-20b` is an id of theirs, and no call to OpenAI.
        typed = typed.strip()
        return typed if not typed or typed in known or typed.startswith(prefix) else prefix + typed

    names = [name for name in known if name.startswith(prefix)]
    asked = address().get("model")
    if asked and asked.startswith(prefix) and not is_demo():
        names = list(dict.fromkeys([*names, asked]))
    labels = {name: _label(name) for name in names}
    return bound.select(
        "Model",
        labels or {"": "Type its id"},
        key="model",
        pin=bool(labels and (asked or address().get("provider"))),
        typed=whole_name,
        accept_new_options=not is_demo(),
        help="Choose one, or type any other id. Prices are list prices, and windows are in tokens.",
    )
