"""Have a network write its answer: a chat model freely, a base model by filling in blanks."""

import re
from collections.abc import Callable, Collection, Generator, Sequence

import torch

from statebench_core.models.base import Channel, Reply, Request
from statebench_core.models.hf.text import Tokenizer

VALUE_TOKENS = 12
CHOICE_PRIMER = "\n\nANSWER:"
# A space ends a value, unless the model is leading up to it, as in "cell A1 holds the number 42".
_LEAD_INS = ("the", "the number", "the value", "the color", "the colour")
_WORD_END = r"(?<=\S)" + "".join(rf"(?<!\b{lead_in})" for lead_in in _LEAD_INS) + r"\s"

Script = Generator[Sequence[int], torch.Tensor, Reply]
"""Yields the tokens to read next, the prompt first, and is sent the logits after them. So any engine can run it."""


class Writer:
    def __init__(
        self, prompt: Sequence[int], tokenizer: Tokenizer, channel: Channel, temperature: float = 0.0, seed: int = 0
    ) -> None:
        self._prompt, self._tokenizer, self._channel = list(prompt), tokenizer, channel
        self._temperature, self._generator = temperature, torch.Generator().manual_seed(seed % 2**63)

    def _pick(self, logits: torch.Tensor) -> int:
        """The likeliest token at temperature 0. Each reply has its own generator, so no neighbour changes a draw."""
        if not self._temperature:
            return int(logits.argmax())
        logits = logits.cpu().double()
        weights = ((logits - logits.max()) / self._temperature).softmax(-1)
        return int(torch.multinomial(weights, 1, generator=self._generator))

    def reply(self, opening: str, endings: Collection[int | None], cap: int, is_loop: Callable[[str], bool]) -> Script:
        """`opening` is the start of the reply that the chat template has already written."""

        def text() -> str:
            # Reasoning tags may be special tokens, and the reader needs them.
            return opening + self._tokenizer.decode(tokens, keep_special=True)

        tokens: list[int] = []
        shown, shown_at, is_cut_off = "", 0, False
        while not is_cut_off:
            token = self._pick((yield tokens[-1:] or self._prompt))
            if token in endings:
                break
            tokens.append(token)
            is_cut_off = len(tokens) == cap
            # Decoding starts from the beginning each time, so a long reply is shown and checked in larger steps.
            if len(tokens) - shown_at > len(tokens) // 32 and not (so_far := text()).endswith("\ufffd"):
                self._channel.emit(so_far[len(shown) :])
                shown, shown_at = so_far, len(tokens)
                is_cut_off = is_cut_off or is_loop(so_far)
        self._channel.emit(text()[len(shown) :])
        return Reply(text(), finish="cut-off" if is_cut_off else "complete", output_tokens=len(tokens))

    def letter(self) -> Script:
        tokens: list[int] = []
        for _ in range(VALUE_TOKENS):
            tokens.append(self._pick((yield tokens[-1:] or self._prompt)))
        letter = self._tokenizer.decode(tokens).strip().partition("\n")[0]
        return Reply(f"ANSWER: {letter}", output_tokens=VALUE_TOKENS)

    def values(self, request: Request) -> Script:
        """A base model follows no instructions, so it is given each assertion and fills in the value."""
        decode = self._tokenizer.decode
        spaced_values = any(" " in value for value in request.format.values)
        reply, unfed, generated = "", "", 0
        unread = self._prompt
        for head, tail in request.format.assertion_pieces(request.names):
            # The space before a value belongs to the value's first token.
            if forced := [*unread, *self._tokenizer.encode(unfed + f" {head}".rstrip())]:
                logits = yield forced
            unread = []
            ending = re.compile(rf"[\n,;{re.escape(tail[:1].strip())}]" + ("" if spaced_values else f"|{_WORD_END}"))
            tokens = [self._pick(logits)]
            while len(tokens) < VALUE_TOKENS and not ending.search(decode(tokens)):
                tokens.append(self._pick(logits := (yield tokens[-1:])))
            value = ending.split(decode(tokens))[0]
            unfed = value[len(decode(tokens[:-1])) :] + tail
            generated += len(tokens)
            reply += (piece := f" {head}{value.strip()}{tail}")
            self._channel.emit(piece)
        return Reply(reply.strip(), output_tokens=generated)
