"""Short ways to put problems to a model, and to wait for what follows."""

import time

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Grid
from statebench_core.models.base import ModelOptions
from statebench_core.running.lookup import find_model
from statebench_core.running.rounds import Work
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job
from statebench_core.store.store import Store
from statebench_core.studies.sweep.study import Sweep

MODELS = {
    "openai": "openai/gpt-6-sol",
    "anthropic": "anthropic/claude-opus-5-5",
    "google": "google/gemini-3.8-flash",
    "server": "server/tiny",
    "ollama": "ollama/tiny",
}
PAID = ("openai", "anthropic", "google")


def problems(count=1, **settings):
    return Grid(**{"tiers": "general", "lengths": 8, "problems": count} | settings)


def remote(server, provider, **options):
    """`provider` may also be a whole name."""
    address = {"base_url": server.url} if provider.startswith("server") else {}
    return find_model(MODELS.get(provider, provider), ModelOptions(**address | options))


def new_job(model, work, store, settings=None, **options):
    """Prompts are run as `statebench run` runs them, with a budget for each start."""
    if isinstance(work, Work):
        return Job(model, work, store, settings, **options)
    return Job(model, Sweep(work), store, settings, **{"whole_run": False} | options)


def start_run(*arguments, **options):
    return new_job(*arguments, **options).start()


def make_plan(model, prompts, store, **settings):
    return new_job(model, prompts, store, RunSettings(**settings)).first_plan()


def start(model, prompts=None, store=None, **settings):
    """With consent given. What is refused in the planning is raised."""
    job = start_run(model, prompts or problems(), store or Store(":memory:"), RunSettings(**settings), ask_first=True)
    until(lambda: not job.active, every=0.001)
    if job.failure:
        raise WorkbenchError(job.failure)
    job.approve()
    return job


def run(*arguments, **settings):
    job = start(*arguments, **settings).wait(120)
    assert job.finished
    return job


def ask(*arguments, **settings):
    """The last trial of a run that did not end early."""
    job = run(*arguments, **settings)
    assert not job.failure
    return job.tally.latest


def until(condition, every=0.01):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(every)
