"""Whose store and whose background work a page sees, and what a demo's visitors may do."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import streamlit as st

from statebench_core.analysis.results import Results
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.locations import DEMO_VARIABLE, home
from statebench_core.problems.spec import MAX_LENGTH
from statebench_core.runs.background import Background
from statebench_core.store.store import Store

DEMO_LENGTH = 2_048
DEMO_TRIALS = 500
DEMO_STORED_TRIALS = 5_000
MAX_OWN_FORMATS = 20
REMEMBERED_PLACES = 12


def is_demo() -> bool:
    return os.environ.get(DEMO_VARIABLE, "") not in ("", "0")


def not_in_demo(what: str) -> None:
    """Call this where the thing is done. A hidden widget alone would not stop a changed browser."""
    if is_demo():
        raise WorkbenchError(f"{what} is switched off in this shared demo. Install the workbench to do it.")


def longest_length() -> int:
    return DEMO_LENGTH if is_demo() else MAX_LENGTH


@dataclass
class Workspace:
    store: Store
    results: Results
    jobs: dict[str, tuple[str, list[Background]]] = field(default_factory=dict)
    """By the place that shows them, with the tab that started them."""

    def forget_old_jobs(self) -> None:
        """Their results are in the store. The jobs themselves hold prompts and models, and would pile up."""
        for place, (_, jobs) in list(self.jobs.items())[:-REMEMBERED_PLACES]:
            if not any(job.active for job in jobs):
                self.forget(place)

    def forget(self, place: str) -> None:
        for job in self.jobs.pop(place, ("", []))[1]:
            job.stop()


def _open(path: Path | str) -> Workspace:
    store = Store(path)
    return Workspace(store, Results(store))


@st.cache_resource(show_spinner=False)
def _shared(path: Path) -> Workspace:
    return _open(path)


def workspace() -> Workspace:
    """One for the whole server, so that a reload finds its sweep again. In a demo, one for each visitor."""
    if not is_demo():
        return _shared(home() / "store.sqlite")
    if "workspace" not in st.session_state:
        st.session_state.workspace = _open(":memory:")
    own: Workspace = st.session_state.workspace
    return own


def tab_id() -> str:
    return str(st.session_state.setdefault("tab_id", uuid4().hex))


def formats_on_offer() -> dict[str, Format]:
    """The built-in formats and this tab's own. A name from a widget is looked up here, never taken for a path."""
    return {name: load_format(name) for name in BUILTIN_FORMATS} | dict(st.session_state.get("own_formats", {}))


def offer_format(format: Format) -> str:
    """Returns the name that it is offered under."""
    if format.name in BUILTIN_FORMATS and format == load_format(format.name):
        return format.name
    label = f"{format.name} (yours)"
    own = st.session_state.setdefault("own_formats", {})
    own[label] = format
    if len(own) > MAX_OWN_FORMATS:
        del own[next(iter(own))]
    return label
