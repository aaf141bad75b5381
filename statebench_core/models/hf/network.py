"""Forward passes that compute a prompt once and continue from its cache. Knows tokens, not text."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from statebench_core.models.base import Channel

# Bounds activation memory, and how long a Stop can wait.
PREFILL_CHUNK = 2048
# Scoring the options as one batch copies the cache five times, which only short prompts can afford.
BATCHED_PROMPT_LIMIT = 4096


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


class Continuation:
    """A sequence being extended. `logits` are those of the last tokens fed."""

    def __init__(self, network: Any, channel: Channel) -> None:
        self._network, self._channel = network, channel
        self._cache: Any = None
        self.logits = torch.empty(0)

    @torch.inference_mode()
    def feed(self, rows: Sequence[Sequence[int]], keep: int = 1) -> None:
        tokens = torch.tensor(rows, device=self._network.device)
        # Cut from the end, so that the last piece holds all the positions to keep.
        step = max(PREFILL_CHUNK, keep)
        for stop in reversed(range(tokens.shape[1], 0, -step)):
            self._channel.check()
            piece = tokens[:, max(0, stop - step) : stop]
            output = self._network(input_ids=piece, cache=self._cache, use_cache=True, logits_to_keep=keep)
            self._cache, self.logits = output.cache, output.logits[:, -keep:]

    @torch.inference_mode()
    def widen(self, rows: int) -> None:
        # Beam search's reordering is the one way to repeat a row that every kind of cache implements.
        self._cache.reorder_cache(torch.zeros(rows, dtype=torch.long, device=self._network.device))

    @torch.inference_mode()
    def fork(self) -> "Continuation":
        twin = Continuation(self._network, self._channel)
        twin._cache = copy.deepcopy(self._cache)
        return twin

    def greedy(self, limit: int) -> Iterator[int]:
        """The likeliest next tokens. Each is fed only once the one after it is asked for."""
        for produced in range(1, limit + 1):
            token = int(self.logits[0, -1].argmax())
            yield token
            if produced < limit:
                self.feed([[token]])


def common_length(sequences: Sequence[Sequence[int]]) -> int:
    for position, tokens in enumerate(zip(*sequences, strict=False)):
        if len(set(tokens)) > 1:
            return position
    return min(map(len, sequences))


def _total_logprob(logits: torch.Tensor, tokens: Sequence[int]) -> float:
    logprobs = logits[: len(tokens)].float().log_softmax(-1)
    return float(logprobs[range(len(tokens)), list(tokens)].sum()) if tokens else 0.0


@torch.inference_mode()
def score_options(
    network: Any, context: Sequence[int], options: Sequence[Sequence[int]], channel: Channel
) -> list[float]:
    """Each option's total log-probability after `context`. No option may be empty."""
    # The opening that all options share rides along with the prompt.
    shared = min(common_length(options), min(map(len, options)) - 1)
    opening = list(options[0][:shared])
    state = Continuation(network, channel)
    state.feed([[*context, *opening]], keep=shared + 1)
    totals = [_total_logprob(state.logits[0], option[: shared + 1]) for option in options]

    tails = [list(option[shared:]) for option in options]
    width = max(map(len, tails)) - 1
    if not width:
        return totals
    # Padding follows all that is scored, so no causal model can see it.
    inputs = [(tail + tail[-1:] * width)[:width] for tail in tails]
    if len(context) <= BATCHED_PROMPT_LIMIT:
        state.widen(len(options))
        state.feed(inputs, keep=width)
        logits = list(state.logits)
    else:
        logits = []
        for row in inputs:
            branch = state.fork()
            branch.feed([row], keep=width)
            logits.append(branch.logits[0])
    return [
        total + _total_logprob(rows, tail[1:])
        for total, rows, tail in zip(totals, logits, tails, strict=True)
    ]
