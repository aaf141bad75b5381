"""A page's address, which holds every choice made on it. Controls read and write it; links carry it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlencode

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from statebench_core.problems.family import Family
from statebench_core.running.run_settings import RunSettings
from statebench_core.settings import offered

Choices = dict[str, list[str]]
Given = str | int | Iterable[str] | None

# The problem and the model follow the user from page to page.
CARRIED = {
    *("source", "tier", "format", "variables", "length", "values", "seed", "index", "level"),
    *("condition", "published-variables", "sample"),
    *("model", "other_models", "base_url_server", "base_url_ollama"),
    *(setting.name for record in (Family, RunSettings) for setting in offered(record)),
}


def changed(choices: Choices, changes: Mapping[str, Given]) -> Choices:
    """None leaves a choice out. An empty list is written as an empty value."""
    result = dict(choices)
    for key, given in changes.items():
        if given is None:
            result.pop(key, None)
        else:
            result[key] = [str(given)] if isinstance(given, str | int) else list(given) or [""]
    return result


@dataclass
class Address:
    """One tab's. The browser's copy lags behind by a round trip, so between navigations this one counts."""

    page: str = ""
    choices: Choices = field(default_factory=dict)
    earlier: list[Choices] = field(default_factory=list)
    """What it has been since the last navigation."""
    left_at: dict[str, Choices] = field(default_factory=dict)
    """The choices on each of the other pages, when the tab left it."""
    told: dict[str, str | None] = field(default_factory=dict)
    """The controls that have been given their value since the last navigation, with the label that it had."""
    telling: dict[str, str | None] = field(default_factory=dict)
    """The same for this run of the page. If a rerun cuts it short, the browser may never hear of them."""

    def get(self, key: str) -> str | None:
        return self.choices[key][-1] if key in self.choices else None

    def arrive(self, page: str) -> None:
        """At the start of each run of a page."""
        context, sent = get_script_run_ctx(), _in_browser()
        self.telling = {}
        went_back = bool(context and context.is_history_navigation)
        if page != self.page or went_back or sent not in [*self.earlier, self.choices]:
            self.left_at[self.page] = self.choices
            self.page, self.choices, self.earlier, self.told = page, sent, [], {}

    def pin(self, changes: Mapping[str, Given]) -> None:
        """Spell out what the address already meant. This is no step in the browser's history."""
        if (choices := changed(self.choices, changes)) != self.choices:
            self.earlier.append(self.choices)
            self.choices = choices

    def go(self, changes: Mapping[str, Given]) -> None:
        """A choice of the user's, which Back undoes. Call it from a callback, or rerun afterwards."""
        self.pin(changes)
        st.query_params.from_dict(self.choices)

    def go_to(self, choices: Choices) -> None:
        self.go(dict.fromkeys(self.choices) | choices)

    def for_link(self, page: str, view: Mapping[str, Given]) -> Choices:
        """With no `view`, the page as this tab left it."""
        last = self.choices if page == self.page else self.left_at.get(page, {})
        own = {} if view else {key: values for key, values in last.items() if key not in CARRIED}
        carried = {key: values for key, values in self.choices.items() if key in CARRIED}
        return changed(own | carried, view)

    def script(self) -> str:
        """Writes what was pinned into the address bar. `st.query_params` would add an entry that traps Back."""
        if self.choices == _in_browser():
            return ""
        return f"history.replaceState(null, '', '?{urlencode(self.choices, doseq=True)}');"


def _in_browser() -> Choices:
    return {key: st.query_params.get_all(key) for key in st.query_params}


def address() -> Address:
    found: Address = st.session_state.setdefault("address", Address())
    return found
