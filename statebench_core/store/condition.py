"""The settings that define an experiment. Trials are averaged together only if all of these match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from os.path import commonprefix
from textwrap import shorten
from typing import Any

import orjson

from statebench_core.formats.asking.modes import GENERATE, LIKELIHOOD
from statebench_core.formats.asking.protocol import QUOTED_CHARACTERS, Protocol
from statebench_core.models.base import is_algorithm
from statebench_core.problems.family import Family
from statebench_core.store.columns import FAMILY, FAMILY_COLUMNS, SETUP_COLUMNS, TRIAL_COLUMNS, Row
from statebench_core.textfiles import xml_safe

_PROTOCOL_COLUMNS = [field.name for field in fields(Protocol)]


@dataclass(frozen=True)
class Setup:
    """Who was asked, and how."""

    model: str
    mode: str
    settings: str
    """JSON: all else about the model that can change a reply."""
    protocol: Protocol
    revision: str | None = None
    """The user's name for the revision in `settings`, such as step2000."""
    variant: str | None = None
    """The user's word for what was behind the name, such as q4-week2."""

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Setup":
        protocol = Protocol(**{name: row[name] for name in _PROTOCOL_COLUMNS})
        return cls(row["model"], row["mode"], row["settings"], protocol, row["revision"], row["variant"])

    @cached_property
    def row(self) -> Row:
        values = vars(self) | vars(self.protocol)
        return {name: values[name] for name in SETUP_COLUMNS}

    @cached_property
    def chats(self) -> bool:
        """False for a base model, which was given one text to continue."""
        return orjson.loads(self.settings).get("chat") is not False


@dataclass(frozen=True)
class Condition:
    setup: Setup
    family: Family

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> "Condition":
        return _from_values(*[row[name] for name in SETUP_COLUMNS + FAMILY_COLUMNS])

    @cached_property
    def row(self) -> Row:
        return self.setup.row | {name: getattr(self.family, name) for name in FAMILY_COLUMNS}

    @cached_property
    def id_parts(self) -> list[object]:
        """What a trial's id takes from here; its call's key has the model.

        A column added since the first version is left out at its default, so that adding one changes no id.
        """
        first = [self.row[column.name] for column in TRIAL_COLUMNS if column.condition == FAMILY and column.since == 1]
        later = [column for column in TRIAL_COLUMNS if column.condition and column.since > 1]
        return first + sorted(
            f"{column.name}={self.row[column.name]}" for column in later if self.row[column.name] != column.default
        )


@lru_cache(maxsize=256)
def _from_values(*values: Any) -> Condition:
    row = dict(zip(SETUP_COLUMNS + FAMILY_COLUMNS, values, strict=True))
    return Condition(Setup.from_row(row), Family(**{name: row[name] for name in FAMILY_COLUMNS}))


def short_name(model: str) -> str:
    provider, _, model_id = model.partition("/")
    if is_algorithm(model):
        return f"{model_id} (algorithm)"
    return model_id.rstrip("/").rpartition("/")[2] if provider == "hf" else model


def setup_labels(setups: Sequence[Setup], with_mode: bool = True) -> list[str]:
    """The shortest labels that tell these setups apart. Leave the mode out only where it is stated beside them."""
    whole = [label_parts(setup, setups) for setup in setups]
    return [
        " · ".join(parts if with_mode else label_parts(setup, setups, with_mode))
        + (f" ({whole[: index + 1].count(parts)})" if whole.count(parts) > 1 else "")
        for index, (setup, parts) in enumerate(zip(setups, whole, strict=True))
    ]


def plain_names(setups: Sequence[Setup]) -> list[str]:
    """For sentences. A setting, such as an address, is named only where the models and their variants are the same."""
    is_told_apart = len({(each.model, each.variant) for each in setups}) == len(setups)
    plain = [replace(each, protocol=Protocol(), settings="{}" if is_told_apart else each.settings) for each in setups]
    return setup_labels(plain, with_mode=False)


def label_parts(setup: Setup, setups: Sequence[Setup], with_mode: bool = True) -> list[str]:
    namesakes = {other.model for other in setups if short_name(other.model) == short_name(setup.model)}
    parts = [short_name(setup.model) if len(namesakes) == 1 else setup.model]
    if setup.revision:
        parts.append(_brief(setup.revision))
    if setup.variant:
        parts.append(xml_safe(setup.variant))
    usual_mode = LIKELIHOOD if setup.model.startswith("hf/") else GENERATE
    if with_mode and setup.mode != usual_mode.name:
        parts.append(setup.mode)
    own = orjson.loads(setup.settings)
    siblings = [
        orjson.loads(other.settings) for other in setups if (other.model, other.mode) == (setup.model, setup.mode)
    ]
    # Each harness has its own names for settings.
    siblings = [sibling for sibling in siblings if sibling.get("harness") == own.get("harness")]
    if harness := own.get("harness"):
        parts.append(f"by {harness}")
    for name in sorted(set().union(*siblings)):
        if name == "revision" and setup.revision:
            continue
        if any(sibling.get(name) != own.get(name) for sibling in siblings):
            parts.append(f"{name.replace('_', ' ')} {_brief(str(own.get(name, 'default')))}")
    return [*parts, *_protocol_parts(setup, setups)]


def _protocol_parts(setup: Setup, setups: Sequence[Setup]) -> list[str]:
    """A long system prompt or suffix is named in words, and quoted only where it differs from another one."""
    protocol, named = setup.protocol, []
    for field, noun in (("system", "system prompt"), ("suffix", "suffix")):
        if len(text := getattr(protocol, field) or "") <= QUOTED_CHARACTERS:
            continue
        texts = {getattr(other.protocol, field) for other in setups if other.model == setup.model} - {None}
        start = len(commonprefix([text, *texts]).rpartition(" ")[0])  # noqa: RUF071 (texts, not paths)
        words = shorten(text[start:], QUOTED_CHARACTERS, placeholder=" …")
        named.append(f"{noun} “{'… ' if start else ''}{words}”" if texts - {text} else f"with a {noun}")
        protocol = replace(protocol, **{field: None})  # type: ignore[arg-type]
    return [*named, *protocol.label_parts]


def _brief(value: str) -> str:
    """The start of a hash is enough. Anything that a person wrote stays whole."""
    digits = value.removeprefix("sha256:")
    return digits[:8] if len(digits) >= 16 and set(digits) <= set("0123456789abcdef") else value
