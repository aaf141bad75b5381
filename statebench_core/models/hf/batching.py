"""Writing many replies at once. Callers wait on their own threads, and one thread runs the network for them all."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock, Thread
from typing import Any

import torch
from transformers import DynamicCache

from statebench_core.models.base import Channel, Reply, Stopped
from statebench_core.models.hf import attention
from statebench_core.models.hf.attention import Past, Piece, forward
from statebench_core.models.hf.likelihood import common_length
from statebench_core.models.hf.memory import free_memory, is_out_of_memory
from statebench_core.models.hf.network import is_plain
from statebench_core.models.hf.writing import Script

MOST_REPLIES = 64
# Prompts are read this many tokens to a pass, which bounds its memory and how long a Stop can wait.
_PROMPT_TOKENS = 384
# The caches may take this share of the memory that is free once the weights are loaded.
_MEMORY_SHARE = 0.3
_ROOM_FOR_A_REPLY = 256
_SHORTEST_OPENING, _OPENINGS_KEPT = 16, 16


def can_batch(config: Any) -> bool:
    """Whether every layer attends to all earlier tokens, at positions that do not depend on the rest of the pass."""
    rope = getattr(config, "rope_parameters", None) or {}
    with suppress(Exception):
        is_recurrent = not hasattr(config, "num_attention_heads")
        return (
            not is_recurrent
            and is_plain(DynamicCache(config=config))
            and rope.get("rope_type") not in ("dynamic", "longrope")
        )
    return False


@dataclass(eq=False)
class _Row:
    """One reply in the making."""

    script: Script
    channel: Channel
    opening: tuple[int, ...]
    tokens: list[int]
    """All that follows the opening: the rest of the prompt, and what has been written."""
    keeps_past: bool
    past: Past | None = None
    reply: "Future[Reply]" = field(default_factory=Future)


class Batcher:
    def __init__(self, network: Any, empty: torch.Tensor) -> None:
        self._network, self._empty = network, empty
        self._token_bytes = empty.new_empty(*empty.shape[:3], 1, empty.shape[4]).nbytes
        self.memory = _MEMORY_SHARE * free_memory(network.device)
        self.most_rows = MOST_REPLIES
        self._waiting: deque[_Row] = deque()
        self._rows: list[_Row] = []
        self._openings: dict[tuple[int, ...], Past] = {}
        self._idle: deque[Past] = deque(maxlen=2 * MOST_REPLIES)
        """Of conversations that are between two turns."""
        self._is_running, self._lock = False, Lock()

    @classmethod
    @torch.inference_mode()
    def of(cls, network: Any) -> "Batcher | None":
        """None unless a trial pass gives what the network gives by itself. Architectures do not say if it will."""
        if not can_batch(network.config.get_text_config()) or network.config._attn_implementation != "sdpa":
            return None
        tokens = list(range(40, 56))
        with suppress(Exception):
            plain = network(input_ids=torch.tensor([tokens], device=network.device), use_cache=True)
            empty = torch.stack([torch.stack([each.keys[0], each.values[0]]) for each in plain.cache.layers])[
                ..., :0, :
            ]
            network.set_attn_implementation(attention.NAME)
            first, second = Past(empty), Past(empty)
            forward(network, [Piece(second, tokens[::-1]), Piece(first, tokens[:-1])])
            error = (
                forward(network, [Piece(first, tokens[-1:]), Piece(second, tokens)])[0] - plain.logits[0, -1]
            ).abs()
            if error.max() <= max(5e-3, 16 * torch.finfo(network.dtype).eps * float(plain.logits.abs().max())):
                return cls(network, empty)
        network.set_attn_implementation("sdpa")
        return None

    def write(self, script: Script, shared: int, is_in_conversation: bool, channel: Channel) -> Reply:
        """Other prompts may begin with the first `shared` tokens of this one."""
        prompt = list(next(script))
        shared = min(shared, len(prompt) - 1) if shared >= _SHORTEST_OPENING else 0
        row = _Row(script, channel, tuple(prompt[:shared]), prompt[shared:], is_in_conversation)
        with self._lock:
            self._waiting.append(row)
            if not self._is_running:
                self._is_running = True
                Thread(target=self._run, daemon=True).start()
        return row.reply.result()

    @torch.inference_mode()
    def _run(self) -> None:
        while True:
            with self._lock:
                self._is_running = bool(self._rows or self._waiting)
                if not self._is_running:
                    return
            try:
                self._step()
            except Exception as error:
                if is_out_of_memory(error) and (len(self._rows) > 1 or self._idle):
                    self._halve()
                else:
                    for row in list(self._rows):
                        self._end(row, error)

    def _step(self) -> None:
        for row in [*self._rows, *list(self._waiting)]:
            if row.channel.stop.is_set():
                self._end(row, Stopped())
        self._admit()
        if not (work := self._work()):
            return
        for (row, piece), logits in zip(work, forward(self._network, [piece for _, piece in work]), strict=True):
            if piece.past is row.past and len(piece.past.tokens) == len(row.tokens):
                try:
                    row.tokens += row.script.send(logits)
                except StopIteration as finished:
                    self._end(row, finished.value)
                except Exception as error:
                    self._end(row, error)

    def _work(self) -> list[tuple[_Row, Piece]]:
        """The next token of every reply, and as much of the unread prompts as a pass takes."""
        work: list[tuple[_Row, Piece]] = []
        room, begun = _PROMPT_TOKENS, set()
        for row in self._rows:
            assert row.past
            past, tokens = row.past, row.tokens
            if past.opening and past.shared < len(row.opening):
                past, tokens = past.opening, list(row.opening)
            unread = tokens[len(past.tokens) :]
            if id(past) not in begun and (taken := unread if len(unread) == 1 else unread[:room]):
                begun.add(id(past))
                room -= len(taken) * (len(unread) > 1)
                work.append((row, Piece(past, taken)))
        return sorted(work, key=lambda each: (len(each[1].tokens) > 1, id(each[1].past.opening)))

    def _bytes(self) -> int:
        pasts = [*self._idle, *self._openings.values()]
        promised = sum(len(row.tokens) + _ROOM_FOR_A_REPLY for row in self._rows)
        return sum(past.cache.nbytes for past in pasts) + promised * self._token_bytes

    def _admit(self) -> None:
        while self._idle and self._bytes() > self.memory:
            self._idle.popleft()
        # Replies that have grown long may have used up the room of the others.
        if len(self._rows) > 1 and self._bytes() > 1.25 * self.memory:
            self._set_back(self._rows[-1])
        while self._waiting and len(self._rows) < self.most_rows:
            row = self._waiting[0]
            needed = (len(row.tokens) + _ROOM_FOR_A_REPLY) * self._token_bytes
            if self._rows and self._bytes() - sum(past.cache.nbytes for past in self._idle) + needed > self.memory:
                return
            self._rows.append(self._waiting.popleft())
            row.past = self._past_for(row)

    def _past_for(self, row: _Row) -> Past:
        """With the opening, and whatever an earlier turn of its conversation has read."""
        opening = None
        if row.opening:
            # Taken out and put back, so that the openings stand in the order of their last use.
            opening = self._openings[row.opening] = self._openings.pop(row.opening, Past(self._empty))
            if len(self._openings) > _OPENINGS_KEPT:
                del self._openings[next(iter(self._openings))]
        past = Past(self._empty, opening)
        matches = (
            (common_length([each.tokens, row.tokens[:-1]]), each) for each in self._idle if each.opening is opening
        )
        known, earlier = max(matches, key=lambda match: match[0], default=(0, past))
        past.copy_from(earlier, known, len(row.tokens))
        if known and known >= 0.9 * len(earlier.tokens):
            self._idle.remove(earlier)
        return past

    def _halve(self) -> None:
        self._idle.clear()
        self.most_rows = max(1, len(self._rows) // 2)
        for row in self._rows[: self.most_rows - 1 : -1]:
            self._set_back(row)

    def _set_back(self, row: _Row) -> None:
        """It keeps what it has written, and reads that again when its turn comes."""
        self._rows.remove(row)
        row.past = None
        self._waiting.appendleft(row)

    def _end(self, row: _Row, outcome: Reply | Exception) -> None:
        (self._rows if row in self._rows else self._waiting).remove(row)
        if isinstance(outcome, Exception):
            row.reply.set_exception(outcome)
        else:
            self._idle.extend([row.past] if row.past and row.keeps_past else [])
            row.reply.set_result(outcome)


def write_alone(script: Script, feed: Any) -> Reply:
    """For a network that cannot be batched. `feed` takes tokens, and gives the logits after them."""
    tokens: Sequence[int] = next(script)
    try:
        while True:
            tokens = script.send(feed(tokens))
    except StopIteration as finished:
        reply: Reply = finished.value
        return reply
