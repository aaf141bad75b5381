"""How a prompt becomes the messages that are sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.examples import examples_for, solution
from statebench_core.formats.asking.memory import OwnMemory, rewriter
from statebench_core.formats.asking.modes import Mode
from statebench_core.formats.asking.turns import turns_of
from statebench_core.formats.prompt import Prompt
from statebench_core.hashing import digest
from statebench_core.settings import INTERNAL, Setting, changed, check_settings, offered

# It asks for part of the answer. Providers refuse what reads as a request for the model's own reasoning.
STEPWISE = "Before that line, give a log of the state: each statement in order, with every value right after it."
SHORT_LOG = "Before that line, give a log of the state: each statement in order, with the value that it writes."

_NEED_A_REPLY = ("suffix", "short_log", "stepwise", "turns", "memory", "quiet_turns", "temperature")
MOST_SHOTS = 64
QUOTED_CHARACTERS = 32


class Message(NamedTuple):
    role: str
    content: str
    carried: str = ""
    """For a reply: JSON that its provider wants back with it, such as signed reasoning."""


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """At its defaults, the prompt is sent as it is, in one message."""

    system: Annotated[str | None, Setting("System prompt", "A system prompt.")] = None
    suffix: Annotated[str | None, Setting("Suffix", "Text to add after the question.")] = None
    stepwise: Annotated[
        bool, Setting("Step by step", "Ask for the state after every statement, before the answer.")
    ] = False
    short_log: Annotated[
        bool, Setting("Short log", "Step by step, with only the value that each statement writes.")
    ] = False
    shots: Annotated[int, Setting("Examples", "Show this many short solved problems first.", 0, MOST_SHOTS)] = 0
    turns: Annotated[
        int, Setting("Turns", "Send the program in this many messages, and ask for the values after each.", 1, 256)
    ] = 1
    quiet_turns: Annotated[bool, Setting("Quiet turns", "In a conversation, ask for the values only at the end.")] = (
        False
    )
    memory: Annotated[
        str | None,
        Setting("Memory", "What rewrites the history before each turn: last:K, summary, notes or FILE.py:FUNCTION."),
    ] = None
    temperature: Annotated[
        float | None, Setting("Temperature", "Sampling temperature. Default: the provider's, and 0 for hf/.", 0, 2)
    ] = None

    side_questions: bool = field(default=False, repr=False, metadata={INTERNAL: True})
    """For the study of memories: also ask for the values around each rewrite, on a branch that is then dropped."""

    def __post_init__(self) -> None:
        memory: Any = self.memory
        if not isinstance(memory, OwnMemory):
            memory = OwnMemory.of(memory) if callable(memory) else memory.strip() if isinstance(memory, str) else memory
        object.__setattr__(self, "memory", memory or None)
        object.__setattr__(self, "quiet_turns", self.quiet_turns or bool(memory))
        object.__setattr__(self, "side_questions", bool(self.side_questions))
        check_settings(self)
        object.__setattr__(self, "stepwise", self.stepwise or self.short_log)
        for name in ("system", "suffix"):
            # Blank text is no setting. Half of a surrogate pair, as a shell can pass, could not be sent or stored.
            text = (getattr(self, name) or "").encode(errors="replace").decode()
            object.__setattr__(self, name, text if text.strip() else None)

    @property
    def label_parts(self) -> list[str]:
        given = {name: value for name, value in changed(self).items() if name in _OWN_SETTINGS}
        if given.pop("short_log", False):
            given = {"short log" if name == "stepwise" else name: value for name, value in given.items()}
        if self.memory:
            del given["quiet_turns"]
        given |= {"side questions": True} if self.side_questions else {}
        return [name.replace("_", " ") if value is True else f"{name} {_brief(value)}" for name, value in given.items()]

    @property
    def label(self) -> str:
        return " · ".join(self.label_parts)

    @property
    def shortest_length(self) -> int:
        """A generated problem this long can always be cut into the turns."""
        return max(1, 3 * (self.turns - 1))

    @property
    def needs_a_reply(self) -> bool:
        return not changed(self).keys().isdisjoint(_NEED_A_REPLY)

    def check(self, mode: Mode) -> None:
        if self.memory:
            rewriter(self.memory)
        if self.turns == 1:
            self.refuse(("memory", "quiet_turns"), "The program comes in one message", "add --turns 4")
        if not mode.has_reply:
            self.refuse(
                _NEED_A_REPLY,
                f"The {mode.name} mode asks no question and gets no reply",
                "use --mode generate or --mode choice",
            )

    def refuse(self, settings: tuple[str, ...], because: str, alternative: str) -> None:
        """Raise if any of `settings` is in use."""
        if name := next((name for name in settings if name in changed(self)), None):
            raise WorkbenchError(f"{because}, so --{name.replace('_', '-')} cannot apply. Drop it, or {alternative}.")

    def messages(self, prompt: Prompt, mode: Mode, chat: bool = True) -> tuple[Message, ...]:
        """With turns, the model's own replies are left empty. Without `chat`, all is one text for it to continue."""
        if not (chat and mode.has_reply):
            return (Message("user", self._preamble(prompt, mode) + self._asking(prompt.text(mode))),)
        messages = [Message("system", self.system)] if self.system else []
        for example in examples_for(prompt, self.shots):
            messages.append(Message("user", self._asking(example.text(mode))))
            messages.append(Message("assistant", solution(example, mode, self.stepwise, self.short_log)))
        for turn in turns_of(prompt, mode, self.turns, self.quiet_turns):
            is_quiet = self.quiet_turns and turn.question
            messages += [Message("user", turn.text if is_quiet else self._asking(turn.text)), Message("assistant", "")]
        return tuple(messages[:-1])

    def _asking(self, question: str) -> str:
        log = SHORT_LOG if self.short_log else STEPWISE if self.stepwise else ""
        return "\n\n".join(filter(None, [question, log, self.suffix]))

    def _preamble(self, prompt: Prompt, mode: Mode) -> str:
        """Each example ends just as the model is to end the prompt."""
        parts = [self.system] if self.system else []
        for example in examples_for(prompt, self.shots):
            if mode.has_reply and mode.has_options:
                parts.append(f"{self._asking(example.text(mode))}\n\n{solution(example, mode)}")
            else:
                parts.append(f"{example.prefix} {example.completion}")
        return "".join(f"{part}\n\n" for part in parts)


def with_replies(script: Sequence[Message], turns: int, replies: Sequence[Message]) -> tuple[Message, ...]:
    """What `Protocol.messages` gives, with the model's replies so far, up to the question that follows them."""
    first_turn = len(script) - (2 * turns - 1)
    messages = list(script[: first_turn + 2 * len(replies) + 1])
    messages[first_turn + 1 :: 2] = replies
    return tuple(messages)


def without_question(text: str, prefix: str) -> str:
    """For a base model that fills in values, and so is never asked for them."""
    return text[: text.rindex(prefix) + len(prefix)]


def _brief(value: object) -> str:
    if not isinstance(value, str):
        return f"{value:g}"
    # Long texts often begin alike, and a label must tell them apart.
    return repr(value) if len(value) <= QUOTED_CHARACTERS else f"{value[:QUOTED_CHARACTERS]!r}…{digest(value)[:4]}"


_OWN_SETTINGS = [each.name for each in offered(Protocol)]
PLAIN_PROMPT = Protocol()
