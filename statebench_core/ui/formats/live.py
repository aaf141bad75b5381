"""Comparing formats live, one of them perhaps edited in the page."""

import streamlit as st

from statebench_core.analysis.paired.comparison import FormatComparison, NothingToCompare
from statebench_core.analysis.results import job_frame
from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Grid
from statebench_core.problems.spec import MAX_SEED, MAX_VARIABLES, MIN_LENGTH, Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.running.runner import Job
from statebench_core.ui.controls.grid import formats_control
from statebench_core.ui.formats.comparison import flip_panel, gap_panel
from statebench_core.ui.formats.editor import format_editor
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.address import address
from statebench_core.ui.shell.display import hint, show_chart
from statebench_core.ui.shell.jobs import Order, run_panel
from statebench_core.ui.shell.progress import show_standing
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
    def draw(jobs: list[Job]) -> None:
        [job] = jobs
        show_standing(job)
        frame = job_frame(job)
        try:
            comparison = FormatComparison(frame)
        except NothingToCompare:
            if job.done and not job.active:
                hint("No problem has a reply in every format yet, so there is nothing to compare.")
            return
        if job.active:
            # No verdict yet: stopping at the first small p would make it meaningless.
            show_chart(
                format_chart(comparison.accuracy), "live-accuracy", "Accuracy in each format so far", trials=frame
            )
        else:
            gap_panel(comparison, "live")
            # Each run has choices of its own, which go when it does.
            key = f"live-{job.run.run_id[:6] if job.run else ''}"
            address().pin({name: None for name in address().choices if name.startswith("live-") and key not in name})
            flip_panel(comparison, key)

    run_panel("formats", label, [order], grid, draw)
