"""`hf/`: a causal language model run in this process."""

import math
import re
from dataclasses import replace
from typing import Any

import transformers

from statebench_core.formats.asking.modes import BELIEFS, CHOICE, GENERATE, LIKELIHOOD, Mode
from statebench_core.formats.asking.protocol import Protocol, without_question
from statebench_core.hashing import derive_seed
from statebench_core.models.base import (
    GENEROUS_CAP,
    CallFailed,
    Channel,
    Model,
    ModelOptions,
    Reply,
    Request,
    Size,
    TooLong,
)
from statebench_core.models.device import best_device
from statebench_core.models.hf.beliefs import map_beliefs
from statebench_core.models.hf.files import locate
from statebench_core.models.hf.likelihood import Scorer, common_length
from statebench_core.models.hf.memory import is_out_of_memory
from statebench_core.models.hf.network import Continuation, rope_switch
from statebench_core.models.hf.text import open_tokenizer
from statebench_core.models.hf.weights import Weights
from statebench_core.models.hf.writing import CHOICE_PRIMER, VALUE_TOKENS, Writer

_OPEN_REASONING = re.compile(r"<(\w+:)?think(ing)?>$|\[THINK\]$")


class HuggingFaceModel(Model):
    """`connect` sets `tokenizer`, `weights` and `window`."""

    modes = (LIKELIHOOD, GENERATE, CHOICE, BELIEFS)

    def __init__(self, location: str, options: ModelOptions) -> None:
        self.name = f"hf/{location}"
        self._location, self._options = location, options
        self.revision = (options.revision or "").strip() or None

    def connect(self, mode: Mode, channel: Channel) -> None:
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        source = locate(self._location, self.revision, channel)
        self.tokenizer = open_tokenizer(source)
        self.weights = Weights(source, best_device())
        self._config = source.open(transformers.AutoConfig).get_text_config()
        # A recurrent model has no limit of its own.
        self.window: int = getattr(self._config, "max_position_embeddings", None) or 2**31
        self.chats = self._options.chat and self.tokenizer.has_chat_template
        self.reads_format = mode is BELIEFS or not (mode.has_options or self.chats)
        self.max_output_tokens = self._options.max_output_tokens or min(GENEROUS_CAP, self.window // 4)

    def load(self, channel: Channel) -> None:
        with self.weights.in_use(channel):
            pass

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        settings: dict[str, str | int | bool] = {
            "revision": self.weights.source.revision,
            "precision": self.weights.precision,
        }
        if mode.has_reply:
            settings["chat"] = self.chats
            if self.chats:
                settings["max_output_tokens"] = self.max_output_tokens
        # These two set results apart from stored ones that were computed without regard to them.
        if self.tokenizer.starts_by_template and not settings.get("chat"):
            settings["bos"] = True
        if rope_switch(self._config) < math.inf:
            settings["long_rope"] = True
        return settings

    def check(self, protocol: Protocol, mode: Mode) -> None:
        if mode.has_reply and not self.chats:
            unusable = ("stepwise", "turns") if mode.has_options else ("stepwise", "turns", "suffix")
            protocol.refuse(unusable, f"Without a chat template, {self.name} only fills in blanks", "use a chat model")
        elif mode.has_reply and protocol.system and not self.tokenizer.shows_system_prompts:
            protocol.refuse(("system",), f"The chat template of {self.name} has no system prompt", "use --suffix")

    def _context(self, request: Request) -> list[int]:
        if request.mode.has_reply and self.chats:
            return self.tokenizer.encode(self.tokenizer.chat_text(request.chat))
        if request.mode.has_reply and request.mode.has_options:
            return self.tokenizer.encode_document(request.text + CHOICE_PRIMER)
        return self.tokenizer.encode_document(without_question(request.text, request.prefix))

    def size(self, request: Request) -> Size:
        encode = self.tokenizer.encode
        if request.mode is BELIEFS:
            pieces = request.format.assertion_pieces(request.names)
            room = max(len(encode(f" {head}{tail}")) for head, tail in pieces) + VALUE_TOKENS
        elif not request.mode.has_reply:
            room = max(len(encode(f" {option}")) for option in request.options)
        elif self.chats:
            room = self.max_output_tokens
        elif request.mode.has_options:
            room = VALUE_TOKENS
        else:
            pieces = request.format.assertion_pieces(request.names)
            room = sum(len(encode(f" {head}{tail}")) + VALUE_TOKENS for head, tail in pieces)
        return Size.within(self.window, len(self._context(request)), room, exact=True)

    def objection(self, request: Request) -> str:
        if request.mode is BELIEFS and "{target}" not in request.format.assertion.partition("{value}")[0]:
            return (
                f"The assertion of the {request.format.name} format gives the value before it names the variable, "
                "so no belief can be read from it. Reword it, or use --mode generate."
            )
        return ""

    def answer(self, request: Request, channel: Channel) -> Reply:
        context = self._context(request)
        try:
            with self.weights.in_use(channel) as loaded:
                if request.mode is BELIEFS:
                    reply = map_beliefs(loaded.network, self.tokenizer, request, channel)
                elif request.mode.has_reply:
                    reply = self._write(loaded.network, request, context, channel)
                else:
                    reply = self._score(loaded.scorer, request, context, channel)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            raise TooLong(f"{len(context):,} tokens do not fit in this device's memory.") from None
        return replace(reply, input_tokens=len(context))

    def _score(self, scorer: Scorer, request: Request, context: list[int], channel: Channel) -> Reply:
        joined = [self.tokenizer.encode_document(f"{request.text} {option}") for option in request.options]
        # If a token spans the end of the prompt, every option is scored from where that token starts.
        split = common_length([context, *joined])
        options = [tokens[split:] for tokens in joined]
        if not split or not all(options):
            raise CallFailed("The tokenizer leaves an option with no tokens of its own to score.")
        if max(map(len, joined)) > self.window:
            raise TooLong(f"The prompt and an option exceed the window of {self.window:,} tokens.")
        totals = scorer.score(context[:split], options, channel)
        return Reply(option_scores=tuple(zip(totals, map(len, options), strict=True)))

    def _write(self, network: Any, request: Request, context: list[int], channel: Channel) -> Reply:
        state = Continuation(network, channel)
        state.feed([context])
        seed = derive_seed(request.text, request.repeat)
        writer = Writer(state, self.tokenizer, channel, request.temperature or 0.0, seed)
        if not self.chats:
            return writer.letter() if request.mode.has_options else writer.values(request)
        configured = network.generation_config.eos_token_id
        endings = {self.tokenizer.end, *(configured if isinstance(configured, list) else [configured])}
        # Some templates open the reasoning block themselves, and the reader must see that it is open.
        opening = _OPEN_REASONING.search(self.tokenizer.chat_text(request.chat).rstrip()[-40:])
        return writer.reply(opening[0] if opening else "", endings, self.max_output_tokens)
