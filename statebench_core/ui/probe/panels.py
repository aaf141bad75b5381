"""Asking about one problem, and sweeping many."""

import pandas as pd
import streamlit as st

from statebench_core.analysis.curves import Layout, curve_points, natural_facet, placed, pooling_note
from statebench_core.formats.prompt import Prompt
from statebench_core.runs.task import Order, Task
from statebench_core.ui.shell.display import show, show_chart, show_counts
from statebench_core.ui.shell.jobs import is_busy, show_standing, start, watch
from statebench_core.ui.shell.page import link
from statebench_core.ui.shell.workspace import tab_id, workspace
from statebench_core.views.charts.curves import curve_chart
from statebench_core.views.html.markup import stack, tag
from statebench_core.views.html.trial import answer_card, reply_block


def ask_panel(place: str, orders: list[Order], prompt: Prompt) -> None:
    place = f"{place}-{tab_id()}"
    if st.button("Ask", type="primary", icon=":material/send:", disabled=is_busy(place), key=f"ask-{place}"):
        start(place, orders, [prompt])

    def draw(tasks: list[Task]) -> None:
        # An answer to the problem as it was before a change would look like an answer to this one.
        if not any(task.active for task in tasks) and next(iter(tasks[0].prompts)).prefix != prompt.prefix:
            return
        for column, task in zip(st.columns(len(tasks)), tasks, strict=True):
            with column:
                show_standing(task, with_progress=False)
                if task.job and task.job.latest:
                    show(answer_card(task.job.latest))
                elif task.job and (task.job.channel.text or task.job.channel.reasoning):
                    so_far = reply_block("".join(task.job.channel.text), "".join(task.job.channel.reasoning))
                    show(stack(tag("div", task.order.model, css="heading"), so_far, css="card"))

    watch(place, draw, every=0.4)


def curve_panel(frame: pd.DataFrame, name: str) -> None:
    layout = Layout(facet=natural_facet(frame, "tier"))
    trials = placed(frame, layout)
    points = curve_points(trials, layout)
    show_chart(curve_chart(points, layout), name, "Accuracy against length, by tier", points)
    show_counts(trials, points, pooling_note(trials))


def watch_sweep(place: str) -> None:
    def draw(tasks: list[Task]) -> None:
        [task] = tasks
        show_standing(task)
        if not task.job:
            return
        frame = workspace().results.run_frame(task.job.run.run_id)
        if frame["scored"].any():
            curve_panel(frame, place)
        if not task.active:
            link("Curves", "Explore these trials on Curves")

    watch(place, draw, every=2)
