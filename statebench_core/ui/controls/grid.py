"""The controls that choose the axes of a sweep."""

from collections.abc import Sequence

import streamlit as st

from statebench_core.datasets.ai2 import test_set
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.problems.tiers import TIERS
from statebench_core.ui.controls.problem import Choice
from statebench_core.ui.shell.remembering import shared
from statebench_core.ui.shell.workspace import formats_on_offer, longest_length


def _numbers_control(
    label: str, offered: Sequence[int], default: Sequence[int], key: str, any_number: bool = True
) -> list[int]:
    chosen = st.multiselect(
        label,
        list(map(str, offered)),
        list(map(str, default)),
        accept_new_options=any_number,
        select_all=False,
        **shared(key),
    )
    try:
        return [int(number.replace(",", "")) for number in chosen]
    except ValueError:
        raise WorkbenchError(f"{label} takes whole numbers. Remove the other entries.") from None


def formats_control(default: Sequence[str], key: str) -> list[Format]:
    offered = formats_on_offer()
    return [
        offered[name] for name in st.multiselect("Formats", list(offered), default, **shared(key)) if name in offered
    ]


def grid_controls(
    choice: Choice, key: str, tiers: Sequence[str] = TIERS, lengths: Sequence[int] = (8, 16, 32), problems: int = 5
) -> Grid | test_set.PublishedPrompts:
    """The axes of a sweep. The rest comes from the sidebar's `choice`."""
    spec = choice.spec
    is_published = bool(spec.source_id)
    wide, narrow = st.columns([3, 2])
    chosen_tiers = wide.multiselect("Tiers", TIERS, tiers, **shared(f"{key}_tiers"))
    with narrow:
        formats = formats_control(["integer-code"], f"{key}_formats")
    first, second, third = st.columns([3, 1.1, 0.9])
    with first:
        chosen_lengths = _numbers_control("Lengths", test_set.BUCKETS, lengths, f"{key}_lengths", not is_published)
    with second:
        offered, default = (test_set.VARIABLE_COUNTS, [4]) if is_published else ((2, 3, 4, 5, 8, 16), [5])
        variables = _numbers_control(
            "Variables", offered, default, f"{key}_{'published_' * is_published}variables", not is_published
        )
    count = third.number_input("Problems a cell", 1, 100_000, problems, **shared(f"{key}_problems"))
    if max(chosen_lengths, default=0) > longest_length():
        raise WorkbenchError(f"Lengths here go up to {longest_length():,}. Remove the longer ones.")
    grid = Grid(
        tiers=chosen_tiers,
        formats=formats,
        variables=variables,
        lengths=chosen_lengths,
        problems=count,
        seed=spec.seed,
        values=spec.values,
        **vars(spec.family),
    )
    if not is_published:
        return grid
    sources = test_set.select_published(
        variables, chosen_lengths, count, conditions=[st.session_state.published_condition]
    )
    return test_set.PublishedPrompts(sources, grid.tiers, grid.formats)
