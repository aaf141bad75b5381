"""Many short branches off one long text, which is computed once. Knows tokens, not text."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from statebench_core.models.base import Channel
from statebench_core.models.hf.likelihood import COPIED_CACHE_BYTES, is_maskable
from statebench_core.models.hf.network import Continuation, habits
from statebench_core.models.hf.prefixes import Tokens

# Attention in a packed pass is computed between all its tokens, masked or not, so a larger pass wastes more.
PACKED_TOKENS = 1_024
_ROWS_AT_ONCE = 8


class Branch(NamedTuple):
    """`tokens` follow the first `fork` tokens of the trunk. The last `keep` of them predict something of interest."""

    fork: int
    tokens: tuple[int, ...]
    keep: int


class Trunk(ABC):
    packed_tokens = 0
    """Branches off different forks may be asked together, up to this many tokens."""

    def __init__(self, network: Any, tokens: Tokens, channel: Channel) -> None:
        self._network, self._tokens, self._channel = network, tokens, channel
        self._state, self._read = Continuation(network, channel), 0

    def _read_to(self, end: int) -> None:
        if end > self._read:
            self._state.feed([self._tokens[self._read : end]])
            self._read = end

    @contextmanager
    def as_far_as(self, fork: int) -> Iterator[None]:
        """Ask inside this. Forks never go back."""
        self._read_to(fork)
        yield

    @abstractmethod
    def ask(self, branches: Sequence[Branch]) -> list[torch.Tensor]:
        """For each branch, the log-probabilities of whatever follows each of its kept tokens."""


class PackedTrunk(Trunk):
    """One row holds every distinct beginning of a branch, and a mask lets each token see only its own past."""

    packed_tokens = PACKED_TOKENS

    @contextmanager
    def as_far_as(self, fork: int) -> Iterator[None]:
        self._read_to(fork)
        self._places: dict[tuple[int, tuple[int, ...]], int] = {}
        self._cached = self._read
        with self._state.detour():
            yield

    @torch.inference_mode()
    def ask(self, branches: Sequence[Branch]) -> list[torch.Tensor]:
        self._channel.check()
        new: list[tuple[int, int, list[int]]] = []
        kept: list[int] = []
        for fork, tokens, keep in branches:
            path: list[int] = []
            for end, token in enumerate(tokens, 1):
                key, is_kept = (fork, tokens[:end]), end > len(tokens) - keep
                # An earlier pass leaves its keys and values behind, but not its logits.
                if key not in self._places or (is_kept and self._places[key] < self._cached):
                    self._places[key] = self._cached + len(new)
                    new.append((token, fork, [*path, self._places[key]]))
                path.append(self._places[key])
            kept += [place - self._cached for place in path[-keep:]]
        self._cached += len(new)
        dtype, device = self._network.dtype, self._network.device
        mask = torch.full((len(new), self._cached), torch.finfo(dtype).min, dtype=dtype)
        for row, (_, fork, path) in zip(mask, new, strict=True):
            row[:fork] = row[path] = 0
        logits = self._network(
            input_ids=torch.tensor([[token for token, _, _ in new]], device=device),
            position_ids=torch.tensor([[fork + len(path) - 1 for _, fork, path in new]], device=device),
            attention_mask=mask[None, None].to(device),
            cache=self._state.cache,
            use_cache=True,
            logits_to_keep=torch.tensor(kept, device=device),
        ).logits[0]
        return list(logits.float().log_softmax(-1).split([branch.keep for branch in branches]))


class CopiedTrunk(Trunk):
    """For recurrent, hybrid and windowed layers, which no mask can make forget a sibling."""

    @torch.inference_mode()
    def ask(self, branches: Sequence[Branch]) -> list[torch.Tensor]:
        # Padding could take a short branch past the point where long RoPE switches.
        if self._state.cache_bytes > COPIED_CACHE_BYTES or habits(self._network).rope_switch < math.inf:
            logits = list(map(self._alone, branches))
        else:
            starts = range(0, len(branches), _ROWS_AT_ONCE)
            logits = [rows for start in starts for rows in self._together(branches[start : start + _ROWS_AT_ONCE])]
        return [rows.float().log_softmax(-1) for rows in logits]

    def _alone(self, branch: Branch) -> torch.Tensor:
        with self._state.detour():
            self._state.feed([branch.tokens], keep=branch.keep)
            return self._state.logits[0]

    def _together(self, branches: Sequence[Branch]) -> list[torch.Tensor]:
        """Padding follows all that is read, so it is never seen."""
        width = max(len(branch.tokens) for branch in branches)
        first = min(len(branch.tokens) - branch.keep for branch in branches)
        state = Continuation(self._network, self._channel, copy.deepcopy(self._state.cache), self._tokens[: self._read])
        state.widen(len(branches))
        state.feed([(branch.tokens + branch.tokens[-1:] * width)[:width] for branch in branches], keep=width - first)
        return [
            logits[: len(branch.tokens) - first][-branch.keep :]
            for logits, branch in zip(state.logits, branches, strict=True)
        ]


def trunk_for(network: Any, tokens: Tokens, channel: Channel) -> Trunk:
    kind = PackedTrunk if is_maskable(network) else CopiedTrunk
    return kind(network, tokens, channel)
