"""What an OpenAI-compatible server says of its model. Each kind says it in a place of its own, a gateway in none."""

import json
import time
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlencode

import httpx2

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Channel
from statebench_core.models.remote.endings import as_count
from statebench_core.models.remote.faults import Fault

Fetch = Callable[[str, object, float], Any]
"""From an address, a body or None, and a timeout to the JSON of the response."""

PAUSE_SECONDS = 1.0
_BUSY_STATUSES = (429, 502, 503, 504)
_TRIES_WHILE_BUSY = 3

# The fields that tell one model from another, and that stay the same when a server restarts.
_LISTED_FACTS = ("id", "root", "parent", "owned_by", "quantization", "revision", "digest", "canonical_slug")
_WEIGHT_FACTS = ("n_params", "size", "n_vocab", "n_embd", "n_ctx_train")
_LLAMA_CPP_FACTS = ("model_path", "chat_template")
_SAMPLING_FACTS = ("temperature", "top_k", "top_p", "min_p", "repeat_penalty")
_LM_STUDIO_FACTS = ("key", "quantization", "size_bytes", "params_string")


class Description(NamedTuple):
    window: int | None
    statement: dict[str, str]


class Inquiry:
    """The window decides the default output cap, and so the keys of the calls.

    It must therefore come out the same whether the model is loaded or not, and a server that is loading is waited for.
    """

    def __init__(self, address: str, model_id: str, fetch: Fetch, patience: float, channel: Channel) -> None:
        self._address, self._root = address, address.removesuffix("/v1")
        self._model_id, self._fetch = model_id, fetch
        self._patience, self._channel = patience, channel

    def describe(self) -> Description:
        listed = self._listed()
        meta = _record(listed, "meta")
        statement = _facts(listed, _LISTED_FACTS) | _facts(meta, _WEIGHT_FACTS)
        is_named = listed.get("id") == self._model_id
        if is_named and (window := as_count(listed.get("max_model_len"))):
            return Description(window, statement)
        window, more = self._from_llama_cpp() or self._from_lm_studio() or Description(None, {})
        # llama.cpp's router lists the window of a model that is loaded.
        listed_window = as_count(meta.get("n_ctx")) if is_named else None
        return Description(listed_window or window, statement | more)

    def _listed(self) -> dict[str, Any]:
        listing = self._get(f"{self._address}/models", is_essential=True)
        entries = _records(listing if isinstance(listing, list) else _field(listing, "data"))
        named = [entry for entry in entries if entry.get("id") == self._model_id]
        if named:
            return named[0]
        # A server with one model may answer to any name.
        return entries[0] if len(entries) == 1 else {}

    def _from_llama_cpp(self) -> Description | None:
        # Its router, and llama-swap, must be told which model is meant. They then load it before they answer.
        for query in ("", f"?{urlencode({'model': self._model_id})}"):
            props = self._get(f"{self._root}/props{query}")
            defaults = _record(props, "default_generation_settings")
            if window := as_count(defaults.get("n_ctx")):
                sampling = _facts(_record(defaults, "params"), _SAMPLING_FACTS)
                return Description(window, _facts(props, _LLAMA_CPP_FACTS) | sampling)
        return None

    def _from_lm_studio(self, may_load: bool = True) -> Description | None:
        models = _records(_field(self._get(f"{self._root}/api/v1/models"), "models"))
        for model in models:
            for instance in _records(model.get("loaded_instances")):
                if instance.get("id") == self._model_id:
                    window = as_count(_record(instance, "config").get("context_length"))
                    return Description(window or None, _facts(model, _LM_STUDIO_FACTS))
        # The first call would load it in any case, but too late to learn its window.
        if may_load and any(
            model.get("key") == self._model_id and not model.get("loaded_instances") for model in models
        ):
            self._get(f"{self._root}/api/v1/models/load", {"model": self._model_id})
            return self._from_lm_studio(may_load=False)
        return None

    def _get(self, url: str, body: object = None, is_essential: bool = False) -> Any:
        """None if this server has no such page. With `is_essential`, a refused key or connection is an error."""
        deadline, tries = time.monotonic() + self._patience, 0
        while time.monotonic() < deadline:
            try:
                return self._fetch(url, body, self._patience)
            except Fault as fault:
                if fault.status == 401 and is_essential:
                    raise
                tries += 1
                is_loading = fault.status == 503 and "loading" in fault.message.lower()
                if not is_loading and (fault.status not in _BUSY_STATUSES or tries == _TRIES_WHILE_BUSY):
                    return None
            except httpx2.ReadTimeout:
                break
            except httpx2.HTTPError:
                if is_essential:
                    raise
                return None
            except ValueError:
                return None
            self._channel.stop.wait(PAUSE_SECONDS)
            self._channel.check()
        raise WorkbenchError(
            f"{url} gave no answer in {self._patience:g} s, so the model's window is unknown. If the server is still "
            "loading the model, run again or raise --timeout. Otherwise give the window with --context-window."
        )


def _field(document: Any, name: str) -> Any:
    return document.get(name) if isinstance(document, dict) else None


def _record(document: Any, name: str) -> dict[str, Any]:
    part = _field(document, name)
    return part if isinstance(part, dict) else {}


def _records(listing: Any) -> list[dict[str, Any]]:
    return [each for each in listing if isinstance(each, dict)] if isinstance(listing, list) else []


def _facts(document: dict[str, Any], names: tuple[str, ...]) -> dict[str, str]:
    return {name: json.dumps(document[name], sort_keys=True) for name in names if document.get(name) is not None}
