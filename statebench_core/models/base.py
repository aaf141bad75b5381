"""The model interface, and the types that cross it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from threading import Event
from typing import Annotated, Literal

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import CHOICE, GENERATE, Mode
from statebench_core.formats.asking.protocol import PLAIN_PROMPT, Message, Protocol
from statebench_core.formats.format import Format
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.settings import INTERNAL, Setting, check_settings

MAX_TOKENS = 10_000_000
GENEROUS_CAP = 32_000
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


@dataclass(frozen=True)
class Request:
    """All that a model is given. The trace and the answer are deliberately absent."""

    mode: Mode
    messages: tuple[Message, ...]
    prefix: str
    options: tuple[str, ...]
    format: Format
    names: tuple[str, ...]
    repeat: int = 0
    temperature: float | None = None
    in_conversation: bool = False
    """One of several turns, each of which sends the earlier ones again."""
    unseen_tokens: int = 0
    """The most that earlier turns can add to the input besides `text`: hidden reasoning, or replies yet to come."""
    preamble: int = 0
    """How many messages come before the problem: the system prompt and the examples."""
    output_cap: int | None = None
    """For a call with a price: the tokens that money is set aside for. It may be below the model's own cap."""
    refuses_replay: bool = False
    """Gateways are asked not to answer it from their caches."""

    @classmethod
    def of(
        cls, prompt: Prompt, mode: Mode, repeat: int = 0, protocol: Protocol = PLAIN_PROMPT, chat: bool = True
    ) -> "Request":
        options = prompt.choices if mode.has_options else ()
        asked = mode, protocol.messages(prompt, mode, chat), prompt.prefix, options, prompt.format, prompt.names
        preamble = len(asked[1]) - (2 * protocol.turns - 1)
        return cls(*asked, repeat, protocol.temperature, protocol.turns > 1, preamble=max(0, preamble))

    @property
    def text(self) -> str:
        """All the messages as one text. If there are several, each says whose it is."""
        if len(self.messages) == 1:
            return self.messages[0].content
        return "\n\n".join(f"{message.role.capitalize()}: {message.content}" for message in self.messages)

    @property
    def chat(self) -> list[dict[str, str]]:
        """The messages in the shape that chat APIs and chat templates take."""
        return [{"role": message.role, "content": message.content} for message in self.messages]

    @property
    def system(self) -> str | None:
        return self.messages[0].content if self.messages[0].role == "system" else None

    @property
    def dialogue(self) -> tuple[Message, ...]:
        """The messages after the system prompt."""
        return self.messages[1:] if self.system else self.messages


@dataclass(frozen=True)
class Reply:
    """What came back, unscored. Output tokens include reasoning; a count that nobody gave is None."""

    text: str = ""
    reasoning: str = ""
    finish: Literal["complete", "cut-off", "refused"] = "complete"
    option_scores: tuple[tuple[float, int], ...] = ()
    """In likelihood mode: each option's total log-probability and its number of tokens."""
    input_tokens: int | None = None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    carried: str = ""
    """In a conversation: see `Message.carried`."""
    answered_by: str | None = None
    """The model that the server says answered."""
    host: str | None = None
    """Whom a gateway says it passed the request to. If it names several, they have commas between."""
    replayed: bool = False
    """A gateway took it from its cache, so it says nothing about the model that is there now."""


@dataclass(frozen=True)
class Size:
    tokens: int
    exact: bool = False
    overflow: str = ""
    """Why the request cannot fit the model; empty if it can."""

    @classmethod
    def within(cls, window: int | None, tokens: int, room: int, exact: bool = False) -> "Size":
        """The size of a prompt that must leave `room` tokens of the window for the answer."""
        if window is None or tokens + room <= window:
            return cls(tokens, exact)
        prompt = f"{tokens:,}" if exact else f"About {tokens:,}"
        reason = f"{prompt} prompt tokens and {room:,} for the answer exceed the window of {window:,}."
        return cls(tokens, exact, reason)


@dataclass
class Channel:
    """A call's link to whoever waits for it: the text so far going out, a stop signal coming in."""

    stop: Event = field(default_factory=Event)
    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    status: str = ""
    characters: int = 0
    """In the text and the reasoning together."""

    def check(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def restart(self) -> None:
        self.text, self.reasoning, self.status, self.characters = [], [], "", 0

    def emit(self, text: str | None, reasoning: bool = False) -> None:
        if text:
            (self.reasoning if reasoning else self.text).append(text)
            self.characters += len(text)
        self.check()


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """What a user may set. None leaves the choice to the model."""

    base_url: Annotated[str | None, Setting("Address", "The address of a server/ or ollama/ model.")] = None
    effort: Annotated[
        str | None,
        Setting(
            "Reasoning effort",
            "Reasoning effort to request. For hf/, none turns thinking off, and any other on.",
            choices=EFFORTS,
        ),
    ] = None
    max_output_tokens: Annotated[
        int | None, Setting("Output cap", "Tokens, reasoning included. Default: 32,000 where it fits.", 1, MAX_TOKENS)
    ] = None
    context_window: Annotated[
        int | None, Setting("Window", "The window in tokens, where the server does not say.", 1, MAX_TOKENS)
    ] = None
    timeout: Annotated[float | None, Setting("Timeout", "Seconds for one call. Default: 1,800.", 0.001, 86_400)] = None
    chat: Annotated[
        bool,
        Setting("Use the chat template", "Without it, an hf/ model fills in each value, as a base model does."),
    ] = True
    precision: Annotated[
        str | None,
        Setting(
            "Precision",
            "float32 or bfloat16, for an hf/ model. Default: float32 on a CPU, if it fits.",
            choices=("float32", "bfloat16"),
        ),
    ] = None
    revision: Annotated[
        str | None, Setting("Revision", "A branch, tag or commit of an hf/ model, such as a training checkpoint.")
    ] = None
    api_key: str | None = field(default=None, repr=False)
    is_other_server: bool = field(default=False, repr=False, metadata={INTERNAL: True})
    """It is the second of two servers in one study, so the first one's key is not for it."""

    def __post_init__(self) -> None:
        check_settings(self)


class Stopped(Exception):
    """The user stopped the run."""


class TooLong(Exception):
    """The prompt does not fit, or a server cut it."""

    def __init__(self, reason: str, *, maybe_billed: bool = False) -> None:
        super().__init__(reason)
        self.maybe_billed = maybe_billed


class CallFailed(Exception):
    """One call gave no reply. (A `WorkbenchError` from a model ends the whole run instead.)"""

    def __init__(
        self,
        reason: str,
        *,
        retry: bool = False,
        retry_after: float | None = None,
        maybe_billed: bool = False,
    ) -> None:
        super().__init__(reason)
        self.retry, self.retry_after, self.maybe_billed = retry, retry_after, maybe_billed


class Model(ABC):
    name: str
    modes: tuple[Mode, ...] = (GENERATE, CHOICE)
    """The first is the default."""
    concurrency = 1
    """How many calls to make at once, unless the user says otherwise."""
    free = True
    """Known to cost nothing."""
    asks_first = False
    """Likely to cost money, so a run waits for the user's consent."""
    can_change_unseen = False
    """Something else may be behind its name tomorrow, and nothing in its settings would show that."""
    statement: dict[str, str] | None = None
    """What its server says about it, after `connect`. Unless this is None, stored replies are checked before reuse."""
    reads_format = False
    """The reply depends on the format's templates, not only on the text sent."""
    max_output_tokens = 0
    takes_lower_cap = False
    """It sends a request's own `output_cap` in place of `max_output_tokens`."""
    revision: str | None = None
    """The name by which the user chose these weights, to show. What keys the calls is in `settings`."""
    chats = True
    """It takes messages. A base model takes one text, and continues it."""

    @property
    def address(self) -> str:
        """Where requests go, with any password left out; empty for a provider's own service or a local model."""
        return ""

    @property
    def may_ignore_cap(self) -> bool:
        """Whether it is behind a server of unknown make, which may write past any cap."""
        return False

    def connect(self, mode: Mode, channel: Channel) -> None:
        """Learn what `settings` and `size` need, cheaply and free of charge. Called before either."""
        if mode not in self.modes:
            raise WorkbenchError(
                f"{self.name} has no {mode.name} mode. Use {' or '.join(own.name for own in self.modes)}."
            )

    def check_access(self) -> None:  # noqa: B027
        """Raise if no call could be made, as for want of a key. Called before the user is asked to consent."""

    def load(self, channel: Channel) -> None:  # noqa: B027
        """Do any slow set-up, such as a download. Called before the first `answer` only if one is needed."""

    @abstractmethod
    def settings(self, mode: Mode) -> dict[str, str | int | bool]:
        """Everything besides the name and the request that can change a reply. Never a key."""

    def check(self, protocol: Protocol, mode: Mode) -> None:
        """Raise if this model cannot follow the protocol."""
        protocol.refuse(("temperature",), f"{self.name} takes no temperature", "use an hf/, server/ or ollama/ model")

    def advice(self, protocol: Protocol, mode: Mode) -> dict[str, str]:
        """What a plan should say about this model, by topic."""
        return {}

    def size(self, request: Request) -> Size:
        return Size(estimate_tokens(request.text))

    def objection(self, request: Request) -> str:
        """Why this model cannot represent the request at all; empty if it can."""
        return ""

    @abstractmethod
    def answer(self, request: Request, channel: Channel) -> Reply:
        """Called on worker threads. Raises `TooLong`, `CallFailed`, `Stopped` or `WorkbenchError`."""

    def judged(self, request: Request, reply: Reply) -> Reply:
        """For a model behind a server, which may have cut the prompt or the reply. The call has been billed."""
        return reply


def is_algorithm(model_name: str) -> bool:
    return model_name.startswith("baseline/")
