"""Finding a model's horizon, with the curve and the spending as they go."""

from functools import lru_cache

import pandas as pd
import streamlit as st

from statebench_core.analysis.horizon.wording import search_sentence, worded
from statebench_core.analysis.results import job_frame
from statebench_core.models.pricing import dollars
from statebench_core.problems.spec import MAX_VARIABLES, Spec, shortest_length
from statebench_core.problems.tiers import TIERS
from statebench_core.running.runner import Job
from statebench_core.studies.horizon.search import DEFAULT_MAX_LENGTH, HorizonSearch
from statebench_core.ui.controls.grid import formats_control
from statebench_core.ui.shell import bound
from statebench_core.ui.shell.display import plain, show, show_chart, show_table
from statebench_core.ui.shell.jobs import Order, run_panel
from statebench_core.ui.shell.links import link
from statebench_core.ui.shell.progress import progress_text, show_progress
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.ui.shell.workspace import longest_length
from statebench_core.views.charts.horizon import horizon_chart
from statebench_core.views.charts.style import Chart
from statebench_core.views.html.markup import facts, tag

_LONGEST = "Longest length"


def horizon_panel(order: Order, spec: Spec) -> None:
    """`spec` has the seed, the values and the family."""
    st.markdown(
        "How long a program can this model follow? The search starts short, picks each length from the replies so far,"
        " and stops when it knows to a factor of two, or at the budget."
    )
    first, second, third, fourth = st.columns([3.2, 2, 1, 1.2])
    with first:
        tiers = bound.multiselect("Tiers", TIERS, TIERS, key="horizon_tiers", select_all=True)
    with second:
        formats = formats_control(["integer-code"], "horizon_formats")
    with third:
        variables = bound.number("Variables", 2, MAX_VARIABLES, Spec.variables, key="horizon_variables")
    with fourth:
        usual = min(DEFAULT_MAX_LENGTH, longest_length())
        longest = bound.number(_LONGEST, shortest_length(spec.family), longest_length(), usual, key="max_length")

    def search() -> HorizonSearch:
        problems = {"tiers": tiers, "formats": formats, "variables": variables, "seed": spec.seed}
        return HorizonSearch(longest, **problems, values=spec.values, **vars(spec.family))

    run_panel("horizon", "Find the horizon", [order], search, _draw, inputs=(search().grid, longest), every=2)


@lru_cache(maxsize=4)
def _so_far(job: Job, done: int, is_over: bool) -> tuple[pd.DataFrame, pd.DataFrame, str, Chart | None] | None:
    """Worked out again only when a reply has come, since the page asks far more often."""
    search, trials = job.subject, job_frame(job)
    if trials.empty or not isinstance(search, HorizonSearch):
        return None
    table = search.table(trials)
    sentence = f"{search_sentence(table)}\n{search.spending(job)}".replace("--max-length", f"“{_LONGEST}”")
    return trials, table, sentence, horizon_chart(trials, table) if trials["scored"].any() else None


def _draw(jobs: list[Job]) -> None:
    [job] = jobs
    is_over = not job.active
    if is_over or job.is_stopping or not job.total:
        show_progress(job, progress_text(job) if job.total else None)
    else:
        # The size of a search is not known beforehand, and so neither is the time left.
        show_progress(job, job.latest_channel.status or f"Searching · {job.done:,} trials so far")
    for reason, count in job.common_reasons():
        st.warning(plain(f"{count:,} not scored: {in_the_apps_words(reason)}"))
    if not (job.done and (so_far := _so_far(job, job.done, is_over))):
        return
    trials, table, sentence, chart = so_far
    show(facts(_spending(table, job)))
    if chart is not None:
        description = "Accuracy against length, with each horizon"
        show_chart(chart, "horizon", description, trials=trials, finding=sentence)
        st.caption("Bands and bars are 95% intervals. A larger dot stands for more problems.")
    if is_over and job.run:
        show(*(tag("p", line) for line in sentence.splitlines()))
        show_table(worded(table), "horizons")
        link("Curves", "Explore these trials on Curves", show=job.run.run_id)
        link("Curves", "Compare with your other models", view="Scorecard")


def _spending(table: pd.DataFrame, job: Job) -> dict[str, str]:
    spent = {"Calls": f"{table['calls'].sum():,}", "Input tokens": f"{table['input_tokens'].sum():,}"}
    if table["cost"].notna().any():
        spent |= {"Cost, with stored replies": dollars(table["cost"].sum()), "Paid now": dollars(job.budget.spent)}
    if job.settings.budget is not None:
        spent["Budget"] = dollars(job.settings.budget)
    return spent
