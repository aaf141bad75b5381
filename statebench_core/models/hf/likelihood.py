"""Score options as continuations of a prompt, computing nothing twice."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache

from statebench_core.models.base import Channel
from statebench_core.models.hf.network import Continuation, habits, is_plain

# Scoring the options as one batch, and keeping openings, both copy the cache. Only a small one is copied.
COPIED_CACHE_BYTES = 64 * 2**20
# Architectures whose attention is known to obey any mask and any position ids.
PLAIN_ATTENTION = ("llama", "gpt2", "qwen2", "qwen3", "olmo2")
# Tiers share their instruction and first lines. Going on from a cache needs an explicit mask, though,
# which for a long prompt costs more than it saves.
OPENING_TOKENS, RESUMED_PROMPT_LIMIT, OPENINGS_KEPT = 112, 640, 16

Tokens = Sequence[int]


def common_length(sequences: Sequence[Tokens]) -> int:
    for position, tokens in enumerate(zip(*sequences, strict=False)):
        if len(set(tokens)) > 1:
            return position
    return min(map(len, sequences))


def _total_logprob(logits: torch.Tensor, tokens: Tokens) -> float:
    logprobs = logits[: len(tokens)].float().log_softmax(-1)
    return float(logprobs[range(len(tokens)), list(tokens)].sum()) if tokens else 0.0


def _first_tokens(cache: Any, count: int) -> DynamicCache:
    shorter = DynamicCache()
    for index, layer in enumerate(cache.layers):
        shorter.update(layer.keys[..., :count, :].clone(), layer.values[..., :count, :].clone(), index)
    return shorter


class Scorer:
    def __init__(self, network: Any) -> None:
        self._network = network
        self._openings: deque[tuple[Tokens, DynamicCache]] = deque(maxlen=OPENINGS_KEPT)

    @torch.inference_mode()
    def score(self, context: Tokens, options: Sequence[Tokens], channel: Channel) -> list[float]:
        """Each option's total log-probability after `context`. No option may be empty."""
        switch = habits(self._network).rope_switch
        if not habits(self._network).cache_name or len(context) <= switch < len(context) + max(map(len, options)):
            return [self._whole(context, option, channel) for option in options]
        # The tokens that all options start with ride along with the prompt.
        shared = min(common_length(options), min(map(len, options)) - 1)
        state, known = self._resume(context, channel)
        state.feed([[*context[known:], *options[0][:shared]]], keep=shared + 1)
        totals = [_total_logprob(state.logits[0], option[: shared + 1]) for option in options]

        tails = [list(option[shared:]) for option in options]
        if max(map(len, tails)) == 1:
            return totals
        if self._network.config.model_type in PLAIN_ATTENTION and is_plain(state.cache) and switch == math.inf:
            opening_bytes = state.cache_bytes * OPENING_TOKENS / (len(context) + shared)
            if self._network.device.type == "cpu" and opening_bytes <= COPIED_CACHE_BYTES:
                self._openings.append((context[:OPENING_TOKENS], _first_tokens(state.cache, OPENING_TOKENS)))
            logits = self._as_tree(state, len(context) + shared, tails)
        else:
            logits = self._as_rows(state, tails)
        return [total + _total_logprob(rows, tail[1:]) for total, rows, tail in zip(totals, logits, tails, strict=True)]

    def _whole(self, context: Tokens, option: Tokens, channel: Channel) -> float:
        """For when the prompt's own pass cannot be reused."""
        state = Continuation(self._network, channel)
        state.feed([[*context, *option]], keep=len(option) + 1)
        return _total_logprob(state.logits[0], option)

    def _resume(self, context: Tokens, channel: Channel) -> tuple[Continuation, int]:
        """Start from the recent prompt that begins most like this one. Returns how many tokens that covers."""
        recent = list(self._openings) if len(context) <= RESUMED_PROMPT_LIMIT else []
        matches = [(common_length([tokens, context[:-1]]), cache) for tokens, cache in recent]
        known, cache = max(matches, key=lambda match: match[0], default=(0, None))
        opening = _first_tokens(cache, known) if known else None
        return Continuation(self._network, channel, opening, context[:known]), known

    def _as_tree(self, state: Continuation, start: int, tails: list[list[int]]) -> list[torch.Tensor]:
        """One row holds every distinct beginning of an option, and a mask lets each token see only its own past."""
        nodes: dict[tuple[int, ...], int] = {}
        paths = [[nodes.setdefault(tuple(tail[:end]), len(nodes)) for end in range(1, len(tail))] for tail in tails]
        dtype, device = self._network.dtype, self._network.device
        mask = torch.zeros(len(nodes), start + len(nodes), dtype=dtype)
        mask[:, start:] = torch.finfo(dtype).min
        for path in paths:
            for depth, node in enumerate(path):
                mask[node, [start + ancestor for ancestor in path[: depth + 1]]] = 0
        logits = self._network(
            input_ids=torch.tensor([[node[-1] for node in nodes]], device=device),
            position_ids=torch.tensor([[start + len(node) - 1 for node in nodes]], device=device),
            attention_mask=mask[None, None].to(device),
            cache=state.cache,
            use_cache=True,
        ).logits[0]
        return [logits[path] for path in paths]

    def _as_rows(self, state: Continuation, tails: list[list[int]]) -> list[torch.Tensor]:
        """Works with any cache, recurrent ones included. Padding follows all that is scored, so it is never seen."""
        width = max(map(len, tails)) - 1
        rows = [(tail + tail[-1:] * width)[:width] for tail in tails]
        if state.cache_bytes <= COPIED_CACHE_BYTES:
            state.widen(len(rows))
            state.feed(rows, keep=width)
            return list(state.logits)
        logits = []
        for row in rows:
            with state.detour():
                state.feed([row], keep=width)
                logits.append(state.logits[0])
        return logits
