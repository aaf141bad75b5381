"""Editing a format in the page, and saving it under a name."""

import re
from contextlib import suppress

import orjson
import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS, MAX_FORMAT_BYTES, builtin_text, format_from_text
from statebench_core.formats.prompt import render
from statebench_core.formats.validation import file_entries
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.textfiles import decode
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.own_formats import FORMAT_TEXT, delete_format, format_labels, save_format, saved_formats
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.workspace import keep_text, workspace
from statebench_core.views.html.problem import prompt_block, text_block

OF_TRIAL = "trial-"
_NAME_LINE = re.compile(r"""^[ \t]*["']?name["']?[ \t]*=.*$""", re.MULTILINE)


def _line(key: str, value: object) -> str:
    """TOML writes texts, and lists of them, as JSON does."""
    return f"{key} = {orjson.dumps(value).decode()}"


def _renamed(text: str, name: str) -> str:
    line = _line("name", name)
    return _NAME_LINE.sub(lambda _: line, text, count=1) if _NAME_LINE.search(text) else f"{line}\n{text}"


def editable_text(format: Format) -> str | None:
    """A format file that gives this very format, if there can be one."""
    text = ""
    for table, entries in file_entries(format).items():
        heading = [f"\n[{table}]"] if table else []
        text += "\n".join([*heading, *(_line(key, value) for key, value in entries.items()), ""])
    with suppress(WorkbenchError):
        if format.fingerprint.startswith(format_from_text(text).fingerprint):
            return text
    return None


def _starting_text() -> str:
    texts = {name: _renamed(builtin_text(name), f"my-{name}") for name in BUILTIN_FORMATS}
    texts |= {key: saved.body for key, saved in saved_formats().items()}
    labels, asked = format_labels(), address().get("editor_start") or ""
    if asked.startswith(OF_TRIAL):
        with suppress(WorkbenchError):
            format = workspace().results.trial(asked.removeprefix(OF_TRIAL)).format
            if text := editable_text(format):
                texts[asked], labels[asked] = text, f"{format.name} (from a run)"
    return texts[bound.select("Start from", labels, "spreadsheet", key="editor_start", resets=("editor_text",))]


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
        if st.form_submit_button("Save under this name", help="It is then on offer on every page."):
            address().go({"editor_start": save_format(_renamed(text, name.strip())), "editor_text": None})
            st.rerun()
    if any(saved.body == text for saved in saved_formats().values()):
        st.caption(plain(f"Saved. Every Format control offers it as “{format.name} (yours)”."))
        if st.button("Delete this saved format", icon=":material/delete:", help="Trials that used it are kept."):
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
