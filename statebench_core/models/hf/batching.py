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
from statebench_core.models.hf.attention import Past, Piece, forward
from statebench_core.models.hf.memory import free_memory, is_out_of_memory
from statebench_core.models.hf.network import is_plain
from statebench_core.models.hf.prefixes import Prefixes
from statebench_core.models.hf.quantisation import needs_plain_passes
from statebench_core.models.hf.trial_pass import prepare_for_batches
from statebench_core.models.hf.window import position_scalings
from statebench_core.models.hf.writing import Script

MOST_REPLIES = 64
# Prompts are read this many tokens to a pass, which bounds its memory and how long a Stop can wait.
_PROMPT_TOKENS = 384
# The caches may take this share of the memory that is free once the weights are loaded.
_MEMORY_SHARE = 0.3
# Text that has been read gets what the replies leave of that memory, and at least this share of it on top.
_LEAST_FOR_PREFIXES = 0.5
_ROOM_FOR_A_REPLY = 256
_SHORTEST_OPENING, _OPENINGS_KEPT = 16, 16


def can_batch(config: Any) -> bool:
    """Whether every layer attends to all earlier tokens, at positions that do not depend on the rest of the pass."""
    text_config = config.get_text_config()
    is_recurrent = not hasattr(text_config, "num_attention_heads")
    kinds_of_rope = {scaling["rope_type"] for scaling in position_scalings(text_config)}
    if is_recurrent or kinds_of_rope & {"dynamic", "longrope"} or needs_plain_passes(config):
        return False
    with suppress(Exception):
        return is_plain(DynamicCache(config=text_config))
    return False


@dataclass(eq=False)
class _Row:
    """One reply in the making."""

    script: Script
    channel: Channel
    opening: tuple[int, ...]
    tokens: list[int]
    """All that follows the opening: the rest of the prompt, and what has been written."""
    is_in_conversation: bool
    past: Past | None = None
    is_writing: bool = False
    """Its prompt has been read."""
    reply: "Future[Reply]" = field(default_factory=Future)

    @property
    def whole(self) -> list[int]:
        return [*self.opening, *self.tokens]


class Batcher:
    def __init__(self, network: Any, empty: torch.Tensor) -> None:
        self._network, self._empty = network, empty
        self._token_bytes = empty.new_empty(*empty.shape[:3], 1, empty.shape[4]).nbytes
        self.memory = _MEMORY_SHARE * free_memory(network.device)
        self.most_rows = MOST_REPLIES
        self._waiting: deque[_Row] = deque()
        self._rows: list[_Row] = []
        self._openings: dict[tuple[int, ...], Past] = {}
        self._prefixes = Prefixes()
        self._is_running, self._lock = False, Lock()

    @classmethod
    def of(cls, network: Any) -> "Batcher | None":
        """None for a network that cannot be batched."""
        empty = prepare_for_batches(network) if can_batch(network.config) else None
        return None if empty is None else cls(network, empty)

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
                if is_out_of_memory(error) and (len(self._rows) > 1 or self._prefixes.bytes):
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
            if not row.is_writing:
                self._remember(piece.past)
            if piece.past is row.past and len(piece.past.tokens) == len(row.tokens):
                row.is_writing = True
                try:
                    row.tokens += row.script.send(logits)
                except StopIteration as finished:
                    self._end(row, finished.value)
                except Exception as error:
                    self._end(row, error)

    def _work(self) -> list[tuple[_Row, Piece]]:
        """The next tokens of every reply, and as much of the unread prompts as a pass takes."""
        work: list[tuple[_Row, Piece]] = []
        room = _PROMPT_TOKENS
        # Two prompts that would go on with the same token share more text. One reads it, and the other waits for it.
        being_read: set[tuple[int, ...]] = set()
        for row in self._rows:
            assert row.past
            if row.is_writing:
                work.append((row, Piece(row.past, row.tokens[len(row.past.tokens) :])))
            elif room > 0:
                past, unread = self._unread(row, row.past)
                up_to_next = tuple(row.whole[: past.shared + len(past.tokens) + 1])
                if up_to_next not in being_read:
                    being_read.add(up_to_next)
                    work.append((row, Piece(past, unread[:room])))
                    room -= len(unread)
        return sorted(work, key=lambda each: (len(each[1].tokens) > 1, id(each[1].past.opening)))

    def _unread(self, row: _Row, past: Past) -> tuple[Past, Sequence[int]]:
        """What the row must read next, in its opening or after it, once it has taken all that others have read."""
        if opening := past.opening:
            self._catch_up(opening, row.opening)
            if len(opening.tokens) < len(row.opening):
                return opening, row.opening[len(opening.tokens) :]
        # The last token is always read, since only its logits tell how the reply begins.
        self._catch_up(past, row.whole[:-1])
        return past, row.tokens[len(past.tokens) :]

    def _catch_up(self, past: Past, whole: Sequence[int]) -> None:
        start = past.shared + len(past.tokens)
        if start < len(whole):
            past.take_over(whole[start:], self._prefixes.recall(whole, start))

    def _remember(self, past: Past) -> None:
        whole = [*past.opening.tokens, *past.tokens] if past.opening else past.tokens
        self._prefixes.keep(whole, lambda start: past.cache_between(start, len(whole)))

    def _bytes(self) -> int:
        """Of the rows and their openings."""
        promised = sum(len(row.tokens) + _ROOM_FOR_A_REPLY for row in self._rows)
        return sum(past.cache.nbytes for past in self._openings.values()) + promised * self._token_bytes

    def _admit(self) -> None:
        # Replies that have grown long may have used up the room of the others.
        if len(self._rows) > 1 and self._bytes() > 1.25 * self.memory:
            self._set_back(self._rows[-1])
        while self._waiting and len(self._rows) < self.most_rows:
            row = self._waiting[0]
            needed = (len(row.tokens) + _ROOM_FOR_A_REPLY) * self._token_bytes
            if self._rows and self._bytes() + needed > self.memory:
                break
            self._rows.append(self._waiting.popleft())
            row.past = Past(self._empty, self._opening_of(row))
        self._prefixes.shrink_to(max(self.memory - self._bytes(), _LEAST_FOR_PREFIXES * self.memory))

    def _opening_of(self, row: _Row) -> Past | None:
        if not row.opening:
            return None
        # Taken out and put back, so that the openings stand in the order of their last use.
        opening = self._openings[row.opening] = self._openings.pop(row.opening, Past(self._empty))
        if len(self._openings) > _OPENINGS_KEPT:
            del self._openings[next(iter(self._openings))]
        return opening

    def _halve(self) -> None:
        self._prefixes.shrink_to(0)
        self.most_rows = max(1, len(self._rows) // 2)
        for row in self._rows[: self.most_rows - 1 : -1]:
            self._set_back(row)

    def _set_back(self, row: _Row) -> None:
        """It keeps what it has written, and reads that again when its turn comes."""
        self._rows.remove(row)
        row.past, row.is_writing = None, False
        self._waiting.appendleft(row)

    def _end(self, row: _Row, outcome: Reply | Exception) -> None:
        (self._rows if row in self._rows else self._waiting).remove(row)
        if isinstance(outcome, Exception):
            row.reply.set_exception(outcome)
        else:
            if row.past and row.is_in_conversation:
                # The next turn sends this reply again.
                self._remember(row.past)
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
