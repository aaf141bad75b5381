"""Matrix products take most of a network's time. Weights that are laid out once for the processor make them faster."""

import math
from collections import Counter
from typing import Any

import torch
from torch import Tensor, nn

from statebench_core.models.hf.likelihood import is_maskable
from statebench_core.models.hf.memory import release
from statebench_core.models.hf.quantisation import quantisation_of

_MEASURED = ("AVX2", "AVX512")
# The largest weight is scaled to just under float16's limit, so that the smallest keep their digits.
_TOP_EXPONENT = 15


def has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 numbers itself."""
    capabilities: Any = getattr(torch.cpu, "get_capabilities", dict)()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


class PackedLinear(nn.Module):
    """The same product in the same precision, by oneDNN, as torch's own compiler does it."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), None)
        self.bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(x, self._packed, self.bias, "none", [], "")
        return product


class NarrowLinear(nn.Module):
    """The same product in float32, by FBGEMM, from weights that are kept in 16 bits and widened as they are read.

    Most models are published in 16 bits, so nothing is lost, and each pass reads half as much memory.
    """

    def __init__(self, scaled: Tensor, scale: float, bias: Tensor | None) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(scaled, None if bias is None else bias.float() * scale)
        self._unscale = 1 / scale

    def forward(self, x: Tensor) -> Tensor:
        product: Tensor = torch.ops.quantized.linear_dynamic_fp16(x.float(), self._packed)
        return product.mul_(self._unscale).to(x.dtype)


def _packed(linear: nn.Linear) -> nn.Module:
    weight = linear.weight.detach()
    if weight.dtype == torch.bfloat16 and has_bfloat16():
        return PackedLinear(linear)
    if "fbgemm" in torch.backends.quantized.supported_engines:
        # A power of two changes no digit.
        scale = 2.0 ** (_TOP_EXPONENT - math.frexp(float(weight.abs().max()))[1])
        scaled = weight.float() * scale
        if weight.dtype == torch.bfloat16 or torch.equal(scaled.half().float(), scaled):
            return NarrowLinear(scaled, scale, linear.bias)
    return PackedLinear(linear) if weight.dtype == torch.float32 else linear


def pack(network: Any) -> None:
    """Only where it has been measured, and only plain architectures: others read their layers' weights directly."""
    is_measured = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in _MEASURED  # type: ignore[no-untyped-call]
    can_gain = network.dtype in (torch.float32, torch.bfloat16)
    # Quantisation and adapters add steps of their own to a layer, which a packed layer would lose.
    has_bare_layers = not quantisation_of(network.config) and not hasattr(network, "peft_config")
    if is_measured and can_gain and has_bare_layers and network.device.type == "cpu" and is_maskable(network):
        uses = Counter(weight.data_ptr() for _, weight in network.named_parameters(remove_duplicate=False))
        # By name, so that each old layer is freed before the next is packed. The last is the largest, and goes first.
        for name in reversed([name for name, module in network.named_modules() if type(module) is nn.Linear]):
            linear = network.get_submodule(name)
            network.set_submodule(name, packed := _packed(linear))
            if packed is not linear and uses[linear.weight.data_ptr()] == 1:
                release(linear.weight)
