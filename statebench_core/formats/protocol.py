"""How a prompt becomes the messages that are sent."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from statebench_core.errors import WorkbenchError
from statebench_core.formats.modes import Mode
from statebench_core.formats.prompt import Prompt
from statebench_core.settings import Setting, changed, check_settings


class Message(NamedTuple):
    role: str
    content: str


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """At its defaults, the prompt is sent as it is, in one message."""

    suffix: Annotated[str | None, Setting("Suffix", "Text to add after the question.")] = None

    def __post_init__(self) -> None:
        check_settings(self)

    @property
    def label(self) -> str:
        return " · ".join(f"{name} {value!r:.40}" for name, value in changed(self).items())

    def check(self, mode: Mode) -> None:
        if self.suffix and not mode.has_reply:
            raise WorkbenchError(f"The {mode.name} mode asks no question for a suffix to follow. Use another mode.")

    def messages(self, prompt: Prompt, mode: Mode) -> tuple[Message, ...]:
        text = prompt.text(mode)
        return (Message("user", f"{text}\n\n{self.suffix}" if self.suffix else text),)


PLAIN_PROMPT = Protocol()
