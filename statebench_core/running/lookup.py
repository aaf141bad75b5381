"""From a model's name to the model. Each provider's code, and its SDK, loads only when it is named."""

from dataclasses import fields
from importlib import import_module

from statebench_core.errors import WorkbenchError, unknown
from statebench_core.extras import require_local
from statebench_core.models.base import Model, ModelOptions
from statebench_core.models.baselines import BASELINES, Baseline, RandomBaseline

DEFAULT_MODEL = "hf/HuggingFaceTB/SmolLM2-135M-Instruct"

_REMOTE_OPTIONS = ("effort", "max_output_tokens", "timeout", "api_key", "context_window")
# Each provider's options, and for remote ones the class in `models.remote` that serves it.
PROVIDERS: dict[str, tuple[tuple[str, ...], str]] = {
    "hf": (("max_output_tokens", "chat", "revision", "precision", "effort"), ""),
    "openai": (_REMOTE_OPTIONS, "OpenAIModel"),
    "anthropic": (_REMOTE_OPTIONS, "AnthropicModel"),
    "google": (_REMOTE_OPTIONS, "GoogleModel"),
    "server": ((*_REMOTE_OPTIONS, "base_url", "is_other_server"), "ServerModel"),
    "ollama": (("effort", "max_output_tokens", "timeout", "context_window", "base_url"), "OllamaModel"),
    "lab": ((), ""),
    "baseline": ((), ""),
}
_SUGGESTED_MODELS = (
    DEFAULT_MODEL,
    "hf/HuggingFaceTB/SmolLM2-360M-Instruct",
    "hf/HuggingFaceTB/SmolLM3-3B",
    "hf/openai-community/gpt2",
    "hf/allenai/Olmo-3-1025-7B",
    "hf/allenai/Olmo-Hybrid-7B",
    "openai/gpt-6-sol",
    "openai/gpt-6-luna",
    "anthropic/claude-opus-5-5",
    "google/gemini-3.8-flash",
)


def suggested_models() -> list[str]:
    from statebench_core.lab.checkpoints import available_models

    baselines = (f"baseline/{name}" for name in BASELINES)
    return [*_SUGGESTED_MODELS, *baselines, *(f"lab/{name}" for name in available_models())]


def split_name(name: str) -> tuple[str, str]:
    provider, _, model_id = name.strip().partition("/")
    if not model_id or len(name) > 500 or not name.isprintable():
        raise WorkbenchError(f"{name[:60]!r} is not a model name. Write PROVIDER/ID, as in {DEFAULT_MODEL}.")
    if provider.lower() not in PROVIDERS:
        raise unknown("provider", provider, PROVIDERS, f"; a Hugging Face model is written as in {DEFAULT_MODEL}")
    return provider.lower(), model_id


def find_model(name: str, options: ModelOptions | None = None) -> Model:
    provider, model_id = split_name(name)
    options = options or ModelOptions()
    _check_options(provider, options)
    if provider == "baseline":
        return RandomBaseline() if model_id.lower() == "random" else Baseline(model_id.lower())
    if provider == "hf":
        require_local("An hf/ model")
        from statebench_core.models.hf.model import HuggingFaceModel

        return HuggingFaceModel(model_id, options)
    if provider == "lab":
        require_local("A lab/ model")
        from statebench_core.lab.model import LabModel

        return LabModel(model_id)
    module = import_module(f"statebench_core.models.remote.{provider}")
    model: Model = getattr(module, PROVIDERS[provider][1])(model_id, options)
    return model


def _check_options(provider: str, options: ModelOptions) -> None:
    """An option that would be ignored is refused: the results would carry a setting they never had."""
    for option in fields(ModelOptions):
        if getattr(options, option.name) != option.default and option.name not in PROVIDERS[provider][0]:
            takers = ", ".join(f"{name}/" for name, (taken, _) in PROVIDERS.items() if option.name in taken)
            flag = "no-chat" if option.name == "chat" else option.name.replace("_", "-")
            raise WorkbenchError(f"--{flag} does not apply to {provider}/ models. Drop it, or use {takers}.")


def list_offered(provider: str, options: ModelOptions) -> list[str]:
    """The models that a key or a server offers."""
    if provider.lower().rstrip("/") == "lab":
        return [name for name in suggested_models() if name.startswith("lab/")]
    remote = [name for name, (_, class_name) in PROVIDERS.items() if class_name]
    if (provider := provider.lower().rstrip("/")) not in remote:
        raise unknown("provider with a list of models", provider, [*remote, "lab"])
    from statebench_core.models.remote.base import RemoteModel

    model = find_model(f"{provider}/models", options)
    assert isinstance(model, RemoteModel)
    return model.offered()
