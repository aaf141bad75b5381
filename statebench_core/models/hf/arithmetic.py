"""Attention scores in float32, also where transformers would compute them in a network's own 16 bits.

The scores of some models are large and close together. In 16 bits they round to the same number, and other tokens win.
"""

import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

FUSED, EAGER = "statebench_fused", "statebench_eager"
# On these devices, torch's fused attention keeps its scores in float32 by itself.
_WIDE_DEVICES = ("cpu", "cuda")
_SDPA = AttentionInterface()["sdpa"]  # type: ignore[no-untyped-call]


def rounds_its_scores(network: Any, dtype: torch.dtype, device: str) -> bool:
    """Whether transformers would compute this network's scores in 16 bits. Its weights need not be loaded."""
    if dtype.itemsize >= 4 or not _own_attention(network):
        return False
    return network.config._attn_implementation == "eager" or device not in _WIDE_DEVICES


def use_float32_scores(network: Any) -> None:
    if rounds_its_scores(network, network.dtype, network.device.type):
        network.set_attn_implementation(EAGER if network.config._attn_implementation == "eager" else FUSED)


def _own_attention(module: Any) -> Any:
    """The architecture's step-by-step attention. None if it has no attention, or none that can be replaced."""
    for part in module.modules():
        if function := getattr(sys.modules[type(part).__module__], "eager_attention_forward", None):
            return function
    return None


def fused_attention(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> Any:
    if query.device.type in _WIDE_DEVICES:
        return _SDPA(module, query, key, value, mask, **options)
    return _in_float32(_SDPA, module, query, key, value, mask, **options)


def _eager_attention(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> Any:
    return _in_float32(_own_attention(module), module, query, key, value, mask, **options)


def _in_float32(
    attention: Callable[..., Any], module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any
) -> tuple[Tensor, None]:
    if mask is not None and mask.is_floating_point():
        mask = mask.float()
    output, _ = attention(module, query.float(), key.float(), value.float(), mask, **options)
    return output.to(query.dtype), None


AttentionInterface.register(FUSED, fused_attention)
AttentionInterface.register(EAGER, _eager_attention)
AttentionMaskInterface.register(FUSED, AttentionMaskInterface()["sdpa"])  # type: ignore[no-untyped-call]
AttentionMaskInterface.register(EAGER, AttentionMaskInterface()["eager"])  # type: ignore[no-untyped-call]
