"""What surrounds every page. Each page stands alone, because a deep link runs no other script first."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.locations import LOOPBACK_HOSTS
from statebench_core.ui.shell.display import forget_figures, plain
from statebench_core.ui.shell.remembering import shared
from statebench_core.ui.shell.workspace import is_demo
from statebench_core.views.html.markup import stylesheet

PAGES = {
    "Home": ("app.py", "home"),
    "Learn": ("pages/learn.py", "school"),
    "Build": ("pages/build.py", "construction"),
    "Probe": ("pages/probe.py", "troubleshoot"),
    "Formats": ("pages/formats.py", "compare"),
    "Curves": ("pages/curves.py", "show_chart"),
    "Program": ("pages/program.py", "code"),
    "Data": ("pages/data.py", "database"),
    "Lab": ("pages/lab.py", "science"),
}
_LAYOUT = """<style>
[data-testid="stMainBlockContainer"] { max-width: 84rem; padding-inline: clamp(1rem, 3vw, 3rem); }
.st-key-navigation { border-bottom: 1px solid #7B859155; padding-bottom: .7rem; }
/* Streamlit cannot stretch a chart that has panels, but its picture can be scaled. */
div:has(> [data-testid="stVegaLiteChart"] g.cell), [data-testid="stVegaLiteChart"]:has(g.cell) {
  width: 100%; max-width: 76rem;
}
[data-testid="stVegaLiteChart"]:has(g.cell) svg.marks { width: 100%; height: auto; }
textarea { font-family: "Source Code Pro", monospace !important; }
h1 { padding-block: 0 .3rem !important; }
</style>"""


@contextmanager
def explained() -> Iterator[None]:
    """Show a `WorkbenchError` in place of the rest of the block."""
    try:
        yield
    except WorkbenchError as error:
        st.error(plain(str(error)), icon=":material/error:")


@contextmanager
def page(title: str, purpose: str) -> Iterator[None]:
    st.set_page_config(
        page_title=f"{title} · StateBench Workbench".removeprefix("StateBench Workbench · "),
        page_icon="🧮",
        layout="wide",
    )
    st.html(f"{stylesheet()}{_LAYOUT}")
    with st.container(horizontal=True, gap="xsmall", key="navigation"):
        for name in PAGES:
            link(name)
    if not is_demo() and st.get_option("server.address") not in LOOPBACK_HOSTS:
        st.warning(
            "This app listens beyond this computer. Whoever can open it can spend your keys and read your files."
        )
    st.title(title, anchor=False)
    st.markdown(purpose)
    forget_figures()
    with explained():
        yield
    if st.session_state.pop("scroll_to_top", False):
        # The browser runs the script only if its text is new.
        script = f"document.querySelector('[data-testid=stMain]').scrollTo(0, 0) // {time.monotonic()}"
        st.html(f"<script>{script}</script>", unsafe_allow_javascript=True)


def link(name: str, label: str | None = None, **query: str) -> None:
    path, icon = PAGES[name]
    st.page_link(path, label=label or name, icon=f":material/{icon}:", query_params=query or None)


def sections(*names: str, key: str) -> str:
    """Like tabs, but only the chosen one is computed, and the choice lives in the URL."""
    chosen = st.segmented_control(
        "Section", names, default=names[0], required=True, label_visibility="collapsed", **shared(key)
    )
    return str(chosen)


def next_section_button(label: str, section: str, key: str) -> None:
    """Goes to another of `sections`, and back to the top of the page to read it."""

    def go() -> None:
        st.session_state.update({key: section, "scroll_to_top": True})

    st.button(label, icon=":material/arrow_forward:", on_click=go)
