"""What surrounds every page. Each page stands alone, because a deep link runs no other script first."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.locations import LOOPBACK_HOSTS
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import forget_figures, hint, plain
from statebench_core.ui.shell.links import PAGES, UNDER_MORE, link
from statebench_core.ui.shell.progress import running_strip, shown_in_place
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.ui.shell.workspace import is_demo, visitor_script
from statebench_core.views.html.markup import stylesheet


class Unfinished(WorkbenchError):
    """Nothing is wrong, but the page needs one more choice before it can go on."""


@contextmanager
def explained() -> Iterator[None]:
    """Show a `WorkbenchError` in place of the rest of the block."""
    try:
        yield
    except bound.NotHere as error:
        st.error(plain(f"{error} Choose another, or leave it out."), icon=":material/link_off:")
        st.button("Leave it out", key=f"drop-{error.key}", on_click=address().go, args=({error.key: None},))
    except Unfinished as error:
        hint(str(error))
    except WorkbenchError as error:
        st.error(plain(in_the_apps_words(str(error))), icon=":material/error:")


@contextmanager
def page(title: str, purpose: str) -> Iterator[None]:
    st.set_page_config(
        page_title=f"{title} · StateBench Workbench".removeprefix("StateBench Workbench · "),
        page_icon="🧮",
        layout="wide",
    )
    address().arrive(title if title in PAGES else "Home")
    st.html(_styles())
    navigation = _link_slots()
    _draw_links(navigation)
    if not is_demo() and st.get_option("server.address") not in LOOPBACK_HOSTS:
        st.warning(
            "This app listens beyond this computer. Whoever can open it can spend your keys and read your files."
        )
    running = st.container(key="running")
    with st.container(horizontal=True, key="heading"):
        st.title(title, anchor=False, width="content")
        st.markdown(purpose, width="content")
    forget_figures()
    shown_in_place().clear()
    at_first = address().choices
    with explained():
        yield
    with running:
        running_strip()
    if address().choices != at_first:
        _draw_links(navigation)
    _run_scripts()
    address().told |= address().telling


@cache
def _styles() -> str:
    return str(stylesheet() + stylesheet("app.css"))


def _link_slots() -> dict[str, Any]:
    def slot(name: str) -> Any:
        return st.container(key="current-page" if name == address().page else None, width="content").empty()

    with st.container(horizontal=True, vertical_alignment="center", key="navigation"):
        slots = {name: slot(name) for name in PAGES if name not in UNDER_MORE}
        with st.popover("More", type="tertiary", key=f"more-{address().page}"):
            return slots | {name: slot(name) for name in UNDER_MORE}


def _draw_links(slots: dict[str, Any]) -> None:
    for name, slot in slots.items():
        with slot:
            link(name)


def _run_scripts() -> None:
    script = address().script() + visitor_script()
    if st.session_state.pop("scroll_to_top", False):
        script += "document.querySelector('[data-testid=stMain]').scrollTo(0, 0);"
    if target := st.session_state.pop("scroll_to", None):
        key, edge = target
        script += f"document.querySelector('[class*=st-key-{key}]')?.scrollIntoView({{block: '{edge}'}});"
    if script:
        # The browser runs a script only if its text is new.
        st.html(f"<script>{script} // {time.monotonic()}</script>", unsafe_allow_javascript=True)


def sections(
    *names: str, key: str, default: str | None = None, resets: Sequence[str] = (), labels: Mapping[str, str] = {}
) -> str:
    """Like tabs, but only the chosen one is computed, and the choice lives in the address."""
    options = {name: labels.get(name, name) for name in names}
    with st.container(key=f"sections-{key}", width="content"):
        return bound.segments("Section", options, default, key=key, resets=resets, label_visibility="collapsed")


def next_section_button(label: str, section: str, key: str) -> None:
    """Goes to another of `sections`, and back to the top of the page to read it."""

    def go() -> None:
        address().go({key: section})
        st.session_state.scroll_to_top = True

    st.button(label, icon=":material/arrow_forward:", on_click=go)
