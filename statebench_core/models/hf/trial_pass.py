"""Whether a network gives the same in a batch as by itself. Architectures do not say, so it is tried."""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor

from statebench_core.models.hf import arithmetic, attention
from statebench_core.models.hf.attention import Attended, Pass, Past, Piece, forward

_TOKENS = list(range(40, 56))
# In units of the precision's own rounding error. One layer rounds once, and a whole network many times.
_LAYER_ROUNDINGS, _NETWORK_ROUNDINGS = 2, 16
# In float32, the order in which sums are taken matters more than the last digit.
_LEAST_LAYER_TOLERANCE, _LEAST_NETWORK_TOLERANCE = 1e-3, 5e-3


@torch.inference_mode()
def prepare_for_batches(network: Any) -> Tensor | None:
    """Give the network our attention, and return an empty cache for it. If the trial fails, undo that and give None."""
    before = network.config._attn_implementation
    if before not in ("sdpa", arithmetic.FUSED):
        return None
    # An architecture that does not suit our attention may fail in any way.
    with suppress(Exception):
        network.set_attn_implementation(attention.NAME)
        layers: list[Attended] = []
        tokens = torch.tensor([_TOKENS], device=network.device)
        plain = network(input_ids=tokens, use_cache=True, statebench_record=layers)
        cache = torch.stack([torch.stack([each.keys[0], each.values[0]]) for each in plain.cache.layers])
        empty = cache[..., :0, :]
        if layers and all(_layer_agrees(layer, empty) for layer in layers) and _logits_agree(network, plain, empty):
            return empty
    network.set_attn_implementation(before)
    return None


def _layer_agrees(usual: Attended, empty: Tensor) -> bool:
    """Our attention is given the very inputs that the usual one had, so that little rounding has to be allowed for.

    In 16 bits the logits alone would hide a real difference, such as a bias or a mask of the layer's own.
    """
    past, outputs = Past(empty), []
    past.make_room(len(_TOKENS))
    # All but the last token are read as a prompt is, and the last as a reply's tokens are.
    for span in (slice(0, -1), slice(-1, None)):
        query, key, value = (each[:, span] for each in (usual.query, usual.key, usual.value))
        outputs.append(Pass([Piece(past, _TOKENS[span])]).attend(usual.layer, query, key, value, usual.scale))
        past.tokens += _TOKENS[span]
    tolerance = max(_LEAST_LAYER_TOLERANCE, _LAYER_ROUNDINGS * torch.finfo(usual.output.dtype).eps)
    return _largest(torch.cat(outputs) - usual.output) <= tolerance * _largest(usual.output)


def _logits_agree(network: Any, plain: Any, empty: Tensor) -> bool:
    """Two sequences share the passes, which shows whether anything besides attention mixes their tokens."""
    first, second = Past(empty), Past(empty)
    forward(network, [Piece(second, _TOKENS[::-1]), Piece(first, _TOKENS[:-1])])
    ours = forward(network, [Piece(first, _TOKENS[-1:]), Piece(second, _TOKENS)])[0]
    rounding = _NETWORK_ROUNDINGS * torch.finfo(network.dtype).eps * _largest(plain.logits)
    return _largest(ours - plain.logits[0, -1]) <= max(_LEAST_NETWORK_TOLERANCE, rounding)


def _largest(tensor: Tensor) -> float:
    return float(tensor.abs().max())
