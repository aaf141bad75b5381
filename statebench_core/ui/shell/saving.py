"""Buttons that save a file, which is made only when the button is pressed."""

from collections.abc import Callable
from itertools import cycle
from typing import Any

import streamlit as st
from streamlit import runtime

# Streamlit deletes such a file as soon as any tab has been drawn twice, which can be before the browser fetches it.
# So the latest few are also registered under names of our own, which keeps them.
_KEPT_PLACES = cycle([f"saved-file-{number}" for number in range(16)])


def save_button(
    label: str, make: Callable[[], str | bytes], file_name: str, mime: str = "application/octet-stream", **options: Any
) -> None:
    def made_and_kept() -> bytes:
        data = content.encode() if isinstance(content := make(), str) else content
        if runtime.exists():
            runtime.get_instance().media_file_mgr.add(data, mime, next(_KEPT_PLACES), file_name, True)
        return data

    options = {"icon": ":material/download:"} | options
    st.download_button(label, made_and_kept, file_name, mime, on_click="ignore", **options)
