"""Have a network write its answer: a chat model freely, a base model by filling in blanks."""

import re
from collections.abc import Iterator

import torch

from statebench_core.models.base import Channel, Reply, Request
from statebench_core.models.hf.network import Continuation
from statebench_core.models.hf.text import Tokenizer

VALUE_TOKENS = 12
CHOICE_PRIMER = "\n\nANSWER:"


class Writer:
    """`state` has read the prompt."""

    def __init__(
        self, state: Continuation, tokenizer: Tokenizer, channel: Channel, temperature: float = 0.0, seed: int = 0
    ) -> None:
        self._state, self._tokenizer, self._channel = state, tokenizer, channel
        self._temperature, self._generator = temperature, torch.Generator().manual_seed(seed % 2**63)

    def _write(self, limit: int) -> Iterator[int]:
        return self._state.write(limit, self._temperature, self._generator)

    def reply(self, opening: str, endings: set[int | None], cap: int) -> Reply:
        """`opening` is the start of the reply that the chat template has already written."""

        def text() -> str:
            # Reasoning tags may be special tokens, and the reader needs them.
            return opening + self._tokenizer.decode(tokens, keep_special=True)

        tokens: list[int] = []
        shown = ""
        for token in self._write(cap):
            if token in endings:
                break
            tokens.append(token)
            # Decoding starts from the beginning each time, so a long reply is shown in larger steps.
            is_due = len(tokens) % (1 + len(tokens) // 256) == 0
            if is_due and not (so_far := text()).endswith("\ufffd"):
                self._channel.emit(so_far[len(shown) :])
                shown = so_far
        return Reply(text(), finish="cut-off" if len(tokens) == cap else "complete", output_tokens=len(tokens))

    def letter(self) -> Reply:
        letter = self._tokenizer.decode(list(self._write(VALUE_TOKENS))).strip().partition("\n")[0]
        return Reply(f"ANSWER: {letter}", output_tokens=VALUE_TOKENS)

    def values(self, request: Request) -> Reply:
        """A base model follows no instructions, so it is given each assertion and fills in the value."""
        decode = self._tokenizer.decode
        spaced_values = any(" " in value for value in request.format.values)
        reply, unfed, generated = "", "", 0
        for head, tail in request.format.assertion_pieces(request.names):
            # The space before a value belongs to the value's first token.
            lead = f" {head}".rstrip()
            if forced := self._tokenizer.encode(unfed + lead):
                self._state.feed([forced])
            ending = re.compile(rf"[\n,;{re.escape(tail[:1].strip())}]" + ("" if spaced_values else r"|(?<=\S)\s"))
            tokens: list[int] = []
            for token in self._write(VALUE_TOKENS):
                tokens.append(token)
                if ending.search(decode(tokens)):
                    break
            value = ending.split(decode(tokens))[0]
            unfed = value[len(decode(tokens[:-1])) :] + tail
            generated += len(tokens)
            reply += (piece := f" {head}{value.strip()}{tail}")
            self._channel.emit(piece)
        return Reply(reply.strip(), output_tokens=generated)
