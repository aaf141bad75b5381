"""Matrix products are four fifths of a short problem's time. oneDNN does them faster than torch's default library."""

from typing import Any

import torch
from torch import Tensor, nn

from statebench_core.models.hf.likelihood import is_maskable

_MEASURED = ("AVX2", "AVX512")


class PackedLinear(nn.Module):
    """The same product in float32, from weights laid out once for the processor, as torch's own compiler does."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), None)
        self.bias = linear.bias

    def forward(self, x: Tensor) -> Tensor:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(x, self._packed, self.bias, "none", [], "")
        return product


def pack(network: Any) -> None:
    """Only where it has been measured, and only plain architectures: others read their layers' weights directly."""
    is_measured = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in _MEASURED  # type: ignore[no-untyped-call]
    if is_measured and network.device.type == "cpu" and network.dtype == torch.float32 and is_maskable(network):
        # By name, so that each old layer is freed before the next is packed.
        for name in [name for name, module in network.named_modules() if type(module) is nn.Linear]:
            network.set_submodule(name, PackedLinear(network.get_submodule(name)))
