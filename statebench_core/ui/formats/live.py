"""Comparing formats live, one of them perhaps edited in the page."""

import streamlit as st

from statebench_core.analysis.paired.comparison import FormatComparison, NothingToCompare
from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Grid
from statebench_core.problems.spec import MAX_SEED, MAX_VARIABLES, MIN_LENGTH, Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.running.run_settings import Order
from statebench_core.store.run import RUNNING
from statebench_core.studies.finding import Evidence
from statebench_core.studies.sweep.study import Sweep
from statebench_core.ui.controls.grid import formats_control
from statebench_core.ui.formats.comparison import flip_panel, gap_panel
from statebench_core.ui.formats.editor import format_editor
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import show_chart
from statebench_core.ui.shell.findings import show_caveat
from statebench_core.ui.shell.jobs import run_panel
from statebench_core.ui.shell.page import Unfinished
from statebench_core.ui.shell.workspace import longest_length
from statebench_core.views.charts.bars import format_chart


def live_grid() -> Grid:
    formats = formats_control(["python", "spreadsheet"], "live_formats")
    with st.container(horizontal=True):
        tier = bound.select("Tier", TIERS, "aperiodic", key="live_tier")
        variables = bound.number("Variables", 2, MAX_VARIABLES, 4, key="live_variables")
        length = bound.number("Length", MIN_LENGTH, longest_length(), 16, key="live_length")
        problems = bound.number("Problems", 2, 100_000, 20, key="live_problems")
        seed = bound.number("Seed", 0, MAX_SEED, 0, key="live_seed")
    if bound.toggle("Add a format of my own", key="live_editing"):
        formats.append(format_editor(Spec(tier, variables, length, seed=seed)))
    if len(set(formats)) < 2:
        raise WorkbenchError("A comparison needs two or more formats. Add one.")
    return Grid(tiers=tier, formats=formats, variables=variables, lengths=length, problems=problems, seed=seed)


def live_panel(order: Order, grid: Grid, label: str = "Compare the formats") -> None:
    run_panel("formats", [order], Sweep(grid), _show_comparison, label=label)


def _show_comparison(evidence: Evidence) -> None:
    show_caveat(evidence.finding)
    try:
        comparison = FormatComparison(evidence.frame)
    except NothingToCompare:
        raise Unfinished("No problem has a reply in every format yet, so there is nothing to compare.") from None
    if evidence.ending == RUNNING:
        # No verdict yet: stopping at the first small p would make it meaningless.
        description = "Accuracy in each format so far"
        show_chart(format_chart(comparison.accuracy), "live-accuracy", description, trials=evidence.frame)
    else:
        gap_panel(comparison, "live")
        # Each run has choices of its own, which go when it does.
        key = f"live-{evidence.run.run_id[:6]}"
        address().pin({name: None for name in address().choices if name.startswith("live-") and key not in name})
        flip_panel(comparison, key)
