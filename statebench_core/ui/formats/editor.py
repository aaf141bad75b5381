"""Editing a format in the page, and saving it under a name."""

import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS, MAX_FORMAT_BYTES, builtin_text, format_from_text
from statebench_core.formats.prompt import render
from statebench_core.formats.writing import file_text, renamed
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.textfiles import decode
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.own_formats import (
    FORMAT_TEXT,
    delete_format,
    format_by_id,
    format_labels,
    save_format,
    saved_formats,
)
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.workspace import keep_text
from statebench_core.views.html.problem import prompt_block, text_block


def _starting_text() -> str:
    key = bound.select("Start from", format_labels(), "spreadsheet", key="editor_start", resets=("editor_text",))
    if key in BUILTIN_FORMATS:
        return renamed(builtin_text(key), f"my-{key}")
    return saved.body if (saved := saved_formats().get(key)) else file_text(format_by_id(key)) or ""


def _upload_control() -> None:
    upload = st.file_uploader("Or open a format file", "toml", max_upload_size=1)
    if upload and st.session_state.get("opened_format") != upload.file_id:
        text = decode(upload.getvalue(), upload.name)
        if len(text) > MAX_FORMAT_BYTES:
            raise WorkbenchError(f"{upload.name} is larger than the limit of {MAX_FORMAT_BYTES:,} bytes. Shorten it.")
        address().go({"editor_text": keep_text(FORMAT_TEXT, text)})
        st.session_state.opened_format = upload.file_id


def _saving_controls(text: str, format: Format) -> None:
    with st.form("save-format", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", format.name, key=f"format-name-{format.name}")
        # The text in the box keeps its name, which is part of its identity, so that its comparison stays in sight.
        if st.form_submit_button("Save under this name", help="It is then on offer on every page."):
            save_format(renamed(text, name.strip()))
            st.success(plain(f"Saved. Every Format control offers it as “{name.strip()} (yours)”."))
    is_saved = any(saved.body == text for saved in saved_formats().values())
    if is_saved and st.button(
        "Delete this saved format", icon=":material/delete:", help="Trials that used it are kept."
    ):
        address().go({"editor_start": None, "editor_text": keep_text(FORMAT_TEXT, text)})
        delete_format(format.name)
        st.rerun()


def format_editor(spec: Spec) -> Format:
    """An invalid format is an error here, so that nothing is compared without it."""
    left, right = st.columns(2)
    with left:
        start = _starting_text()
        with explained():
            _upload_control()
        text = bound.kept_text(
            "Format file", start, key="editor_text", kind=FORMAT_TEXT, height=420, max_chars=MAX_FORMAT_BYTES
        )
        st.download_button("Download the file", text, "format.toml", on_click="ignore", icon=":material/download:")
    with right, explained():
        format = format_from_text(text)
        prompt = render(make_problem(spec), format)
        show("Preview", prompt_block(prompt), "Its answer", text_block(prompt.completion))
        with explained():
            _saving_controls(text, format)
        return format
    raise WorkbenchError("Nothing is compared while your format has a fault. Mend it in the box above.")
