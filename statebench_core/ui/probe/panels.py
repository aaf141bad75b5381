"""Asking about one problem, and sweeping many."""

import pandas as pd
import streamlit as st

from statebench_core.analysis.curves import Layout, curve_points, natural_facet, placed, pooling_note, summary_table
from statebench_core.analysis.results import job_frame
from statebench_core.formats.asking.protocol import PLAIN_PROMPT
from statebench_core.formats.grid import Prompts
from statebench_core.formats.prompt import Prompt
from statebench_core.running.runner import Job
from statebench_core.ui.shell.display import show, show_chart, show_counts, show_table
from statebench_core.ui.shell.jobs import Order, run_panel
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.progress import show_standing
from statebench_core.views.charts.curves import curve_chart
from statebench_core.views.html.markup import stack, tag
from statebench_core.views.html.trial import answer_card, reply_block


def ask_panel(place: str, orders: list[Order], prompt: Prompt) -> None:
    def draw(jobs: list[Job]) -> None:
        for column, job in zip(st.columns(len(jobs)), jobs, strict=True):
            with column:
                show_standing(job, with_progress=False)
                channel = job.latest_channel
                if job.latest:
                    show(answer_card(job.latest, with_messages=job.latest.protocol != PLAIN_PROMPT))
                elif channel.text or channel.reasoning:
                    so_far = reply_block("".join(channel.text), "".join(channel.reasoning))
                    show(stack(tag("div", job.title, css="heading"), so_far, css="card"))

    inputs = prompt.problem.problem_id, prompt.problem.tier, prompt.format, prompt.prefix
    run_panel(place, "Ask", orders, [prompt], draw, inputs=inputs, can_check=False, every=0.4)


def curve_panel(frame: pd.DataFrame, name: str) -> None:
    layout = Layout(facet=natural_facet(frame, "tier"))
    trials = placed(frame, layout)
    points = curve_points(trials, layout)
    show_chart(curve_chart(points, layout), name, "Accuracy against length, by tier", points, trials=trials)
    show_counts(trials, points, pooling_note(trials))


def sweep_panel(place: str, label: str, order: Order, prompts: Prompts, inputs: object = None) -> None:
    def draw(jobs: list[Job]) -> None:
        [job] = jobs
        show_standing(job)
        frame = job_frame(job)
        if frame["scored"].any():
            curve_panel(frame, place)
        if job.plan and job.run and len(frame) and not job.active:
            with st.expander("Every cell, finished or not", expanded=job.done < job.total):
                show_table(summary_table(frame, job.plan.cells)[0].astype(str), f"{place}-cells")
            link("Curves", "Explore these trials on Curves", show=job.run.run_id)

    run_panel(place, label, [order], prompts, draw, inputs=inputs, every=2)
