"""Putting a PEFT adapter, such as a LoRA, on its base model."""

from collections.abc import Collection
from importlib.util import find_spec
from typing import Any

from safetensors import safe_open

from statebench_core.errors import WorkbenchError
from statebench_core.models.hf.files import ADAPTER_CONFIG, ADAPTER_WEIGHTS, Source, explained

_MERGE = "Merge it into its base model with peft's merge_and_unload, and give the folder of the merged model."


def check_adapter(source: Source) -> None:
    stated = source.read_json(ADAPTER_CONFIG)
    # These work through peft's own way of generating, which would be passed by here.
    if stated.get("num_virtual_tokens") or stated.get("alora_invocation_tokens"):
        raise WorkbenchError(
            f"The adapter in {source.location} adds tokens to the prompt or waits for some, which cannot be run here. "
            "Serve it and use server/."
        )
    if not find_spec("peft"):
        raise WorkbenchError(
            f"{source.location} is an adapter, which needs peft. Add that with `pip install peft`, or merge the "
            "adapter into its base model and give the folder of the merged model."
        )


def add_adapter(network: Any, source: Source) -> None:
    """It stays a layer of its own. Merging it into weights of 16 bits or fewer would round much of it away."""
    with explained(source.location):
        if (tokens := _vocabulary_size(network, source)) and tokens != network.get_input_embeddings().num_embeddings:
            network.resize_token_embeddings(tokens, mean_resizing=False)
    try:
        report = network.load_adapter(str(source.folder))
    except (ValueError, RuntimeError) as error:
        with explained(source.location, f"It may not have been trained on {source.whole.location}. {_MERGE}"):
            raise error
    mended = _load_magnitudes(network, source, report.missing_keys)
    # transformers passes over these, and the results would be the base model's under the adapter's name.
    if unused := (set(report.missing_keys) - mended) or (set(report.unexpected_keys) - mended):
        raise WorkbenchError(
            f"The adapter in {source.location} does not fit {source.whole.location}: "
            f"{min(unused):.120} is in only one of them. {_MERGE}"
        )


def _load_magnitudes(network: Any, source: Source, missing: Collection[str]) -> set[str]:
    """transformers leaves out the magnitudes of a DoRA. Returns the names under which it reported them."""
    if not any("lora_magnitude_vector" in name for name in missing):
        return set()
    from peft import load_peft_weights

    saved = load_peft_weights(str(source.folder), device="cpu")
    renamed = {f"{name.removeprefix('base_model.model.')}.default.weight": weight for name, weight in saved.items()}
    magnitudes = {name: weight for name, weight in renamed.items() if name in missing}
    network.load_state_dict(magnitudes, strict=False)
    return {*magnitudes, *(name.removesuffix(".weight") for name in magnitudes)}


def _vocabulary_size(network: Any, source: Source) -> int | None:
    """Training may have added tokens, and the adapter then brings its own embeddings."""
    path = source.folder / ADAPTER_WEIGHTS[0]
    if not path.is_file():
        return None
    embeddings = network.get_input_embeddings()
    name = next(name for name, module in network.named_modules() if module is embeddings)
    with safe_open(path, "pt") as weights:
        for key in weights.keys():  # noqa: SIM118
            if key.endswith((f"{name}.weight", f"{name}.base_layer.weight")):
                return int(weights.get_slice(key).get_shape()[0])
    return None
