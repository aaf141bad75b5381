"""How background work stands, where it was started and at the top of every other page."""

import streamlit as st

from statebench_core.running.background import Background
from statebench_core.running.runner import Job
from statebench_core.store.run import FINISHED, OUT_OF_BUDGET, STOPPED
from statebench_core.ui.shell.display import plain, show
from statebench_core.ui.shell.links import link_to
from statebench_core.ui.shell.started import has_begun, in_sight
from statebench_core.ui.shell.wording import in_the_apps_words
from statebench_core.ui.shell.workspace import Started, is_demo
from statebench_core.views.html.markup import stack, tag
from statebench_core.views.html.trial import plan_facts, reply_block


def shown_in_place() -> list[Started]:
    """The work that this run of the page has drawn."""
    shown: list[Started] = st.session_state.setdefault("shown_in_place", [])
    return shown


def show_progress(job: Background, text: str | None = None) -> None:
    """A bar with Stop while the work goes on, and then the reason if it ended early."""
    standing = job.standing()
    if job.active or text:
        with st.container(horizontal=True, vertical_alignment="center"):
            share = standing.done / standing.total if standing.total else float(job.finished)
            st.progress(share, plain(text or standing.text or f"Asking {job.title}"))
            if job.active:
                _stop_button(job)
    if isinstance(job, Job) and job.status == OUT_OF_BUDGET and job.study.is_open_ended:
        st.caption(plain(in_the_apps_words(job.failure)))
    elif job.failure:
        st.error(plain(in_the_apps_words(job.failure)), icon=":material/error:")


def _stop_button(job: Background) -> None:
    """Each step has a button of its own, so that a double click abandons nothing."""
    if not (isinstance(job, Job) and job.is_stopping):
        st.button("Stop", icon=":material/stop:", on_click=_stop_once, args=(job,), key=f"stop-{id(job)}")
    elif job.ledger.in_flight:
        st.button(plain(f"Abandon {job.at_stake}"), on_click=job.stop, key=f"abandon-{id(job)}")


def _stop_once(job: Background) -> None:
    if not (isinstance(job, Job) and job.is_stopping):
        job.stop()


def show_standing(job: Job, is_small: bool = False) -> None:
    """The plan, the progress and the reason for an early end. A small job shows its reply as it arrives instead."""
    # The plan of an open-ended study is that of one round, and says nothing once it is under way.
    if job.plan and not (is_small or job.study.is_open_ended):
        show(plan_facts(job.plan, None))
    is_worth_a_line = not is_small or job.account.dollars or job.status in (STOPPED, OUT_OF_BUDGET) or job.total > 1
    show_progress(job, progress_text(job) if job.run and is_worth_a_line else None)
    for reason, count in job.common_reasons() if job.total > 1 else ():
        st.warning(plain(f"{count:,} not scored: {in_the_apps_words(reason)}"))
    for warning in job.warnings():
        st.info(plain(in_the_apps_words(warning)), icon=":material/info:")
    channel = job.tally.channel
    if job.active and job.total == 1 and not job.done and (channel.text or channel.reasoning):
        so_far = reply_block("".join(channel.text), "".join(channel.reasoning))
        show(stack(tag("div", job.title, css="heading"), so_far, css="card"))


def progress_text(job: Job) -> str:
    count = f"{job.done:,} trials" if job.study.is_open_ended else f"{job.done:,} of {job.total:,} trials"
    failed = job.outcomes["error"] + job.outcomes["too-long"]
    if not job.finished:
        parts = [count, job.standing().text]
    elif failed and failed == job.done:
        parts = ["Failed: no trial got a reply", count]
    elif job.status == FINISHED:
        parts = [f"Finished, but {failed:,} got no reply" if failed else "Finished", count]
    else:
        parts = ["Stopped at the budget" if job.status == OUT_OF_BUDGET else "Stopped; run it again to go on", count]
    return " · ".join(filter(None, [*parts, job.account.text and f"Spent {job.account.text}"]))


def running_strip() -> None:
    """Whatever is going on and is not in this page's own view, whichever tab started it."""
    in_place, listed = list(shown_in_place()), list[Started]()

    def elsewhere() -> list[Started]:
        return [each for each in in_sight() if each.active and each not in in_place and each not in listed]

    # An idle page looks now and then for what other tabs start. A whole class at a demo would keep the server busy.
    @st.fragment(run_every=2 if elsewhere() else None if is_demo() else 5)
    def poll() -> None:
        # Work that ends stays listed until the page next changes, so that its end is seen.
        listed.extend(elsewhere())
        for started in listed:
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                with st.container():
                    for job in filter(lambda job: job.active or has_begun(job), started.jobs):
                        show_progress(job, f"{job.title} · {_strip_text(job)}")
                link_to(started.page, started.choices, "Show it", key=f"show-{started.ticket}")

    poll()


def _strip_text(job: Background) -> str:
    if isinstance(job, Job) and job.total:
        return progress_text(job)
    return job.standing().text if job.active else "Ended"
