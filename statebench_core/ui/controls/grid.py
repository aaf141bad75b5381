"""The controls that choose the axes of a sweep."""

from collections.abc import Sequence

import streamlit as st

from statebench_core.datasets.ai2 import test_set
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.problems.spec import shortest_length
from statebench_core.problems.tiers import TIERS
from statebench_core.ui.controls.problem import Choice
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.own_formats import format_by_id, format_labels
from statebench_core.ui.shell.workspace import longest_length
from statebench_core.views.plain_words import TIERS_HELP


def numbers_control(label: str, offered: Sequence[int], default: Sequence[int], key: str) -> list[int]:
    """Any other whole number can be typed."""
    chosen = bound.multiselect(
        label, list(map(str, offered)), list(map(str, default)), key=key, accept_new_options=True
    )
    try:
        return [int(number.replace(",", "")) for number in chosen]
    except ValueError:
        raise WorkbenchError(f"{label} takes whole numbers. Remove the other entries.") from None


def formats_control(default: Sequence[str], key: str) -> list[Format]:
    return list(map(format_by_id, bound.multiselect("Formats", format_labels(), default, key=key, select_all=True)))


def tiers_control(default: Sequence[str], key: str) -> list[str]:
    return bound.multiselect("Tiers", TIERS, default, key=key, select_all=True, help=TIERS_HELP)


def grid_controls(
    choice: Choice, key: str, tiers: Sequence[str] = TIERS, lengths: Sequence[int] = (8, 16, 32), problems: int = 5
) -> Grid | test_set.PublishedPrompts:
    """The axes of a sweep. The rest comes from the sidebar's `choice`."""
    spec = choice.spec
    while min(lengths) < shortest_length(spec.family):
        lengths = [2 * length for length in lengths]
    wide, narrow = st.columns([3, 2])
    with wide:
        chosen_tiers = tiers_control(tiers, f"{key}_tiers")
    with narrow:
        formats = formats_control(["integer-code"], f"{key}_formats")
    first, second, third = st.columns([3, 1.1, 0.9])
    with first:
        chosen_lengths = numbers_control("Lengths", test_set.BUCKETS, lengths, f"{key}_lengths")
    with second:
        if choice.condition is None:
            variables = numbers_control("Variables", (2, 3, 4, 5, 8, 16), [5], f"{key}_variables")
        else:
            variables = bound.multiselect("Variables", test_set.VARIABLE_COUNTS, [4], key=f"{key}_published_variables")
    with third:
        count = bound.number("Problems a cell", 1, 100_000, problems, key=f"{key}_problems")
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
    if choice.condition is None:
        return grid
    sources = test_set.select_published(variables, chosen_lengths, count, conditions=[choice.condition])
    return test_set.PublishedPrompts(sources, grid.tiers, grid.formats)
