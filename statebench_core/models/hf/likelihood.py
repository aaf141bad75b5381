"""Score options as continuations of a prompt, computing nothing twice."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from transformers import DynamicCache

from statebench_core.models.base import Channel
from statebench_core.models.hf.memory import free_memory
from statebench_core.models.hf.network import Continuation, habits, is_plain
from statebench_core.models.hf.prefixes import Prefixes, Tokens, common_length
from statebench_core.models.hf.quantisation import needs_plain_passes, quantises_activations

# Scoring the options as one batch copies the cache. Only a small one is copied.
COPIED_CACHE_BYTES = 64 * 2**20
# Architectures whose attention is known to obey any mask and any position ids.
PLAIN_ATTENTION = ("llama", "gpt2", "qwen2", "qwen3", "olmo2", "smollm3")
# One pass over a prompt and its options is quicker than two, and lets prompts share the text that they begin with.
# It needs an explicit mask, though, which for a long prompt costs more than it saves.
ONE_PASS_TOKENS = 640
# Of the memory that is free once the weights are loaded.
_PREFIX_MEMORY_SHARE = 0.05
# A piece that follows a cache attends to all of itself, masked or not, so a smaller piece wastes less.
CPU_PIECE_TOKENS = 512


def _total_logprob(logits: torch.Tensor, tokens: Tokens) -> float:
    logprobs = logits[: len(tokens)].float().log_softmax(-1)
    return float(logprobs[range(len(tokens)), list(tokens)].sum()) if tokens else 0.0


def is_maskable(network: Any) -> bool:
    # A plain architecture may still be set up with a sliding window, which the make-up of its cache gives away.
    config = network.config
    is_unbounded = config.model_type in PLAIN_ATTENTION and is_plain(DynamicCache(config=config))
    return is_unbounded and habits(network).rope_switch == math.inf


class Scorer:
    def __init__(self, network: Any) -> None:
        self._network = network
        self._prefixes, self._memory = Prefixes(), _PREFIX_MEMORY_SHARE * free_memory(network.device)

    @torch.inference_mode()
    def score(self, context: Tokens, options: Sequence[Tokens], channel: Channel) -> list[float]:
        """Each option's total log-probability after `context`. No option may be empty."""
        switch = habits(self._network).rope_switch
        crosses_the_switch = len(context) <= switch < len(context) + max(map(len, options))
        # Quantised activations turn a change in a sum's last digit into a whole step, so only the same pass agrees.
        is_quantised = quantises_activations(self._network.config) or needs_plain_passes(self._network.config)
        if not habits(self._network).cache_name or crosses_the_switch or is_quantised:
            return [self._whole(context, option, channel) for option in options]
        if is_maskable(self._network):
            return self._as_tree(context, options, channel)
        # The tokens that all options start with ride along with the prompt.
        shared = min(common_length(options), min(map(len, options)) - 1)
        state = Continuation(self._network, channel)
        state.feed([[*context, *options[0][:shared]]], keep=shared + 1)
        totals = [_total_logprob(state.logits[0], option[: shared + 1]) for option in options]

        tails = [list(option[shared:]) for option in options]
        if max(map(len, tails)) == 1:
            return totals
        logits = self._as_rows(state, tails)
        return [total + _total_logprob(rows, tail[1:]) for total, rows, tail in zip(totals, logits, tails, strict=True)]

    def _whole(self, context: Tokens, option: Tokens, channel: Channel) -> float:
        """For when the prompt's own pass cannot be reused."""
        state = Continuation(self._network, channel)
        state.feed([[*context, *option]], keep=len(option) + 1)
        return _total_logprob(state.logits[0], option)

    def _start(self, context: Tokens, channel: Channel) -> tuple[Any, int]:
        """A cache of some of the prompt, never of its last token, and how many tokens it covers."""
        if len(context) > ONE_PASS_TOKENS:
            state = Continuation(self._network, channel)
            step = CPU_PIECE_TOKENS if self._network.device.type == "cpu" else len(context)
            for start in range(0, len(context) - 1, step):
                state.feed([context[:-1][start : start + step]])
            return state.cache, len(context) - 1
        if not (pieces := self._prefixes.recall(context[:-1])):
            return None, 0
        known, cache = torch.cat(pieces, dim=3), DynamicCache()
        for index, (keys, values) in enumerate(known):
            cache.update(keys[None], values[None], index)
        return cache, known.shape[3]

    def _remember(self, context: Tokens, cache: Any) -> None:
        def cache_from(start: int) -> torch.Tensor:
            span = slice(start, len(context))
            return torch.stack(
                [torch.cat([each.keys[..., span, :], each.values[..., span, :]]) for each in cache.layers]
            )

        if len(context) <= ONE_PASS_TOKENS:
            self._prefixes.keep(context, cache_from)
            self._prefixes.shrink_to(self._memory)

    def _as_tree(self, context: Tokens, options: Sequence[Tokens], channel: Channel) -> list[float]:
        """One row holds the rest of the prompt and every distinct beginning of an option.

        A mask lets each token see only its own past. Node 0 is the prompt's last token.
        """
        cache, known = self._start(context, channel)
        channel.check()
        nodes: dict[tuple[int, ...], int] = {(): 0}
        paths = [[nodes.setdefault(tuple(each[:end]), len(nodes)) for end in range(len(each))] for each in options]
        branches, root = list(nodes)[1:], len(context) - 1
        sees = torch.ones(root + len(nodes) - known, root + len(nodes), dtype=torch.bool).tril(known)
        tree = sees[root - known :, root:].fill_(False)
        for path in paths:
            tree[torch.tensor(path)[:, None], path] = torch.ones(len(path), len(path), dtype=torch.bool).tril()
        dtype, device = self._network.dtype, self._network.device
        mask = torch.zeros(sees.shape, dtype=dtype).masked_fill_(~sees, torch.finfo(dtype).min)
        tokens = [*context[known:], *(branch[-1] for branch in branches)]
        positions = [*range(known, root + 1), *(root + len(branch) for branch in branches)]
        output = self._network(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=torch.tensor([positions], device=device),
            attention_mask=mask[None, None].to(device),
            cache=cache,
            use_cache=True,
            logits_to_keep=len(nodes),
        )
        self._remember(context, output.cache)
        logprobs = output.logits[0].float().log_softmax(-1)
        return [float(logprobs[path, list(option)].sum()) for path, option in zip(paths, options, strict=True)]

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
