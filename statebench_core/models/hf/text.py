"""A model's tokenizer and chat template: text to tokens and back."""

import re
from datetime import date
from functools import cached_property, lru_cache
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.turns import END_OF_TURN
from statebench_core.models.hf.files import Source

# Vocabularies write white space as one of these letters and signs.
_CLOSES_A_WORD = re.compile(r"[ĠĊĉč▁]|\W")
# Some chat templates write today's date, which would change the prompt each day under one key.
_TEMPLATE_DATE = date(2026, 1, 1)
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(['"])(?P<pattern>.*?)\1\s*\)""")
_HELLO = [{"role": "user", "content": "a"}]


class Tokenizer:
    def __init__(self, source: Source) -> None:
        self._location = source.location
        self._tokenizer = source.open(AutoTokenizer)
        if not self.encode("a"):
            raise WorkbenchError(f"{source.location} has no tokenizer. Save the model's tokenizer beside it.")
        self.has_chat_template = bool(self._tokenizer.chat_template)
        self.end: int | None = self._tokenizer.eos_token_id
        beginning = self._tokenizer.bos_token_id
        adds_beginning = self._tokenizer("a").input_ids[:1] == [beginning]
        self.starts_by_template = not adds_beginning and self._template_starts_with(beginning)
        """Only the chat template tells that the model was trained with a token before every text."""
        self._start = [beginning] if adds_beginning or self.starts_by_template else []

    def _template_starts_with(self, token: int | None) -> bool:
        if not self.has_chat_template:
            return False
        try:
            tokens = self.encode(self.chat_text([{"role": "user", "content": "a"}]))
        except WorkbenchError:
            return False
        # Some tokenizers, SmolLM2's among them, call the mark before each turn their BOS. No plain text follows that.
        return tokens[:1] == [token] and tokens.count(tokens[0]) == 1

    @property
    def shows_system_prompts(self) -> bool:
        """Some templates refuse one, and some leave it out without a word."""
        try:
            return "Mark 7." in self.chat_text(
                [{"role": "system", "content": "Mark 7."}, {"role": "user", "content": "a"}]
            )
        except WorkbenchError:
            return False

    @cached_property
    def closers(self) -> list[int]:
        """The tokens that end the word or number before them."""
        return sorted(token for text, token in self._tokenizer.get_vocab().items() if _CLOSES_A_WORD.match(text))

    def encode(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer(text, add_special_tokens=False).input_ids
        return tokens

    def encode_document(self, text: str) -> list[int]:
        """Plain text from its start, as the model met it in training."""
        return [*self._start, *self.encode(text)]

    def decode(self, tokens: list[int], keep_special: bool = False) -> str:
        options = {"skip_special_tokens": not keep_special, "clean_up_tokenization_spaces": False}
        return str(self._tokenizer.decode(tokens, **options))

    @cached_property
    def endings(self) -> set[int | None]:
        """A model's configuration does not always name the token that ends its turn."""
        added = self._tokenizer.get_added_vocab().items()
        # In gpt-oss, this one only ends the reasoning.
        return {self.end, *(token for text, token in added if END_OF_TURN.fullmatch(text) and text != "<|end|>")}

    @cached_property
    def has_thinking_switch(self) -> bool:
        return self.chat_text(_HELLO, thinks=True) != self.chat_text(_HELLO, thinks=False)

    @property
    def can_think(self) -> bool:
        """Some templates think always, and have no switch."""
        return bool(re.search("think|reason|channel", self._tokenizer.get_chat_template(), re.IGNORECASE))

    @cached_property
    def thinks_less_with_a_system_prompt(self) -> bool:
        instructed = self.chat_text([{"role": "system", "content": "a"}, *_HELLO])
        return self.chat_text(_HELLO).count("<think>") > instructed.count("<think>")

    def chat_text(self, messages: list[dict[str, str]], thinks: bool | None = None) -> str:
        """With `thinks` at None, the template decides."""
        switches: dict[str, Any] = {} if thinks is None else dict.fromkeys(("enable_thinking", "thinking"), thinks)
        switches["chat_template"] = _ASKS_THE_DATE.sub(
            lambda call: repr(_TEMPLATE_DATE.strftime(call["pattern"])), self._tokenizer.get_chat_template()
        )
        try:
            text = self._tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, **switches)
            return str(text)
        except TemplateError as error:
            raise WorkbenchError(
                f"The chat template of {self._location} turns these messages down ({str(error)[:200]}). "
                "Use --no-chat, or another model."
            ) from None


# Shared, so that each new question in the app does not load it again.
open_tokenizer = lru_cache(maxsize=4)(Tokenizer)
