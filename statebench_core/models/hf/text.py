"""A model's tokenizer: text to tokens and back."""

import re
from functools import cached_property, lru_cache
from typing import Any

from transformers import AutoTokenizer

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.turns import END_OF_TURN
from statebench_core.models.hf.architecture import open_config
from statebench_core.models.hf.files import Source
from statebench_core.models.hf.template import HELLO, Template

# Vocabularies write white space as one of these letters and signs.
_CLOSES_A_WORD = re.compile(r"[ĠĊĉč▁]|\W")
_VOCABULARY_FILES = ("tokenizer.json", "tokenizer.model", "vocab.json", "tekken.json")


def _load(source: Source) -> Any:
    """An adapter has a tokenizer of its own only if one was saved with it."""
    config = open_config(source)
    # Where mistral-common is installed, transformers would choose its tokenizer, which takes no chat template.
    options: dict[str, Any] = {"config": config, "mistral_format": False}
    if config.model_type == "mistral3":
        # These were published with a pattern that cuts words otherwise than in training.
        options["fix_mistral_regex"] = True
    holder = source if any(map(source.has, _VOCABULARY_FILES)) else source.whole
    tokenizer = holder.open(AutoTokenizer, **options)
    if holder is not source:
        # `Template.of` then looks in the adapter's folder first.
        tokenizer.chat_template = None
    return tokenizer


class Tokenizer:
    def __init__(self, source: Source) -> None:
        self._tokenizer = _load(source)
        if not self.encode("a"):
            raise WorkbenchError(f"{source.location} has no tokenizer. Save the model's tokenizer beside it.")
        self.template = Template.of(source, self._tokenizer)
        self.longest_text: float = self._tokenizer.model_max_length
        self.end: int | None = self._tokenizer.eos_token_id
        beginning = self._tokenizer.bos_token_id
        adds_beginning = self._tokenizer("a").input_ids[:1] == [beginning]
        self.starts_by_template = not adds_beginning and self._template_starts_with(beginning)
        """Only the chat template tells that the model was trained with a token before every text."""
        self._start = [beginning] if adds_beginning or self.starts_by_template else []

    def _template_starts_with(self, token: int | None) -> bool:
        if not self.template:
            return False
        try:
            tokens = self.encode(self.template.render(HELLO))
        except WorkbenchError:
            return False
        # Some tokenizers, SmolLM2's among them, call the mark before each turn their BOS. No plain text follows that.
        return tokens[:1] == [token] and tokens.count(tokens[0]) == 1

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


# Shared, so that each new question in the app does not load it again.
open_tokenizer = lru_cache(maxsize=4)(Tokenizer)
