"""Attention for many sequences in one pass, with no padding. Knows tensors, not tokens.

Every sequence's new tokens lie side by side in one row, so the network's matrix products serve them all at once. Only
attention must keep them apart. transformers lets us supply that one function, and runs the rest of the network itself.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

from statebench_core.models.hf.arithmetic import fused_attention

NAME = "statebench_batches"
# A sequence's cache grows by this many tokens at a time.
_GROWTH = 64


class Past:
    """The keys and values of one sequence, after those of the `opening` that it shares with others."""

    def __init__(self, empty: Tensor, opening: "Past | None" = None) -> None:
        """`empty` has the shape (layers, 2, heads, 0, width)."""
        self.cache, self.opening = empty, opening
        self.tokens: list[int] = []

    @property
    def shared(self) -> int:
        return len(self.opening.tokens) if self.opening else 0

    def make_room(self, count: int) -> None:
        known = len(self.tokens)
        if (needed := known + count) > self.cache.shape[3]:
            layers, two, heads, _, width = self.cache.shape
            cache = self.cache.new_empty(layers, two, heads, needed + max(_GROWTH, needed // 8), width)
            cache[..., :known, :] = self.cache[..., :known, :]
            self.cache = cache

    def take_over(self, unread: Sequence[int], pieces: Sequence[Tensor]) -> None:
        """`pieces` are the cache of the first `unread` tokens, as another sequence computed it."""
        self.make_room(len(unread))
        start = position = len(self.tokens)
        for piece in pieces:
            self.cache[..., position : position + piece.shape[3], :] = piece
            position += piece.shape[3]
        self.tokens += unread[: position - start]

    def cache_between(self, start: int, stop: int) -> Tensor:
        """Positions count from the start of the opening. `stop` lies after it."""
        own = self.cache[..., max(0, start - self.shared) : stop - self.shared, :]
        if self.opening and start < self.shared:
            return torch.cat([self.opening.cache[..., start : self.shared, :], own], dim=3)
        return own


class Piece(NamedTuple):
    """The tokens that one sequence adds in a pass."""

    past: Past
    tokens: Sequence[int]


class Pass:
    """One forward pass. Pieces of one token must come first, with those of one opening next to each other."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._single = [past for past, tokens in pieces if len(tokens) == 1]
        self._longer = pieces[len(self._single) :]
        # Views are made once for all layers: slicing in each layer would take longer than the arithmetic.
        self._ends = [past.cache[..., len(past.tokens), :].unbind() for past in self._single]
        self._keys = [past.cache[:, 0, :, : len(past.tokens) + 1].mT.unbind() for past in self._single]
        self._values = [past.cache[:, 1, :, : len(past.tokens) + 1].unbind() for past in self._single]
        self._scores: Tensor | None = None
        self._masks = [_causal_mask(past, len(tokens)) for past, tokens in self._longer]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """Each of the three has the shape (heads, tokens, width)."""
        new, start = torch.stack([key, value]), len(self._single)
        asking = _for_arithmetic(query)
        outputs = [self._attend_singly(layer, asking[:, :start] * scale, new[:, :, :start])] if start else []
        for (past, tokens), mask in zip(self._longer, self._masks, strict=True):
            here, known = slice(start, start + len(tokens)), len(past.tokens)
            past.cache[layer, :, :, known : known + len(tokens)] = new[:, :, here]
            seen = past.cache[layer, :, :, : known + len(tokens)]
            if past.opening:
                seen = torch.cat([past.opening.cache[layer, :, :, : past.shared], seen], dim=2)
            keys, values = _for_arithmetic(seen)[:, None]
            mixed = scaled_dot_product_attention(
                asking[None, :, here], keys, values, mask, scale=scale, enable_gqa=True
            )
            outputs.append(mixed[0].transpose(0, 1))
            start = here.stop
        return torch.cat(outputs).to(query.dtype)

    def _attend_singly(self, layer: int, query: Tensor, new: Tensor) -> Tensor:
        """For the sequences that add one token. An opening's keys are read once for all that share it."""
        heads, count, width = new.shape[1], query.shape[1], query.shape[2]
        # (sequences, key heads, query heads to a key head, width)
        queries = query.transpose(0, 1).reshape(count, heads, -1, width)
        scores = self._lay_out(queries)
        for ends, added in zip(self._ends, new.unbind(2), strict=True):
            ends[layer].copy_(added)
        for own, asking, keys in zip(self._own_scores, queries.unbind(), self._keys, strict=True):
            torch.bmm(asking, _for_arithmetic(keys[layer]), out=own)
        openings = [(rows, _for_arithmetic(each.cache[layer, :, :, : len(each.tokens)])) for rows, each in self._groups]
        for rows, (keys, _) in openings:
            scores[rows, ..., : keys.shape[1]] = torch.einsum("shgw,htw->shgt", queries[rows], keys)
        torch.softmax(scores, -1, out=self._weights)
        for mixed, weights, values in zip(self._own_mixed, self._own_weights, self._values, strict=True):
            torch.bmm(weights, _for_arithmetic(values[layer]), out=mixed)
        for rows, (_, values) in openings:
            self._mixed[rows] += torch.einsum("shgt,htw->shgw", self._weights[rows, ..., : values.shape[1]], values)
        return self._mixed.reshape(count, -1, width)

    def _lay_out(self, queries: Tensor) -> Tensor:
        """One table of scores for every sequence, so that one softmax serves them all. Unused cells stay at -inf."""
        if self._scores is None:
            spans = [slice(past.shared, past.shared + len(past.tokens) + 1) for past in self._single]
            self._scores = queries.new_full((*queries.shape[:3], max(span.stop for span in spans)), -torch.inf)
            self._weights, self._mixed = torch.empty_like(self._scores), queries.new_empty(queries.shape)
            self._own_scores = [row[..., span] for row, span in zip(self._scores, spans, strict=True)]
            self._own_weights = [row[..., span] for row, span in zip(self._weights, spans, strict=True)]
            self._own_mixed = self._mixed.unbind()
            self._groups: list[tuple[slice, Past]] = []
            for opening, numbered in groupby(enumerate(self._single), lambda each: each[1].opening):
                rows = [row for row, _ in numbered]
                self._groups += [(slice(rows[0], rows[-1] + 1), opening)] if opening else []
        return self._scores


def _causal_mask(past: Past, count: int) -> Tensor:
    known = past.shared + len(past.tokens)
    return torch.full((count, known + count), -torch.inf, device=past.cache.device).triu(known + 1)


def _for_arithmetic(tensor: Tensor) -> Tensor:
    """Attention scores are large and close together, so on any device 16 bits would change which tokens win."""
    return tensor.float()


class Attended(NamedTuple):
    """What one layer's usual attention was given, and what it gave."""

    layer: int
    query: Tensor
    key: Tensor
    value: Tensor
    scale: float
    output: Tensor


def _attention(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> Any:
    """transformers hands on to this whatever keywords the network was called with."""
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    if batch := options.pop("statebench_pass", None):
        return batch.attend(module.layer_idx, query[0], key[0], value[0], scale)[None], None
    record = options.pop("statebench_record", None)
    output, _ = fused_attention(module, query, key, value, mask, **options)
    if record is not None:
        record.append(Attended(module.layer_idx, query[0], key[0], value[0], scale, output[0]))
    return output, None


AttentionInterface.register(NAME, _attention)
AttentionMaskInterface.register(NAME, AttentionMaskInterface()["sdpa"])  # type: ignore[no-untyped-call]


@torch.inference_mode()
def forward(network: Any, pieces: Sequence[Piece]) -> Tensor:
    """The logits after each piece's last token. A pass that fails leaves every past as it was."""
    tokens, positions, lasts = list[int](), list[int](), []
    for past, added in pieces:
        past.make_room(len(added))
        start = past.shared + len(past.tokens)
        tokens += added
        positions += range(start, start + len(added))
        lasts.append(len(tokens) - 1)
    logits: Tensor = network(
        input_ids=torch.tensor([tokens], device=network.device),
        position_ids=torch.tensor([positions], device=network.device),
        # A mask that is given whole keeps transformers from building one, and ours is not read.
        attention_mask=torch.zeros(1, 1, 1, 1, device=network.device),
        use_cache=False,
        logits_to_keep=torch.tensor(lasts, device=network.device),
        statebench_pass=Pass(pieces),
    ).logits[0]
    for past, added in pieces:
        past.tokens += added
    return logits
