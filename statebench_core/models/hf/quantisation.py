"""What a checkpoint's quantisation allows."""

from typing import Any

from transformers.quantizers.auto import AUTO_QUANTIZER_MAPPING

from statebench_core.errors import WorkbenchError


def quantisation_of(config: Any) -> dict[str, Any]:
    """Empty for a checkpoint that is not quantised."""
    for holder in (config, config.get_text_config()):
        if stated := getattr(holder, "quantization_config", None):
            # It is a record in the file, and an object once the weights are loaded.
            return dict(stated if isinstance(stated, dict) else stated.to_dict())
    return {}


def check_quantisation(config: Any, location: str) -> None:
    """transformers would load the weights of a method that it does not know without their scales, and say nothing."""
    stated = quantisation_of(config)
    method = stated.get("quant_method")
    is_bitsandbytes = stated.get("load_in_4bit") or stated.get("load_in_8bit")
    if stated and not is_bitsandbytes and method not in AUTO_QUANTIZER_MAPPING:
        by_what = f"by {method!s:.40}" if method else "for another runtime, such as MLX"
        raise WorkbenchError(
            f"{location} is quantised {by_what}, which transformers cannot read. "
            "Use the original checkpoint, or serve this one and use server/."
        )


def quantises_activations(config: Any) -> bool:
    return bool(_activation_schemes(config))


def needs_plain_passes(config: Any) -> bool:
    """Whether a token's result would change if the pass held other sequences too, or went round transformers' cache.

    That is so where one scale is measured on all the tokens of a pass, or where the cache itself is quantised.
    """
    shares_a_scale = any(
        each.get("dynamic") and each.get("strategy") == "tensor" for each in _activation_schemes(config)
    )
    return shares_a_scale or bool(quantisation_of(config).get("kv_cache_scheme"))


def _activation_schemes(config: Any) -> list[dict[str, Any]]:
    """As compressed-tensors states them."""
    groups = (quantisation_of(config).get("config_groups") or {}).values()
    sides = ("input_activations", "output_activations")
    return [group[side] for group in groups if isinstance(group, dict) for side in sides if group.get(side)]
