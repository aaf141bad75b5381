"""Controls that show what the address says, and write the user's choice into it.

`key` is the query parameter. `resets` names the parameters that lose their meaning when this one changes. `copy` tells
apart two controls of one parameter on a page. Other keywords go to the widget.

What the address asks for and a control cannot give is named, never replaced.

Each widget gets its value twice. Session state changes a control that is on screen, but the browser hears of it in one
run only. A control whose script loads after the next run starts from the widget's default, and would report that as the
user's choice. So the default is the value too.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from statebench_core.errors import WorkbenchError
from statebench_core.ui.shell.address import Given, address
from statebench_core.ui.shell.display import show_table
from statebench_core.ui.shell.workspace import keep_text, workspace

Option = TypeVar("Option", bound=str | int)
Options = Sequence[Option] | Mapping[Option, str]
"""A mapping goes from the id, which the address holds, to the label."""


class NotHere(WorkbenchError):
    """The address names something that this store or this control does not have."""

    def __init__(self, key: str, label: str, asked: str, why: str = "which is not here") -> None:
        super().__init__(f"This link gives {label} as “{asked[:80]}”, {why}.")
        self.key = key


def _draw(
    widget: Callable[..., object],
    key: str,
    value: object,
    written: Callable[[Any], Given],
    /,
    resets: Sequence[str] = (),
    copy: str = "",
    in_every_run: bool = False,
    **arguments: Any,
) -> None:
    parameter, key = key, f"{key}-{copy}" if copy else key

    def record() -> None:
        # A browser that draws a control anew may report the value that it already has, which is no choice.
        if st.session_state[key] != value or not resets:
            address().go(dict.fromkeys(resets) | {parameter: written(st.session_state[key])})

    # The browser knows an option by its label, so it must also be told when only the label has changed.
    label = arguments["format_func"](value) if "format_func" in arguments and isinstance(value, str) else None
    _tell(key, value, label, in_every_run)
    widget(key=key, on_change=_unless_outdated(key, value, record), **arguments)


def _tell(key: str, value: object, label: str | None = None, in_every_run: bool = False) -> None:
    """Sends the value until one whole run has carried it, as the browser may miss a run that is cut short."""
    tab = address()
    is_known = key in st.session_state
    shown = st.session_state[key] if is_known else None
    has_changed = not is_known or shown != value
    if has_changed and is_known:
        tab.overruled.setdefault(key, shown)
    if in_every_run or has_changed or (key, label) not in tab.told.items():
        tab.told.pop(key, None)
        st.session_state[key], tab.telling[key] = value, label
    # A control that is new to the tab starts from its default. Sending that again would wipe what is being typed.
    if key not in tab.drawn:
        tab.drawn.add(key)
        tab.told[key] = label


def _unless_outdated(
    key: str, state: object, record: Callable[[], None], read: Callable[[], object] | None = None
) -> Callable[[], None]:
    """A poll that left the browser before the page changed a control reports the old value, which nobody chose.

    `state` is put back in that case. `read` gives the control's value, where that is only a part of its state.
    """

    def on_change() -> None:
        reported = read() if read else st.session_state[key]
        if address().is_browser_lagging and (key, reported) in address().overruled.items():
            st.session_state[key] = state
        else:
            record()

    return on_change


def _unless(default: object) -> Callable[[Any], Given]:
    """The address leaves out a default."""

    def written(value: Any) -> Given:
        if value == default or value is None:
            return None
        if isinstance(value, list):
            return list(map(str, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    return written


def _labelled(options: Options[Option]) -> dict[Option, str]:
    return dict(options) if isinstance(options, Mapping) else {option: str(option) for option in options}


def _spellings(labels: Mapping[Option, str]) -> dict[str, Option]:
    return {label: option for option, label in labels.items()} | {str(option): option for option in labels}


def select(
    label: str,
    options: Options[Option],
    default: Option | None = None,
    *,
    key: str,
    pin: bool = False,
    aliases: Mapping[str, Option] | None = None,
    typed: Callable[[str], str] | None = None,
    widget: Callable[..., object] = st.selectbox,
    **arguments: Any,
) -> Option:
    """The first option is the usual default. `pin` writes even the default out: use it where the store decides it.

    `aliases` are other spellings that an address may use. `typed` makes an option of what the user types.
    """
    labels = _labelled(options)
    default = next(iter(labels)) if default is None else default
    asked = address().get(key)
    value: Any = default
    if asked:
        value = {**(aliases or {}), **_spellings(labels)}.get(
            asked, asked if arguments.get("accept_new_options") else None
        )
    if pin and value is not None:
        address().pin({key: value})
    if value is not None:
        labels.setdefault(value, str(value))
    if widget in (st.selectbox, st.radio):
        arguments["index"] = None if value is None else list(labels).index(value)
    else:
        arguments["default"] = value
    arguments["format_func"] = lambda option: labels.get(option, str(option))

    def written(chosen: Any) -> Given:
        return _unless(None if pin else default)(typed(chosen) if typed and chosen else chosen)

    _draw(partial(widget, label, list(labels)), key, value, written, **arguments)
    if value is None:
        raise NotHere(key, label, str(asked))
    chosen: Option = value
    return chosen


def steps(label: str, options: Sequence[int], default: int, *, key: str, **arguments: Any) -> int:
    """A slider that stops at the `options`, and at whatever other whole number the address has."""
    asked = address().get(key) or ""
    own = [int(asked)] if asked.isdecimal() and len(asked) < 12 and options[0] <= int(asked) else []

    def widget(label: str, options: list[int], default: int | None, **arguments: Any) -> object:
        return st.select_slider(label, options, default or options[0], **arguments)

    labels = {number: f"{number:,}" for number in sorted({*options, default, *own})}
    return select(label, labels, default, key=key, widget=widget, **arguments)


def segments(label: str, options: Options[Option], default: Option | None = None, **arguments: Any) -> Option:
    return select(label, options, default, widget=partial(st.segmented_control, required=True), **arguments)


def multiselect(
    label: str,
    options: Options[Option],
    default: Sequence[Option] = (),
    *,
    key: str,
    aliases: Mapping[str, Option] | None = None,
    **arguments: Any,
) -> list[Option]:
    labels = _labelled(options)
    spellings: dict[str, Any] = {**(aliases or {}), **_spellings(labels)}
    asked = [text for text in address().choices.get(key, map(str, default)) if text]
    if arguments.get("accept_new_options"):
        spellings = {text: text for text in asked} | spellings
    wanted = list(dict.fromkeys(spellings[text] for text in asked if text in spellings))
    values = wanted[: arguments.get("max_selections")]
    labels |= {value: str(value) for value in values if value not in labels}
    arguments.setdefault("select_all", False)
    arguments["format_func"] = lambda option: labels.get(option, str(option))
    _draw(partial(st.multiselect, label, list(labels), values), key, values, _unless(list(default)), **arguments)
    if missing := [text for text in asked if text not in spellings]:
        raise NotHere(key, label, ", ".join(missing))
    if len(wanted) > len(values):
        raise NotHere(key, label, ", ".join(asked), f"and it takes at most {len(values)}")
    return values


def number(
    label: str,
    low: float,
    high: float | None,
    default: float | None,
    step: float | None = None,
    *,
    key: str,
    keep_default: bool = False,
    widget: Callable[..., object] = st.number_input,
    **arguments: Any,
) -> Any:
    """Of the type of `low`. With no default it can be left empty, and then gives None.

    With `keep_default`, choosing the default is written into the address like any other choice.
    """
    asked = address().get(key)
    try:
        value = type(low)(asked) if asked else default
        fits = value is None or (low <= value < float("inf") and (high is None or value <= high))
    except ValueError:
        fits = False
    shown: Any = value if fits else default
    # Only a widget with no default can be emptied, so an optional number is sent in every run instead.
    control = partial(widget, label, low, high, None if default is None else type(low)(shown), step)
    written = _unless(None if keep_default else default)
    _draw(control, key, shown, written, in_every_run=default is None and shown is not None, **arguments)
    if not fits:
        span = f"from {low:,} up" if high is None else f"from {low:,} to {high:,}"
        raise NotHere(key, label, str(asked), f"and here it is a {'whole ' if type(low) is int else ''}number {span}")
    return value


def slider(label: str, low: float, high: float, default: float, step: float | None = None, **arguments: Any) -> Any:
    return number(label, low, high, default, step, widget=st.slider, **arguments)


def toggle(label: str, default: bool = False, *, key: str, **arguments: Any) -> bool:
    value = _flag(key, default)
    shown = default if value is None else value
    _draw(partial(st.toggle, label, shown), key, shown, _unless(default), **arguments)
    if value is None:
        raise _not_a_flag(key, label)
    return value


def _flag(key: str, default: bool = False) -> bool | None:
    return {"true": True, "false": False}.get((address().get(key) or str(default)).lower())


def _not_a_flag(key: str, label: str) -> NotHere:
    return NotHere(key, label, str(address().get(key)), "and it is either true or false")


def one_flag(label: str, options: Mapping[str, str], *, key: str, **arguments: Any) -> str:
    """A choice among true-or-false parameters. The first option stands for none, and the last true one wins."""
    none, *flags = options
    value = next((flag for flag in reversed(flags) if _flag(flag)), none)

    def record() -> None:
        address().go({flag: "true" if flag == st.session_state[key] else None for flag in flags})

    _tell(key, value)
    index, on_change = list(options).index(value), _unless_outdated(key, value, record)
    st.radio(label, list(options), index, format_func=options.__getitem__, key=key, on_change=on_change, **arguments)
    if unreadable := [flag for flag in flags if _flag(flag) is None]:
        raise _not_a_flag(unreadable[0], options[unreadable[0]])
    return value


def text(
    label: str, default: str = "", *, key: str, widget: Callable[..., object] = st.text_input, **arguments: Any
) -> str:
    """For a short text that may be seen in the address. Never for a key."""
    asked = address().get(key)
    value = default if asked is None else asked
    _draw(partial(widget, label, value), key, value, _unless(default), **arguments)
    return value


def stored_text(kind: str, key: str, label: str) -> str | None:
    """The text whose id the address has under `key`."""
    if not (text_id := address().get(key)):
        return None
    if (found := workspace().store.texts.find(kind, text_id)) is None:
        raise NotHere(key, label, text_id, "which was typed somewhere else and is not in this store")
    return found


def kept_text(
    label: str,
    default: str = "",
    *,
    key: str,
    kind: str,
    check: Callable[[str], object] = str,
    widget: Callable[..., object] = st.text_area,
    **arguments: Any,
) -> str:
    """The text goes into the store, and its id into the address. One that `check` refuses goes into neither."""
    # What could not be kept stays in the box, with the reason, for as long as the address stays as it was.
    refusals = st.session_state.setdefault("refused_texts", {})

    def written(typed: str) -> Given:
        refusals.pop(key, None)
        try:
            if typed == default:
                return None
            check(typed)
            return keep_text(kind, typed)
        except WorkbenchError as error:
            refusals[key] = address().get(key), typed, error
            return address().get(key)

    problem: WorkbenchError | None = None
    if key in refusals and refusals[key][0] == address().get(key):
        _, value, problem = refusals[key]
    else:
        try:
            value = stored_text(kind, key, label)
        except NotHere as error:
            value, problem = "", error
    value = default if value is None else value
    _draw(partial(widget, label, value), key, value, written, **arguments)
    if problem:
        raise problem
    return str(value)


def ticked_table(
    table: pd.DataFrame, name: str, rows: list[int], on_tick: Callable[[int | None], None], **options: Any
) -> None:
    """`rows` has the position of the ticked row, if any. `on_tick` gets the position that the user ticks."""
    key, selection = f"table-{name}", {"selection": {"rows": rows}}

    def ticked() -> list[int]:
        return list(st.session_state[key]["selection"]["rows"]) if key in st.session_state else []

    if rows != ticked():
        address().overruled.setdefault(key, ticked())
        st.session_state[key] = selection
    on_select = _unless_outdated(key, selection, lambda: on_tick(next(iter(ticked()), None)), ticked)
    show_table(table, name, selectable=True, on_select=on_select, selection_default=selection, **options)


def row(table: pd.DataFrame, ids: Sequence[str], name: str, *, key: str, label: str, **options: Any) -> str | None:
    """A table in which one row can be ticked. `ids` has one for each row, and may go on beyond the table."""
    asked = address().get(key)

    def record(position: int | None) -> None:
        address().go({key: None if position is None else ids[position]})

    rows = [position for position in range(len(table)) if ids[position] == asked][:1]
    ticked_table(table, name, rows, record, **options)
    if asked and asked not in ids:
        raise NotHere(key, label, asked)
    return asked
