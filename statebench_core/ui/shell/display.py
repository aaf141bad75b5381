"""Putting views on a page. Text from users and models never reaches Markdown unescaped."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import streamlit as st
from markupsafe import Markup

from statebench_core.analysis.accuracy import counts_text, shortcut_advice
from statebench_core.analysis.provenance import Sources
from statebench_core.ui.shell.saving import save_button
from statebench_core.views.figure import Figure
from statebench_core.views.html.markup import scoped, tag

if TYPE_CHECKING:
    from statebench_core.views.charts.style import Chart

# Backslashes do not stop Streamlit from making links, icons or emoji of these. A code span does.
_LITERAL = re.compile(r"`([^`\n]{1,200})`|([^\s`]{0,200}(?:://|www\.|@|:[\w/+-]{1,60}:)[^\s`]*)", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit turns these into arrows and signs, escaped or not, unless something touches them.
_BEFORE_A_SIGN = re.compile(r"(?<!\S)(?=(?:<->?|->|--|[<>~]=)(?!\S))")
_MESSAGE_LIMIT = 2_000


def plain(text: str) -> str:
    """Markdown that shows `text` as it is, apart from setting `this` as code."""
    pieces = _LITERAL.split(" ".join(text[:_MESSAGE_LIMIT].split()))
    return "".join(
        f"`{piece}`\u200b" if position % 3 else _escaped(piece) for position, piece in enumerate(pieces) if piece
    )


def _escaped(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", _BEFORE_A_SIGN.sub("\u200b", text))


def show(*markup: object) -> None:
    st.html(str(scoped(*markup)))


def show_sentences(text: str) -> None:
    """A finding, with a paragraph for each line."""
    show(tag("div", *(tag("p", line) for line in text.splitlines()), css="finding"))


def hint(text: str) -> None:
    st.info(plain(text), icon=":material/lightbulb:")


def _save_button(label: str, data: Any, name: str, mime: str) -> None:
    file_name = f"{name}.{label.lower()}"
    save_button(label, data, file_name, mime, key=f"save-{file_name}", type="tertiary", size="small")


def figures_on_screen() -> dict[str, Figure]:
    """What this run of the page has drawn so far, by name. A report is made of it."""
    figures: dict[str, Figure] = st.session_state.setdefault("figures", {})
    return figures


def forget_figures() -> None:
    st.session_state.figures = {}


def _sources(trials: pd.DataFrame | Sources | None) -> Sources | None:
    return Sources(trials) if isinstance(trials, pd.DataFrame) else trials


def show_in_report(markup: Markup, description: str, trials: pd.DataFrame | Sources, finding: str = "") -> None:
    figures_on_screen()[description] = Figure(description, markup=markup, sources=_sources(trials), finding=finding)
    show(markup)


def show_chart(
    chart: "Chart",
    name: str,
    description: str,
    data: pd.DataFrame | None = None,
    *,
    on_pick: Callable[[Any], None] | None = None,
    trials: pd.DataFrame | Sources | None = None,
    finding: str = "",
) -> None:
    """With buttons that save it, and its numbers. `name` must be unique on the page. `on_pick` gets each selection.

    What is saved says which `trials` it came from, and a report puts `finding` above it.
    """
    figure = figures_on_screen()[name] = Figure(description, chart, data, sources=_sources(trials), finding=finding)
    st.altair_chart(chart, width="stretch", alt=description, **picking(name, on_pick))
    with st.container(horizontal=True, horizontal_alignment="right"):
        _save_button("PNG", figure.png, name, "image/png")
        _save_button("SVG", figure.svg, name, "image/svg+xml")
        if data is not None:
            _save_button("CSV", figure.csv, name, "text/csv")


def picking(name: str, on_pick: Callable[[Any], None] | None) -> dict[str, Any]:
    """The arguments of a chart whose points can be clicked."""
    if not on_pick:
        return {"key": f"chart-{name}"}
    # A chart cannot be made to drop its selection, and would ignore a second click on it. A new key starts afresh.
    key = f"chart-{name}-{st.session_state.get('picks', 0)}"
    return {"key": key, "on_select": partial(_picked, key, on_pick)}


def _picked(key: str, on_pick: Callable[[Any], None]) -> None:
    on_pick(st.session_state[key].selection)
    st.session_state.picks = st.session_state.get("picks", 0) + 1


def show_table(
    table: pd.DataFrame,
    name: str,
    *,
    selectable: bool = False,
    trials: pd.DataFrame | Sources | None = None,
    finding: str = "",
    **options: Any,
) -> int | None:
    """With a button that saves it. If `selectable`, returns the position of the chosen row.

    A table that is computed from `trials` is a result, and goes into the report.
    """
    figure = Figure(name.replace("-", " ").capitalize(), numbers=table, sources=_sources(trials), finding=finding)
    if trials is not None:
        figures_on_screen()[name] = figure
    if selectable:
        options = {"on_select": "rerun", "selection_mode": "single-row"} | options
    event: Any = st.dataframe(table, hide_index=True, key=f"table-{name}", placeholder="", **options)
    with st.container(horizontal=True, horizontal_alignment="right"):
        _save_button("CSV", figure.csv, name, "text/csv")
    return next((row for row in event.selection.rows if row < len(table)), None) if selectable else None


def percent_columns(*names: str) -> dict[str, Any]:
    return {name: st.column_config.NumberColumn(format="percent", step=0.001) for name in names}


def show_counts(trials: pd.DataFrame, cells: pd.DataFrame, remark: str = "") -> None:
    """What belongs under every score: the trials left out of it, and any shortcut that beats chance."""
    st.caption(plain(f"{counts_text(trials)}. {remark}"))
    if advice := shortcut_advice(cells):
        st.caption(f":material/alt_route: **{plain(advice)}**")
