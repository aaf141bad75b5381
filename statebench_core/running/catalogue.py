"""What can be said of a model before it is asked anything: its price, its window, and whether it is ready."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import orjson

from statebench_core.extras import has_local
from statebench_core.models.keys import find_key
from statebench_core.models.pricing import PRICED_PROVIDERS, listing

READY, _TO_DOWNLOAD = "ready", "downloads on first use"
PROVIDER_NAMES = {
    "hf": "Hugging Face, run here",
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "google": "Google",
    "ollama": "Ollama",
    "server": "vLLM, llama.cpp or the like",
    "lab": "Lab networks",
    "baseline": "Algorithms",
}


def readiness(provider: str, has_typed_key: bool = False) -> str:
    """No server is called to find out, so nothing is said of one."""
    if provider in PRICED_PROVIDERS:
        return READY if has_typed_key or find_key(provider) else "needs a key"
    if provider in ("hf", "lab"):
        return READY if has_local() else "needs torch"
    return READY if provider == "baseline" else ""


def model_facts(name: str) -> list[str]:
    provider, _, model_id = name.partition("/")
    if provider == "hf":
        return _downloaded(model_id)
    return list(_listed(provider, model_id)) if provider in PRICED_PROVIDERS else []


@cache
def _listed(provider: str, model_id: str) -> tuple[str, ...]:
    if not (found := listing(provider, model_id)):
        return ("price unknown",)
    price = f"${found.input:g} in, ${found.output:g} out per million tokens"
    return (price, _window(found.window)) if found.window else (price,)


def _downloaded(model_id: str) -> list[str]:
    from huggingface_hub import try_to_load_from_cache

    if model_id.startswith(("/", ".", "~")):
        return []
    with suppress(ValueError, OSError):
        if isinstance(path := try_to_load_from_cache(model_id, "config.json"), str):
            config = orjson.loads(Path(path).read_bytes())
            window = config.get("max_position_embeddings") or config.get("n_positions")
            has_weights = any(Path(path).parent.glob("*.safetensors")) or any(Path(path).parent.glob("*.bin"))
            return ["free", *([_window(window)] if window else []), "downloaded" if has_weights else _TO_DOWNLOAD]
    return ["free", _TO_DOWNLOAD]


def _window(tokens: int) -> str:
    return f"window of {tokens:,}"
