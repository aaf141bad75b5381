"""`hf/`: a causal language model run in this process."""

import math
import re
from dataclasses import replace

import transformers

from statebench_core.errors import WorkbenchError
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
from statebench_core.models.hf.batching import MOST_REPLIES, can_batch, write_alone
from statebench_core.models.hf.beliefs import map_beliefs
from statebench_core.models.hf.files import locate
from statebench_core.models.hf.likelihood import Scorer
from statebench_core.models.hf.memory import is_out_of_memory
from statebench_core.models.hf.network import Continuation, rope_switch
from statebench_core.models.hf.prefixes import common_length
from statebench_core.models.hf.text import open_tokenizer
from statebench_core.models.hf.weights import Loaded, Weights
from statebench_core.models.hf.writing import CHOICE_PRIMER, VALUE_TOKENS, Writer
from statebench_core.models.loops import LoopWatch

_OPEN_REASONING = re.compile(r"<(\w+:)?think(ing)?>$|\[THINK\]$")


class HuggingFaceModel(Model):
    """`connect` sets `tokenizer`, `weights` and `window`."""

    modes = (LIKELIHOOD, GENERATE, CHOICE, BELIEFS)

    def __init__(self, location: str, options: ModelOptions) -> None:
        self.name = f"hf/{location}"
        self._location, self._options = location, options
        self.revision = (options.revision or "").strip() or None
        self._thinks = None if options.effort is None else options.effort != "none"

    def connect(self, mode: Mode, channel: Channel) -> None:
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        source = locate(self._location, self.revision, channel)
        self.tokenizer = open_tokenizer(source)
        self.weights = Weights.chosen(source, best_device(), self._options.precision)
        self._config = source.open(transformers.AutoConfig).get_text_config()
        # A recurrent model has no limit of its own.
        self.window: int = getattr(self._config, "max_position_embeddings", None) or 2**31
        self.chats = self._options.chat and self.tokenizer.has_chat_template
        self.reads_format = mode is BELIEFS or not (mode.has_options or self.chats)
        self.max_output_tokens = self._options.max_output_tokens or min(GENEROUS_CAP, self.window // 4)
        self.concurrency = MOST_REPLIES if mode.has_reply and can_batch(self._config) else 1
        if self._thinks is False and mode.has_reply and self.chats and not self.tokenizer.can_think:
            # There is nothing to turn off, so it asks the very same as no effort does.
            self._thinks = None
        if self._thinks is not None and not (mode.has_reply and self.chats and self.tokenizer.has_thinking_switch):
            raise WorkbenchError(
                f"--effort turns thinking on or off in a chat template, and {self.name} has no such switch in the "
                f"{mode.name} mode. Drop it, or use --mode generate with a model that thinks."
            )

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
            if self._thinks is not None:
                # The switch has two positions, so every effort but none asks the very same thing.
                settings["effort"] = "on" if self._thinks else "none"
        # These two set results apart from stored ones that were computed without regard to them.
        if self.tokenizer.starts_by_template and not settings.get("chat"):
            settings["bos"] = True
        if rope_switch(self._config) < math.inf:
            settings["long_rope"] = True
        return settings

    def advice(self, protocol: Protocol, mode: Mode) -> dict[str, str]:
        advice = {}
        if self._options.precision is None and self.weights.would_gain_from_bfloat16:
            advice["Speed"] = "--precision bfloat16 would halve this model's memory, and is faster on this processor."
        if (
            mode.has_reply
            and self.chats
            and self._thinks is not False
            and protocol.system
            and self.tokenizer.thinks_less_with_a_system_prompt
        ):
            advice["Thinking"] = "With a system prompt, this chat template leaves out its own instruction to think."
        return advice

    def check(self, protocol: Protocol, mode: Mode) -> None:
        if mode.has_reply and not self.chats:
            unusable = ("stepwise", "turns") if mode.has_options else ("stepwise", "turns", "suffix")
            protocol.refuse(unusable, f"Without a chat template, {self.name} only fills in blanks", "use a chat model")
        elif mode.has_reply and protocol.system and not self.tokenizer.shows_system_prompts:
            protocol.refuse(("system",), f"The chat template of {self.name} has no system prompt", "use --suffix")

    def _context(self, request: Request) -> list[int]:
        if request.mode.has_reply and self.chats:
            return self.tokenizer.encode(self._chat_text(request.chat))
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
                    reply = self._write(loaded, request, context, channel)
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

    def _write(self, loaded: Loaded, request: Request, context: list[int], channel: Channel) -> Reply:
        seed = derive_seed(request.text, request.repeat)
        writer = Writer(context, self.tokenizer, channel, request.temperature or 0.0, seed)
        if self.chats:
            configured = loaded.network.generation_config.eos_token_id
            endings = {*self.tokenizer.endings, *(configured if isinstance(configured, list) else [configured])}
            # Some templates open the reasoning block themselves, and the reader must see that it is open.
            opening = _OPEN_REASONING.search(self._chat_text(request.chat).rstrip()[-40:])
            script = writer.reply(opening[0] if opening else "", endings, self.max_output_tokens, LoopWatch(request))
        else:
            script = writer.letter() if request.mode.has_options else writer.values(request)
        if loaded.batcher:
            return loaded.batcher.write(script, self._shared(request, context), request.in_conversation, channel)
        with loaded.alone:
            return write_alone(script, Continuation(loaded.network, channel).after)

    def _shared(self, request: Request, context: list[int]) -> int:
        """How many of the prompt's tokens come before its own problem: the system prompt, examples and instruction."""
        instruction = request.format.instruction
        if self.chats:
            before = [*request.chat[: request.preamble], {"role": "user", "content": instruction}]
            return common_length([context, self.tokenizer.encode(self._chat_text(before))])
        before_the_problem = request.text[: request.text.rindex(request.prefix)]
        return common_length([context, self.tokenizer.encode_document(before_the_problem + instruction)])

    def _chat_text(self, messages: list[dict[str, str]]) -> str:
        return self.tokenizer.chat_text(messages, self._thinks)
