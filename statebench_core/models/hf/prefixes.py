"""The keys and values of text that has been read, kept so that text which prompts share is computed once.

They are held in a tree of token runs, so a beginning that many prompts share takes memory once too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Lock

import torch
from torch import Tensor

Tokens = Sequence[int]


def common_length(sequences: Sequence[Tokens]) -> int:
    for position, tokens in enumerate(zip(*sequences, strict=False)):
        if len(set(tokens)) > 1:
            return position
    return min(map(len, sequences))


@dataclass(eq=False)
class _Run:
    """Tokens with no fork among them. `cache` has the shape (layers, 2, heads, tokens, width)."""

    tokens: Tokens
    cache: Tensor
    parent: "_Run | None"
    children: dict[int, "_Run"] = field(default_factory=dict)
    """By their first token."""


class Prefixes:
    def __init__(self) -> None:
        self._root = _Run((), torch.empty(0), None)
        # The least recently used run comes first. A run is used after its children, so the first is always a leaf.
        self._by_age: dict[_Run, None] = {}
        self._lock = Lock()
        self.bytes = 0

    def recall(self, tokens: Tokens, start: int = 0) -> list[Tensor]:
        """The cache of the known tokens from `start` on, in pieces."""
        with self._lock:
            path, pieces, position = self._path(tokens), [], 0
            for run, count in path:
                if position + count > start:
                    pieces.append(run.cache[..., max(0, start - position) : count, :])
                position += count
            self._mark_used([run for run, _ in path])
            return pieces

    def keep(self, tokens: Tokens, cache_from: Callable[[int], Tensor]) -> None:
        """`cache_from` gives the cache of these tokens from a position on. What is new of it is copied."""
        with self._lock:
            path = self._path(tokens)
            known, runs = sum(count for _, count in path), [run for run, _ in path]
            if known < len(tokens):
                if path and path[-1][1] < len(runs[-1].tokens):
                    runs[-1] = self._split(*path[-1])
                parent = runs[-1] if runs else self._root
                run = parent.children[tokens[known]] = _Run(tokens[known:], cache_from(known).clone(), parent)
                self.bytes += run.cache.nbytes
                runs.append(run)
            self._mark_used(runs)

    def shrink_to(self, most_bytes: float) -> None:
        with self._lock:
            while self._by_age and self.bytes > most_bytes:
                oldest = next(iter(self._by_age))
                assert oldest.parent
                del self._by_age[oldest], oldest.parent.children[oldest.tokens[0]]
                self.bytes -= oldest.cache.nbytes

    def _path(self, tokens: Tokens) -> list[tuple[_Run, int]]:
        """The runs that the tokens follow, each with how many of its tokens match. Only the last can match in part."""
        path, run, position = [], self._root, 0
        while position < len(tokens) and tokens[position] in run.children:
            run = run.children[tokens[position]]
            count = common_length([run.tokens, tokens[position : position + len(run.tokens)]])
            path.append((run, count))
            if count < len(run.tokens):
                break
            position += count
        return path

    def _split(self, run: _Run, count: int) -> _Run:
        """Returns the first part. Both parts are copied, so that dropping one frees its memory."""
        assert run.parent
        first = _Run(run.tokens[:count], run.cache[..., :count, :].clone(), run.parent, {run.tokens[count]: run})
        run.parent.children[run.tokens[0]] = first
        run.tokens, run.cache, run.parent = run.tokens[count:], run.cache[..., count:, :].clone(), first
        return first

    def _mark_used(self, runs: list[_Run]) -> None:
        for run in reversed(runs):
            self._by_age.pop(run, None)
            self._by_age[run] = None
