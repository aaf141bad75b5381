"""Whose store and whose background work a page sees, and what a demo's visitors may do."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import streamlit as st

from statebench_core.analysis.results import Results
from statebench_core.errors import WorkbenchError
from statebench_core.locations import DEMO_VARIABLE, home
from statebench_core.problems.spec import MAX_LENGTH
from statebench_core.running.background import Background
from statebench_core.store.store import Store
from statebench_core.ui.shell.address import Choices

DEMO_LENGTH = 2_048
DEMO_TRIALS = 500
DEMO_STORED_TRIALS = 5_000
DEMO_TEXTS = 300
DEMO_JOBS = 4
DEMO_VISITORS = 300
_VISITOR_COOKIE = "statebench_visitor"


def is_demo() -> bool:
    return os.environ.get(DEMO_VARIABLE, "") not in ("", "0")


def not_in_demo(what: str) -> None:
    """Call this where the thing is done. A hidden widget alone would not stop a changed browser."""
    if is_demo():
        raise WorkbenchError(f"{what} is switched off in this shared demo. Install the workbench to do it.")


def longest_length() -> int:
    return DEMO_LENGTH if is_demo() else MAX_LENGTH


@dataclass(eq=False)
class Started:
    """Background work, with the inputs that made it and the view that it was started from."""

    place: str
    inputs: object
    jobs: Sequence[Background]
    tab: str
    page: str
    choices: Choices
    ticket: str = field(default_factory=lambda: uuid4().hex)
    pause: float = 0.0
    """The least time between two drawings of it, once they have proved slow."""

    @property
    def active(self) -> bool:
        return any(job.active for job in self.jobs)


class Workspace:
    def __init__(self, path: Path | str) -> None:
        self._path = path
        self.started: list[Started] = []
        """Oldest first."""

    @cached_property
    def store(self) -> Store:
        """Opened on first use, so that a damaged one leaves the lessons working."""
        return Store(self._path)

    @cached_property
    def results(self) -> Results:
        return Results(self.store)


@st.cache_resource(show_spinner=False)
def _shared(path: Path) -> Workspace:
    return Workspace(path)


@st.cache_resource(show_spinner=False, max_entries=DEMO_VISITORS)
def _visitors(visitor: str) -> Workspace:
    return Workspace(":memory:")


def _visitor() -> str:
    cookie = str(st.context.cookies.get(_VISITOR_COOKIE))
    return str(st.session_state.setdefault("visitor", cookie if re.fullmatch("[0-9a-f]{32}", cookie) else uuid4().hex))


def visitor_script() -> str:
    """A demo knows its visitors again by a cookie. In the address, a shared link would give their work away."""
    return f"document.cookie = '{_VISITOR_COOKIE}={_visitor()}; path=/; SameSite=Lax';" if is_demo() else ""


def workspace() -> Workspace:
    """One for the whole server, so that a reload finds its sweep again. In a demo, one for each visitor."""
    if is_demo():
        return _visitors(_visitor())
    # A page asks for it many times in each run, and Streamlit's cache is slow to look in.
    if "workspace" not in st.session_state:
        st.session_state.workspace = _shared(home() / "store.sqlite")
    shared: Workspace = st.session_state.workspace
    return shared


def keep_text(kind: str, text: str, name: str | None = None) -> str:
    """Returns the id that an address names it by."""
    texts = workspace().store.texts
    if is_demo() and len(texts) >= DEMO_TEXTS:
        raise WorkbenchError(f"This demo keeps {DEMO_TEXTS} edits a visitor. Install the workbench to make more.")
    return texts.keep(kind, text, name)


def tab_id() -> str:
    return str(st.session_state.setdefault("tab_id", uuid4().hex))
