"""A checkpoint's chat template: where it is kept, and the text that it makes of messages."""

import re
from collections.abc import Mapping
from datetime import date
from functools import cached_property
from typing import Any

from jinja2 import TemplateError

from statebench_core.errors import WorkbenchError
from statebench_core.models.hf.files import Source

HELLO = [{"role": "user", "content": "a"}]
# Some chat templates write today's date, which would change the prompt each day under one key.
_TEMPLATE_DATE = date(2026, 1, 1)
_ASKS_THE_DATE = re.compile(r"""strftime_now\(\s*(['"])(?P<pattern>.*?)\1\s*\)""")
_MARK = "Mark 7."
# Models that also read images keep their template with their processor, where the tokenizer does not look.
_PROCESSOR_FILES = ("chat_template.json", "processor_config.json")


class Template:
    def __init__(self, text: str, tokenizer: Any, location: str) -> None:
        self.text = _ASKS_THE_DATE.sub(lambda call: repr(_TEMPLATE_DATE.strftime(call["pattern"])), text)
        self._tokenizer, self._location = tokenizer, location

    @classmethod
    def of(cls, source: Source, tokenizer: Any) -> "Template | None":
        """None for a base model. An adapter's own template goes before that of its base model."""
        stated = tokenizer.chat_template or _in_files(source) or _in_files(source.whole)
        if isinstance(stated, list):
            stated = {each["name"]: each["template"] for each in stated}
        if isinstance(stated, dict):
            if "default" not in stated and len(stated) > 1:
                raise WorkbenchError(
                    f"{source.location} has the chat templates {', '.join(sorted(stated)):.100}, and none is the "
                    "default. Save the one that you want as chat_template.jinja in the model's folder."
                )
            stated = stated.get("default") or next(iter(stated.values()))
        return cls(stated, tokenizer, source.location) if stated else None

    def render(self, messages: list[dict[str, str]], variables: Mapping[str, object] | None = None) -> str:
        return self._render(_in_parts(messages) if self.takes_parts else messages, variables or {})

    @cached_property
    def takes_parts(self) -> bool:
        """Templates for images and text may want each message as a list of parts, and leave plain text out."""
        marked = [{"role": "user", "content": _MARK}]
        return not self._shows_the_mark(marked) and self._shows_the_mark(_in_parts(marked))

    def check(self) -> None:
        if _MARK not in self.render([{"role": "user", "content": _MARK}]):
            raise WorkbenchError(
                f"The chat template of {self._location} leaves the user's message out. Use --no-chat, or another model."
            )

    @property
    def shows_system_prompts(self) -> bool:
        """Some templates refuse one, and some leave it out without a word."""
        messages = [{"role": "system", "content": _MARK}, *HELLO]
        return self._shows_the_mark(_in_parts(messages) if self.takes_parts else messages)

    @cached_property
    def thinks_less_with_a_system_prompt(self) -> bool:
        instructed = self.render([{"role": "system", "content": "a"}, *HELLO])
        return self.render(HELLO).count("<think>") > instructed.count("<think>")

    def _shows_the_mark(self, messages: list[Any]) -> bool:
        try:
            return _MARK in self._render(messages, {})
        except WorkbenchError:
            return False

    def _render(self, messages: list[Any], variables: Mapping[str, object]) -> str:
        try:
            text = self._tokenizer.apply_chat_template(
                messages, chat_template=self.text, tokenize=False, add_generation_prompt=True, **variables
            )
        except (TemplateError, TypeError) as error:
            raise WorkbenchError(
                f"The chat template of {self._location} turns these messages down ({str(error)[:200]}). "
                "Use --no-chat, or another model."
            ) from None
        return str(text)


def _in_parts(messages: list[dict[str, str]]) -> list[dict[str, Any]]:
    return [{"role": each["role"], "content": [{"type": "text", "text": each["content"]}]} for each in messages]


def _in_files(source: Source) -> Any:
    if (path := source.folder / "chat_template.jinja").is_file():
        return path.read_text(encoding="utf-8")
    for name in ("tokenizer_config.json", *_PROCESSOR_FILES):
        if stated := source.read_json(name).get("chat_template"):
            return stated
    return None
