"""The pages, and links to them."""

import streamlit as st

from statebench_core.ui.shell.address import Choices, Given, address

PAGES = {
    "Home": ("app.py", "home"),
    "Build": ("pages/build.py", "construction"),
    "Formats": ("pages/formats.py", "compare"),
    "Probe": ("pages/probe.py", "troubleshoot"),
    "Curves": ("pages/curves.py", "show_chart"),
    "Learn": ("pages/learn.py", "school"),
    "Lab": ("pages/lab.py", "science"),
    "Data": ("pages/data.py", "database"),
}
UNDER_MORE = ("Lab", "Data")


def link(page: str, label: str | None = None, /, key: Given = None, **view: Given) -> None:
    """It carries the problem and the model. With no `view`, it opens the page as this tab left it."""
    link_to(page, address().for_link(page, view), label or page, str(key) if key else None)


def link_to(page: str, choices: Choices, label: str, key: str | None = None) -> None:
    path, icon = PAGES[page]
    icon = f":material/{icon}:"
    if page == address().page and label != page:
        # A link back to an earlier view of this page could not be told from a browser that lags behind.
        st.button(label, key, icon=icon, type="tertiary", on_click=address().go_to, args=(choices,))
    else:
        # The navigation's links, which bear their page's name, do without icons.
        st.page_link(path, label=label, icon=None if label == page else icon, query_params=choices or None)
