"""Comparing formats live, one of them perhaps edited in the page."""

import streamlit as st

from statebench_core.analysis.comparison import FormatComparison
from statebench_core.analysis.results import job_frame
from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS, MAX_FORMAT_BYTES, builtin_text, format_from_text
from statebench_core.formats.prompt import render
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_SEED, MAX_VARIABLES, MIN_LENGTH, Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.runs.runner import Job
from statebench_core.textfiles import decode
from statebench_core.ui.controls.grid import formats_control
from statebench_core.ui.formats.comparison import flip_panel, gap_panel
from statebench_core.ui.shell.display import show, show_chart
from statebench_core.ui.shell.jobs import show_standing, watch
from statebench_core.ui.shell.page import explained
from statebench_core.ui.shell.remembering import kept
from statebench_core.ui.shell.workspace import longest_length, offer_format
from statebench_core.views.charts.bars import format_chart
from statebench_core.views.html.problem import prompt_block, text_block


def live_grid() -> Grid:
    formats = formats_control(["python", "spreadsheet"], "live_formats")
    with st.container(horizontal=True):
        tier = st.selectbox("Tier", TIERS, TIERS.index("aperiodic"), **kept("live_tier"))
        variables = st.number_input("Variables", 2, MAX_VARIABLES, 4, **kept("live_variables"))
        length = st.number_input("Length", MIN_LENGTH, longest_length(), 16, **kept("live_length"))
        problems = st.number_input("Problems", 2, 100_000, 20, **kept("live_problems"))
        seed = st.number_input("Seed", 0, MAX_SEED, 0, **kept("live_seed"))
    if st.toggle("Add a format of my own", **kept("live_editing")):
        formats += filter(None, [_format_editor(Spec(tier, variables, length, seed=seed))])
    if len(set(formats)) < 2:
        raise WorkbenchError("A comparison needs two or more formats. Add one.")
    return Grid(tiers=tier, formats=formats, variables=variables, lengths=length, problems=problems, seed=seed)


def _format_editor(spec: Spec) -> Format | None:
    """The edited format, if it is sound. It is then on offer on every page."""
    left, right = st.columns(2)
    with left:
        start = st.selectbox(
            "Start from", BUILTIN_FORMATS, BUILTIN_FORMATS.index("spreadsheet"), **kept("editor_start")
        )
        upload = st.file_uploader("Or open a format file", "toml", max_upload_size=1)
        original = (
            decode(upload.getvalue(), upload.name)
            if upload
            else builtin_text(start).replace(f'"{start}"', f'"my-{start}"', 1)
        )
        text = st.text_area(
            "Format file",
            original,
            height=420,
            max_chars=MAX_FORMAT_BYTES,
            **kept(f"editor_text_{upload.file_id if upload else start}"),
        )
        st.download_button("Save the format", text, "format.toml", on_click="ignore", icon=":material/download:")
    with right, explained():
        format = format_from_text(text)
        prompt = render(make_problem(spec), format)
        offer_format(format)
        show("Preview", prompt_block(prompt), "Its answer", text_block(prompt.completion))
        return format
    return None


def watch_comparison(place: str) -> None:
    def draw(jobs: list[Job]) -> None:
        [job] = jobs
        show_standing(job)
        frame = job_frame(job)
        if frame.empty or (job.active and frame["problem_id"].nunique() < 2):
            return
        comparison = FormatComparison(frame)
        if job.active:
            # No verdict yet: stopping at the first small p would make it meaningless.
            show_chart(
                format_chart(comparison.accuracy), "live-accuracy", "Accuracy in each format so far", trials=frame
            )
        else:
            gap_panel(comparison, "live")
            flip_panel(comparison, "live")

    watch(place, Job, draw, every=1.5)
