"""A page's address, which holds every choice made on it. Controls read and write it; links carry it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlencode

import streamlit as st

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
_HISTORY = "history-steps"
_HISTORY_LISTENER = """
export default function ({ setStateValue }) {
    const report = () => {
        window.latestHistoryStep = Date.now();
        setStateValue("step", window.latestHistoryStep);
    };
    addEventListener("popstate", report);
    return () => {
        removeEventListener("popstate", report);
        delete window.latestHistoryStep;
    };
}
"""


def price_key(model: str) -> str:
    return f"price-{model}"


def _is_carried(key: str) -> bool:
    return key in CARRIED or key.startswith(price_key(""))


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
    """One tab's address. The browser's copy lags by a round trip, so this one counts until the user navigates."""

    page: str = ""
    choices: Choices = field(default_factory=dict)
    unpinned: Choices = field(default_factory=dict)
    """The choices without the defaults pinned since. Streamlit goes on sending these, as it does not see the pins."""
    earlier: list[Choices] = field(default_factory=list)
    """The choices that the address has had since the last navigation. A lagging browser may still send them."""
    left_at: dict[str, Choices] = field(default_factory=dict)
    """The choices on each of the other pages, when the tab left it."""
    told: dict[str, str | None] = field(default_factory=dict)
    """The controls whose value the browser has been sent since the last navigation, each with that value's label."""
    telling: dict[str, str | None] = field(default_factory=dict)
    """The controls that this run of the page is sending. They count as told only if the run reaches its end."""
    drawn: set[str] = field(default_factory=set)
    """Every control that this tab has had."""
    overruled: dict[str, object] = field(default_factory=dict)
    """The old values of controls that the page has changed. A lagging browser may still report them."""
    history_step: int | None = None

    def get(self, key: str) -> str | None:
        return self.choices[key][-1] if key in self.choices else None

    @property
    def is_browser_lagging(self) -> bool:
        """Whether this request left the browser before it had heard of the user's latest choice."""
        return _in_browser() not in (self.unpinned, self.choices)

    def arrive(self, page: str) -> None:
        """At the start of each run of a page."""
        sent, step = _in_browser(), _latest_history_step()
        went_back, self.history_step, self.telling = step != self.history_step, step, {}
        if page != self.page or went_back or sent not in [*self.earlier, self.choices]:
            self.left_at[self.page] = self.choices
            self.page, self.choices, self.earlier, self.told = page, sent, [], {}
            self.unpinned = sent
        if not self.is_browser_lagging:
            self.overruled = {}

    def pin(self, changes: Mapping[str, Given]) -> None:
        """Write a default into the address, without adding a step to the browser's history."""
        if (choices := changed(self.choices, changes)) != self.choices:
            self.earlier.append(self.choices)
            self.choices = choices

    def go(self, changes: Mapping[str, Given]) -> None:
        """A choice of the user's, which Back undoes. Call it from a callback, or rerun afterwards."""
        # The news of a step in history comes with the controls' old values, which are no choice of the user's.
        if st.session_state.get(_HISTORY, {}).get("step") != self.history_step:
            return
        if changed(self.choices, changes) != self.choices:
            self.pin(changes)
            self.unpinned = self.choices
            st.query_params.from_dict(self.choices)

    def go_to(self, choices: Choices) -> None:
        self.go(dict.fromkeys(self.choices) | choices)

    def for_link(self, page: str, view: Mapping[str, Given]) -> Choices:
        """With no `view`, the page as this tab left it."""
        last = self.choices if page == self.page else self.left_at.get(page, {})
        own = {} if view else {key: values for key, values in last.items() if not _is_carried(key)}
        carried = {key: values for key, values in self.choices.items() if _is_carried(key)}
        return changed(own | carried, view)

    def script(self) -> str:
        """Writes what was pinned into the address bar. `st.query_params` would add an entry that traps Back."""
        if self.choices == _in_browser():
            return ""
        # Streamlit can run the page for Back before the listener has reported it. That run must not undo the step.
        has_heard_of_every_step = f"!window.latestHistoryStep || window.latestHistoryStep === {self.history_step or 0}"
        rewrite = f"history.replaceState(null, '', '?{urlencode(self.choices, doseq=True)}')"
        return f"if ({has_heard_of_every_step}) {rewrite};"


def _latest_history_step() -> int | None:
    """Changes when the user goes Back or Forward. The address alone cannot tell that from a browser that lags."""
    listener = st.components.v2.component("history_steps", js=_HISTORY_LISTENER)
    step = listener(key=_HISTORY, on_step_change=lambda: None).get("step")
    return None if step is None else int(step)


def _in_browser() -> Choices:
    return {key: st.query_params.get_all(key) for key in st.query_params}


def address() -> Address:
    found: Address = st.session_state.get("address") or st.session_state.setdefault("address", Address())
    return found
