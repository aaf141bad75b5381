"""Asking about one problem, and sweeping many."""

import pandas as pd
import streamlit as st

from statebench_core.analysis.curves import Layout, curve_points, natural_facet, placed, pooling_note
from statebench_core.analysis.results import job_frame
from statebench_core.formats.prompt import Prompt
from statebench_core.runs.runner import Job
from statebench_core.ui.shell.display import show, show_chart, show_counts
from statebench_core.ui.shell.jobs import Order, is_busy, show_standing, start, watch
from statebench_core.ui.shell.page import link
from statebench_core.ui.shell.workspace import tab_id
from statebench_core.views.charts.curves import curve_chart
from statebench_core.views.html.markup import stack, tag
from statebench_core.views.html.trial import answer_card, reply_block


def ask_panel(place: str, orders: list[Order], prompt: Prompt) -> None:
    place = f"{place}-{tab_id()}"
    if st.button("Ask", type="primary", icon=":material/send:", disabled=is_busy(place), key=f"ask-{place}"):
        start(place, orders, [prompt])

    def draw(jobs: list[Job]) -> None:
        # An answer to the problem as it was before a change would look like an answer to this one.
        asked = jobs[0].subject
        if not any(job.active for job in jobs) and isinstance(asked, list) and asked[0].prefix != prompt.prefix:
            return
        for column, job in zip(st.columns(len(jobs)), jobs, strict=True):
            with column:
                show_standing(job, with_progress=False)
                channel = job.latest_channel
                if job.latest:
                    show(answer_card(job.latest))
                elif channel.text or channel.reasoning:
                    so_far = reply_block("".join(channel.text), "".join(channel.reasoning))
                    show(stack(tag("div", job.title, css="heading"), so_far, css="card"))

    watch(place, Job, draw, every=0.4)


def curve_panel(frame: pd.DataFrame, name: str) -> None:
    layout = Layout(facet=natural_facet(frame, "tier"))
    trials = placed(frame, layout)
    points = curve_points(trials, layout)
    show_chart(curve_chart(points, layout), name, "Accuracy against length, by tier", points, trials=trials)
    show_counts(trials, points, pooling_note(trials))


def watch_sweep(place: str) -> None:
    def draw(jobs: list[Job]) -> None:
        [job] = jobs
        show_standing(job)
        frame = job_frame(job)
        if frame["scored"].any():
            curve_panel(frame, place)
        if job.run and not job.active:
            link("Curves", "Explore these trials on Curves")

    watch(place, Job, draw, every=2)
