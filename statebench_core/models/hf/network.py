"""Forward passes that compute a prompt once and continue from its cache. Knows tokens, not text."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from statebench_core.models.base import Channel

# Bounds activation memory, and how long a Stop can wait.
PREFILL_CHUNK = 2048


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


class Continuation:
    """A sequence being extended. `logits` are those of the last tokens fed."""

    def __init__(self, network: Any, channel: Channel, cache: Any = None) -> None:
        self._network, self._channel = network, channel
        self.cache = cache
        self.logits = torch.empty(0)

    @torch.inference_mode()
    def feed(self, rows: Sequence[Sequence[int]], keep: int = 1) -> None:
        tokens = torch.tensor(rows, device=self._network.device)
        # Cut from the end, so that the last piece holds all the positions to keep.
        step = max(PREFILL_CHUNK, keep)
        for stop in reversed(range(tokens.shape[1], 0, -step)):
            self._channel.check()
            piece = tokens[:, max(0, stop - step) : stop]
            output = self._network(input_ids=piece, cache=self.cache, use_cache=True, logits_to_keep=keep)
            self.cache, self.logits = output.cache, output.logits[:, -keep:]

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
