"""The two ways a layer can look at earlier statements: attention, and Gated DeltaNet."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from statebench_core.lab.delta_rule import delta_product

CONVOLUTION = 4
ROTARY_BASE = 10_000
BETA_OVERSHOOT = 0.05
LEAST_FORGETTING = 0.01


class Attention(nn.Module):
    """Causal softmax attention, with rotary positions or with none."""

    def __init__(self, width: int, heads: int, rotary: bool) -> None:
        super().__init__()
        self.heads, self.rotary = heads, rotary
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.output = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor, memory: None = None) -> tuple[Tensor, None]:
        queries, keys, values = _into_heads(self.project(x), self.heads)
        if self.rotary:
            queries, keys = _rotate(queries), _rotate(keys)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        return self.output(mixed.transpose(1, 2).flatten(2)), None


class Memory(NamedTuple):
    """All that a Gated DeltaNet layer keeps of the past. Its size does not depend on the length."""

    recent: Tensor
    state: Tensor


class GatedDeltaNet(nn.Module):
    """With `signed`, beta goes up to 2 and eigenvalues down to -1.

    With two `writes` to a statement it is DeltaProduct (Siems and others, arXiv 2502.10297).
    """

    def __init__(self, width: int, heads: int, signed: bool, writes: int = 1) -> None:
        super().__init__()
        self.heads, self.writes, self.max_beta = heads, writes, 2.0 if signed else 1.0
        # A query, then a key and a value for each write.
        self.parts = 1 + 2 * writes
        self.project = nn.Linear(width, self.parts * width, bias=False)
        # The convolution starts by passing on the current statement, with a little of the ones before.
        self.taps = nn.Parameter(torch.empty(CONVOLUTION, self.parts * width).uniform_(-0.1, 0.1))
        self.taps.data[-1] += 1
        self.beta = nn.Linear(width, heads * writes)
        self.forget = nn.Linear(width, heads)
        # Every head starts with a long memory, some much longer than others.
        self.forget.bias.data = torch.linspace(-7, -3, heads)
        self.gate = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width, bias=False)

    def gates(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Beta as (batch, writes * heads, time), and the logarithm of the decay as (batch, heads, time)."""
        # A sigmoid never reaches 0 or 1, and small errors add up over thousands of statements. So it is stretched
        # a little past both ends, and clipped.
        share = (self.beta(x).sigmoid() * (1 + 2 * BETA_OVERSHOOT) - BETA_OVERSHOOT).clamp(0, 1)
        # Softplus never reaches 0 either, so the memory would always leak. It is lowered and clipped at 0, but keeps
        # its unclipped gradient (a straight-through estimator), so that a head can learn to forget again.
        soft = functional.softplus(self.forget(x))
        forgetting = soft + ((soft - LEAST_FORGETTING).clamp(min=0) - soft).detach()
        return self.max_beta * share.mT, -forgetting.mT

    def forward(self, x: Tensor, memory: Memory | None = None) -> tuple[Tensor, Memory]:
        projected = self.project(x)
        recent = memory.recent if memory else projected.new_zeros(len(x), CONVOLUTION - 1, projected.shape[2])
        window = torch.cat([recent, projected], dim=1)
        queries, *written = _into_heads(self._convolve(window), self.heads, self.parts)
        keys, values = [_unit(key) for key in written[::2]], written[1::2]
        beta, log_decay = self.gates(x)
        betas = beta.chunk(self.writes, dim=1)
        mixed, state = delta_product(_unit(queries), keys, values, betas, log_decay, memory.state if memory else None)
        gated = mixed.transpose(1, 2).flatten(2) * functional.silu(self.gate(x))
        return self.output(gated), Memory(window[:, 1 - CONVOLUTION :], state)

    def _convolve(self, window: Tensor) -> Tensor:
        """Blend each channel with its last few values."""
        # conv2d on an image one pixel high is faster on a CPU than conv1d, because the channels stay last in memory.
        image, kernel = window.mT[:, :, None], self.taps.T[:, None, None]
        return functional.conv2d(image, kernel, groups=len(kernel))[:, :, 0].mT


def _into_heads(x: Tensor, heads: int, parts: int = 3) -> tuple[Tensor, ...]:
    """(batch, time, parts * width) to queries, keys and values, each (batch, heads, time, size)."""
    return tuple(part.transpose(1, 2) for part in torch.unflatten(x, 2, (parts, heads, -1)).unbind(2))


def _unit(x: Tensor) -> Tensor:
    return x * ((x * x).sum(-1, keepdim=True) + 1e-6).rsqrt()


def _rotate(x: Tensor) -> Tensor:
    """Turn each pair of channels by an angle that grows with the position."""
    first, second = x.chunk(2, dim=-1)
    time, pairs = first.shape[-2:]
    speeds = ROTARY_BASE ** -(torch.arange(pairs, device=x.device) / pairs)
    angles = torch.arange(time, device=x.device)[:, None] * speeds
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, first * sin + second * cos], dim=-1)
