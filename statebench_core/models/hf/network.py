"""Forward passes that compute a prompt once and continue from its cache. Knows tokens, not text."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import torch
from transformers.cache_utils import DynamicLayer

from statebench_core.models.base import Channel

# Bounds activation memory, and how long a Stop can wait.
PREFILL_CHUNK = 2048


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


_takes_pieces: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()


def takes_pieces(network: Any) -> bool:
    """Whether several tokens at once can follow a cache. Mamba's layers silently forget their state if they do."""
    if network not in _takes_pieces:
        _takes_pieces[network] = _try_pieces(network)
    return _takes_pieces[network]


@torch.inference_mode()
def _try_pieces(network: Any) -> bool:
    def last_logits(*lengths: int) -> torch.Tensor:
        cache = None
        for piece in torch.split(tokens, list(lengths), dim=1):
            output = network(input_ids=piece, cache=cache, use_cache=True)
            cache = output.cache
        logits: torch.Tensor = output.logits[0, -1].float()
        return logits

    tokens = torch.arange(40, 56, device=network.device)[None]
    whole = network(input_ids=tokens, use_cache=True)
    if all(type(layer) is DynamicLayer for layer in whole.cache.layers):
        return True
    # Single steps are always right, so their error measures the rounding.
    error, rounding = ((last_logits(*cut) - whole.logits[0, -1]).abs().max() for cut in ((14, 2), (14, 1, 1)))
    return bool(error <= 4 * rounding + 1e-4)


class Continuation:
    """A sequence being extended. `logits` are those of the last tokens fed."""

    def __init__(self, network: Any, channel: Channel, cache: Any = None) -> None:
        self._network, self._channel = network, channel
        self.cache = cache
        self.logits = torch.empty(0)

    @torch.inference_mode()
    def feed(self, rows: Sequence[Sequence[int]], keep: int = 1) -> None:
        tokens = torch.tensor(rows, device=self._network.device)
        length = tokens.shape[1]
        step = max(PREFILL_CHUNK, keep)
        if not takes_pieces(self._network):
            step = length if self.cache is None else 1
        logits = []
        # Cut from the end, so that the last piece holds as many of the positions to keep as it can.
        for stop in reversed(range(length, 0, -step)):
            self._channel.check()
            piece = tokens[:, max(0, stop - step) : stop]
            output = self._network(input_ids=piece, cache=self.cache, use_cache=True, logits_to_keep=min(keep, step))
            self.cache = output.cache
            if stop > length - keep:
                logits.append(output.logits[:, -keep:])
        self.logits = torch.cat(logits, dim=1)

    @torch.inference_mode()
    def widen(self, rows: int) -> None:
        # Beam search's reordering is the one way to repeat a row that every kind of cache implements.
        self.cache.reorder_cache(torch.zeros(rows, dtype=torch.long, device=self._network.device))

    @torch.inference_mode()
    def fork(self) -> "Continuation":
        return Continuation(self._network, self._channel, copy.deepcopy(self.cache))

    def greedy(self, limit: int) -> Iterator[int]:
        """The likeliest next tokens. Each is fed only once the one after it is asked for."""
        for produced in range(1, limit + 1):
            token = int(self.logits[0, -1].argmax())
            yield token
            if produced < limit:
                self.feed([[token]])
