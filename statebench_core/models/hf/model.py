"""`hf/`: a causal language model run in this process."""

import re
from functools import lru_cache
from threading import Lock
from typing import Any

import torch
import transformers

from statebench_core.errors import WorkbenchError
from statebench_core.formats.modes import CHOICE, GENERATE, LIKELIHOOD, Mode
from statebench_core.models.base import CallFailed, Channel, Model, ModelOptions, Reply, Request, Size, TooLong
from statebench_core.models.hf.files import Source, locate
from statebench_core.models.hf.likelihood import Scorer, common_length
from statebench_core.models.hf.network import Continuation, best_device

GENEROUS_CAP = 32_000
VALUE_TOKENS = 12
_CHOICE_PRIMER = "\n\nANSWER:"
_OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|not enough memory", re.IGNORECASE)
_loading = Lock()


@lru_cache(maxsize=2)
def _loaded(source: Source) -> dict[str, Any]:
    """The parts of a model loaded so far. Shared, so that each new question does not load them again."""
    return {}


class HuggingFaceModel(Model):
    modes = (LIKELIHOOD, GENERATE, CHOICE)

    def __init__(self, location: str, options: ModelOptions) -> None:
        self.name = f"hf/{location}"
        self._location, self._options = location, options

    def connect(self, mode: Mode, channel: Channel) -> None:
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self._source = locate(self._location, channel)
        self._tokenizer = self._part(transformers.AutoTokenizer, channel)
        if not self._encode("a"):
            raise WorkbenchError(f"{self._location} has no tokenizer. Save the model's tokenizer beside it.")
        config = self._part(transformers.AutoConfig, channel).get_text_config()
        # A recurrent model has no limit of its own.
        self._window = getattr(config, "max_position_embeddings", None) or 2**31
        self._chat = self._options.chat and bool(self._tokenizer.chat_template)
        self.reads_format = not mode.has_options and not self._chat
        self.max_output_tokens = self._options.max_output_tokens or min(GENEROUS_CAP, self._window // 4)
        first_token = self._tokenizer("a").input_ids[:1]
        self._start = first_token if first_token == [self._tokenizer.bos_token_id] else []

    def load(self, channel: Channel) -> None:
        channel.status = f"Loading {self._location}"
        dtype = torch.float32 if best_device() == "cpu" else "auto"
        network, report = self._part(
            transformers.AutoModelForCausalLM, channel, weights=True, dtype=dtype, output_loading_info=True
        )
        # transformers fills the gaps with random numbers, and the results would carry this model's name.
        if missing := report["missing_keys"]:
            raise WorkbenchError(
                f"{self._location} lacks weights that a causal language model needs, such as {min(missing)}. "
                "Choose a text-generation model."
            )
        try:
            self._network = network.to(best_device()).eval()
        except RuntimeError as error:
            if not _OUT_OF_MEMORY.search(str(error)):
                raise
            raise WorkbenchError(f"{self._location} does not fit in this device. Choose a smaller model.") from None
        self._scorer = Scorer(self._network)

    def _part(self, auto_class: Any, channel: Channel, **options: Any) -> Any:
        with _loading:
            parts = _loaded(self._source)
            if auto_class.__name__ not in parts:
                parts[auto_class.__name__] = self._source.open(auto_class, channel, **options)
            return parts[auto_class.__name__]

    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        settings: dict[str, str | int | bool] = {
            "revision": self._source.revision,
            "precision": "float32" if best_device() == "cpu" else "as-published",
        }
        if mode.has_reply:
            settings["chat"] = self._chat
            if self._chat:
                settings["max_output_tokens"] = self.max_output_tokens
        return settings

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer(text, add_special_tokens=False).input_ids
        return tokens

    def _decode(self, tokens: list[int]) -> str:
        # A chat model's reasoning tags may be special tokens, and the reader needs them.
        options = {"skip_special_tokens": not self._chat, "clean_up_tokenization_spaces": False}
        return str(self._tokenizer.decode(tokens, **options))

    def _chat_text(self, request: Request) -> str:
        return str(self._tokenizer.apply_chat_template(request.chat, tokenize=False, add_generation_prompt=True))

    def _context(self, request: Request) -> list[int]:
        if request.mode.has_reply and self._chat:
            return self._encode(self._chat_text(request))
        wants_letter = request.mode.has_reply and request.mode.has_options
        text = request.text + _CHOICE_PRIMER if wants_letter else request.prefix
        return [*self._start, *self._encode(text)]

    def size(self, request: Request) -> Size:
        tokens = len(self._context(request))
        if not request.mode.has_reply:
            room = max(len(self._encode(f" {option}")) for option in request.options)
        elif self._chat:
            room = self.max_output_tokens
        elif request.mode.has_options:
            room = VALUE_TOKENS
        else:
            pieces = request.format.assertion_pieces(request.names)
            room = sum(len(self._encode(f" {head}{tail}")) + VALUE_TOKENS for head, tail in pieces)
        return Size.within(self._window, tokens, room, exact=True)

    def answer(self, request: Request, channel: Channel) -> Reply:
        context = self._context(request)
        try:
            if not request.mode.has_reply:
                return self._score(request, context, channel)
            state = Continuation(self._network, channel)
            state.feed([context])
            if self._chat:
                return self._converse(request, state, len(context), channel)
            return self._complete(request, state, len(context), channel)
        except RuntimeError as error:
            if not _OUT_OF_MEMORY.search(str(error)):
                raise
            raise TooLong(f"{len(context):,} tokens do not fit in this device's memory.") from None

    def _score(self, request: Request, context: list[int], channel: Channel) -> Reply:
        joined = [[*self._start, *self._encode(f"{request.prefix} {option}")] for option in request.options]
        # If a token spans the end of the prompt, every option is scored from where that token starts.
        split = common_length([context, *joined])
        options = [tokens[split:] for tokens in joined]
        if not split or not all(options):
            raise CallFailed("The tokenizer leaves an option with no tokens of its own to score.")
        if max(map(len, joined)) > self._window:
            raise TooLong(f"The prompt and an option exceed the window of {self._window:,} tokens.")
        totals = self._scorer.score(context[:split], options, channel)
        return Reply(option_scores=tuple(zip(totals, map(len, options), strict=True)), input_tokens=len(context))

    def _converse(self, request: Request, state: Continuation, input_tokens: int, channel: Channel) -> Reply:
        configured = self._network.generation_config.eos_token_id
        endings = {self._tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])}
        # Some templates open the reasoning block themselves, and the reader must see that it is open.
        opening = "<think>" if self._chat_text(request).rstrip().endswith("<think>") else ""
        tokens: list[int] = []
        shown = ""
        for token in state.greedy(self.max_output_tokens):
            if token in endings:
                break
            tokens.append(token)
            # Decoding starts from the beginning each time, so a long reply is shown in larger steps.
            is_due = len(tokens) % (1 + len(tokens) // 256) == 0
            if is_due and not (text := opening + self._decode(tokens)).endswith("\ufffd"):
                channel.emit(text[len(shown) :])
                shown = text
        return Reply(
            opening + self._decode(tokens),
            finish="cut-off" if len(tokens) == self.max_output_tokens else "complete",
            input_tokens=input_tokens,
            output_tokens=len(tokens),
        )

    def _complete(self, request: Request, state: Continuation, input_tokens: int, channel: Channel) -> Reply:
        """A base model follows no instructions, so it is given each assertion and fills in the value."""
        if request.mode.has_options:
            letter = self._decode(list(state.greedy(VALUE_TOKENS))).strip().partition("\n")[0]
            return Reply(f"ANSWER: {letter}", input_tokens=input_tokens, output_tokens=VALUE_TOKENS)
        spaced_values = any(" " in value for value in request.format.values)
        reply, unfed, generated = "", "", 0
        for head, tail in request.format.assertion_pieces(request.names):
            # The space before a value belongs to the value's first token.
            lead = f" {head}".rstrip()
            if forced := self._encode(unfed + lead):
                state.feed([forced])
            ending = re.compile(rf"[\n,;{re.escape(tail[:1].strip())}]" + ("" if spaced_values else r"|(?<=\S)\s"))
            tokens: list[int] = []
            for token in state.greedy(VALUE_TOKENS):
                tokens.append(token)
                if ending.search(self._decode(tokens)):
                    break
            value = ending.split(self._decode(tokens))[0]
            unfed = value[len(self._decode(tokens[:-1])) :] + tail
            generated += len(tokens)
            reply += (piece := f" {head}{value.strip()}{tail}")
            channel.emit(piece)
        return Reply(reply.strip(), input_tokens=input_tokens, output_tokens=generated)
