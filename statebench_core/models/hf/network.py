"""Forward passes that compute a prompt once and continue from its cache. Knows tokens, not text."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import torch
from transformers.cache_utils import Cache, DynamicLayer, DynamicSlidingWindowLayer

from statebench_core.models.base import Channel
from statebench_core.models.hf.window import position_scalings

# Bounds activation memory, and how long a Stop can wait.
PREFILL_CHUNK = 2048


def rope_switch(config: Any) -> float:
    """Long RoPE encodes every position of a pass differently once the pass goes beyond this many tokens."""
    kinds = [kind for kind in position_scalings(config.get_text_config()) if kind["rope_type"] == "longrope"]
    return min((kind["original_max_position_embeddings"] for kind in kinds), default=math.inf)


@dataclass(frozen=True)
class Habits:
    """How a network goes on from what it has read. Found by trying it, because architectures do not say."""

    cache_name: str | None
    """The argument and the output that carry its past. With None, each pass must read the sequence from its start."""
    takes_pieces: bool
    """Several tokens at once can follow a cache. Mamba's layers silently forget their state if they do."""
    rope_switch: float


_habits: WeakKeyDictionary[Any, Habits] = WeakKeyDictionary()


def habits(network: Any) -> Habits:
    if network not in _habits:
        _habits[network] = Habits(*_try_pieces(network), rope_switch(network.config))
    return _habits[network]


@torch.inference_mode()
def _try_pieces(network: Any) -> tuple[str | None, bool]:
    tokens = torch.arange(40, 56, device=network.device)[None]
    whole = network(input_ids=tokens, use_cache=True)
    name = next((name for name in ("cache", "state") if whole.get(name) is not None), None)
    if name is None:
        return None, False
    if is_plain(whole[name]):
        return name, True

    def error(*lengths: int) -> float:
        cache = None
        for piece in torch.split(tokens, list(lengths), dim=1):
            output = network(input_ids=piece, use_cache=True, **{name: cache})
            cache = output[name]
        return float((output.logits[0, -1].float() - whole.logits[0, -1]).abs().max())

    # Single steps should differ from the whole by rounding alone. Bamba's lose their place in the sequence.
    rounding = error(14, 1, 1)
    if rounding > max(5e-3, 16 * torch.finfo(network.dtype).eps * float(whole.logits.abs().max())):
        return None, False
    return name, error(14, 2) <= 4 * rounding + 1e-4


def is_plain(cache: Any) -> bool:
    """Whether it holds the keys and values of every token, and nothing else."""
    return all(type(layer) is DynamicLayer for layer in getattr(cache, "layers", [None]))


class Continuation:
    """A sequence being extended. `logits` are those of the last tokens fed."""

    def __init__(self, network: Any, channel: Channel, cache: Any = None, tokens: Sequence[int] = ()) -> None:
        """`cache` is what reading `tokens` left."""
        self._network, self._channel, self._habits = network, channel, habits(network)
        self._tokens = torch.tensor([tokens], dtype=torch.long, device=network.device)
        self.cache = cache
        self.logits = torch.empty(0)

    @torch.inference_mode()
    def feed(self, rows: Sequence[Sequence[int]], keep: int = 1) -> None:
        start = self._tokens.shape[1]
        self._tokens = torch.cat([self._tokens, torch.tensor(rows, device=self._network.device)], dim=1)
        end, name = self._tokens.shape[1], self._habits.cache_name
        if name is None or start <= self._habits.rope_switch < end:
            start, self.cache = 0, None
        logits = []
        for stop in self._stops(start, end, keep):
            self._channel.check()
            past = {name: self.cache} if name else {}
            piece, start = self._tokens[:, start:stop], stop
            output = self._network(input_ids=piece, use_cache=bool(name), logits_to_keep=keep, **past)
            self.cache = output[name] if name else None
            if stop > end - keep:
                logits.append(output.logits[:, -keep:])
        self.logits = torch.cat(logits, dim=1)[:, -keep:]

    def _stops(self, start: int, end: int, keep: int) -> list[int]:
        """Where each pass ends."""
        if not self._habits.takes_pieces:
            return list(range(start + 1, end + 1)) if start else [end]
        # Cut from the end, so that the last piece holds all the positions to keep.
        stops = reversed(range(end, start, -max(PREFILL_CHUNK, keep)))
        return [stop for stop in stops if not stop <= self._habits.rope_switch < end]

    @property
    def cache_bytes(self) -> float:
        """Infinite for a cache whose make-up is unknown."""
        if not isinstance(self.cache, Cache) or not hasattr(self.cache, "layers"):
            return math.inf
        parts = [part for layer in self.cache.layers for part in vars(layer).values()]
        parts += [state for part in parts if isinstance(part, dict) for state in part.values()]
        return sum(part.nbytes for part in parts if isinstance(part, torch.Tensor))

    @torch.inference_mode()
    def widen(self, rows: int) -> None:
        # Beam search's reordering is the one way to repeat a row that every kind of cache layer implements.
        self.cache.reorder_cache(torch.zeros(rows, dtype=torch.long, device=self._network.device))
        self._tokens = self._tokens.expand(rows, -1)

    @contextmanager
    def detour(self) -> Iterator[None]:
        """Forget on leaving what was fed inside. Only recurrent states are copied, never keys and values."""
        layers = getattr(self.cache, "layers", [])
        growing = [layer for layer in layers if type(layer) is DynamicLayer]
        sliding = [layer for layer in layers if type(layer) is DynamicSlidingWindowLayer]
        shared = [*growing, *(tensor for layer in sliding for tensor in (layer.keys, layer.values))]
        with torch.inference_mode():
            before = copy.deepcopy(self.cache, memo={id(part): part for part in shared})
            tokens, logits = self._tokens, self.logits
            yield
            for layer in growing:
                layer.crop(min(0, tokens.shape[1] - layer.get_seq_length()))
        self.cache, self._tokens, self.logits = before, tokens, logits

    def after(self, tokens: Sequence[int]) -> torch.Tensor:
        self.feed([tokens])
        return self.logits[0, -1]
