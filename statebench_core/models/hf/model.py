"""`hf/`: a causal language model run in this process."""

import math
from collections.abc import Callable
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
from statebench_core.models.hf.adapters import check_adapter
from statebench_core.models.hf.architecture import open_config
from statebench_core.models.hf.batching import MOST_REPLIES, can_batch, write_alone
from statebench_core.models.hf.beliefs import map_beliefs
from statebench_core.models.hf.files import locate
from statebench_core.models.hf.likelihood import PLAIN_ATTENTION, Scorer
from statebench_core.models.hf.memory import is_out_of_memory
from statebench_core.models.hf.network import Continuation, rope_switch
from statebench_core.models.hf.prefixes import common_length
from statebench_core.models.hf.quantisation import needs_plain_passes, quantises_activations
from statebench_core.models.hf.text import open_tokenizer
from statebench_core.models.hf.thinking import Thinking, no_switch, thinking_for
from statebench_core.models.hf.weights import Loaded, Weights
from statebench_core.models.hf.window import extended_window, stated_window
from statebench_core.models.hf.writing import CHOICE_PRIMER, VALUE_TOKENS, Writer
from statebench_core.models.loops import LoopWatch
from statebench_core.models.reasoning import begins_by_reasoning, opened_by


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
        if source.base:
            check_adapter(source)
        self._config = open_config(source)
        self.tokenizer = open_tokenizer(source)
        self.weights = Weights.chosen(source, best_device(), self._options.precision)
        text_config = self._config.get_text_config()
        self.window = extended_window(text_config, self.tokenizer.longest_text)
        self._template = self.tokenizer.template if self._options.chat else None
        self.chats = self._template is not None
        self.reads_format = mode is BELIEFS or not (mode.has_options or self.chats)
        # The cap keys the calls. It follows the stated window, so that a scaling of positions does not change it.
        self.max_output_tokens = self._options.max_output_tokens or min(GENEROUS_CAP, stated_window(text_config) // 4)
        self.concurrency = MOST_REPLIES if mode.has_reply and can_batch(self._config) else 1
        if self._template and mode.has_reply:
            self._template.check()
        self._thinking = self._chosen_thinking(mode)

    def _chosen_thinking(self, mode: Mode) -> Thinking:
        if self._options.effort is None:
            return Thinking()
        if not (self._template and mode.has_reply):
            raise no_switch(self.name, f" in the {mode.name} mode")
        return thinking_for(self._options.effort, self._template, self.name)

    def load(self, channel: Channel) -> None:
        with self.weights.in_use(channel):
            pass

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        settings: dict[str, str | int | bool] = {
            "revision": self.weights.source.revision,
            "precision": self.weights.precision,
        }
        if base := self.weights.source.base:
            settings["base_revision"] = base.revision
        if mode.has_reply:
            settings["chat"] = self.chats
            if self.chats:
                settings["max_output_tokens"] = self.max_output_tokens
            if self._thinking.setting:
                settings["effort"] = self._thinking.setting
        return settings | {name: True for name, applies in self._corrections(mode).items() if applies}

    def _corrections(self, mode: Mode) -> dict[str, bool]:
        """Each sets results apart from stored ones that were computed without regard to it, and so were wrong.

        It must apply only to those, or an upgrade would repeat calls that were right.
        """
        weights, config = self.weights, self._config
        uses_template = mode.has_reply and self.chats
        is_batched_on_a_gpu = weights.device != "cpu" and mode.has_reply and can_batch(config)
        suits_packing = weights.device == "cpu" and config.model_type in PLAIN_ATTENTION
        return {
            "bos": self.tokenizer.starts_by_template and not uses_template,
            "long_rope": rope_switch(config) < math.inf,
            "float32_scores": weights.dtype.itemsize < 4 and (is_batched_on_a_gpu or weights.needs_wider_scores),
            "quantised_activations": needs_plain_passes(config) or (suits_packing and quantises_activations(config)),
            "message_parts": bool(uses_template and self._template and self._template.takes_parts),
        }

    def advice(self, protocol: Protocol, mode: Mode) -> dict[str, str]:
        advice = {}
        if self._options.precision is None and self.weights.would_gain_from_bfloat16:
            advice["Speed"] = "--precision bfloat16 would halve this model's memory, and is faster on this processor."
        if (
            mode.has_reply
            and self._template
            and self._options.effort != "none"
            and protocol.system
            and self._template.thinks_less_with_a_system_prompt
        ):
            advice["Thinking"] = "With a system prompt, this chat template leaves out its own instruction to think."
        return advice

    def check(self, protocol: Protocol, mode: Mode) -> None:
        if mode.has_reply and not self.chats:
            unusable = ("stepwise", "turns") if mode.has_options else ("stepwise", "turns", "suffix")
            protocol.refuse(unusable, f"Without a chat template, {self.name} only fills in blanks", "use a chat model")
        elif mode.has_reply and protocol.system and self._template and not self._template.shows_system_prompts:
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
            opening = opened_by(self._chat_text(request.chat))
            script = writer.reply(opening, endings, self.max_output_tokens, self._watch(request))
        else:
            script = writer.letter() if request.mode.has_options else writer.values(request)
        if loaded.batcher:
            return loaded.batcher.write(script, self._shared(request, context), request.in_conversation, channel)
        with loaded.alone:
            return write_alone(script, Continuation(loaded.network, channel).after)

    def _watch(self, request: Request) -> Callable[[str], bool]:
        """Looks at a reply as it grows, and tells whether it is caught in a loop."""
        loops = LoopWatch(request)
        # A template with no switch does not tell whether its model thinks. Only a reply does.
        must_not_think = self._options.effort == "none" and not self._thinking.setting

        def is_loop(reply: str) -> bool:
            if must_not_think and begins_by_reasoning(reply):
                raise WorkbenchError(
                    f"{self.name} thinks before it answers, and its chat template has no switch to turn that off. "
                    "Drop --effort none."
                )
            return loops.is_loop(reply)

        return is_loop

    def _shared(self, request: Request, context: list[int]) -> int:
        """How many of the prompt's tokens come before its own problem: the system prompt, examples and instruction."""
        instruction = request.format.instruction
        if self.chats:
            before = [*request.chat[: request.preamble], {"role": "user", "content": instruction}]
            return common_length([context, self.tokenizer.encode(self._chat_text(before))])
        before_the_problem = request.text[: request.text.rindex(request.prefix)]
        return common_length([context, self.tokenizer.encode_document(before_the_problem + instruction)])

    def _chat_text(self, messages: list[dict[str, str]]) -> str:
        assert self._template
        return self._template.render(messages, self._thinking.variables)
