"""A run at a terminal: its plan, consent, progress, Ctrl-C and exit status."""

import os
import shlex
import sys
from collections.abc import Callable
from typing import Annotated

import typer
from typer import Argument, Option

from statebench_core.cli.terminal import INTERRUPTED, printable, progress_bar, say, showing_status
from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Prompts
from statebench_core.running.rounds import Study
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job, plan_run, start_run
from statebench_core.store.database import StoreFault
from statebench_core.store.store import Store

ModelArgument = Annotated[str, Argument(help="PROVIDER/ID. `statebench models` suggests some.")]
DryRunFlag = Annotated[bool, Option("--dry-run", help="Show the plan and its cost, and stop.")]
YesFlag = Annotated[bool, Option("--yes", "-y", help="Do not ask before a paid run.")]


def run_command(
    model: str,
    work: Prompts | Study,
    settings: RunSettings,
    report: Callable[[Job], None],
    *,
    dry_run: bool = False,
    yes: bool = False,
    command: str = "",
) -> None:
    """`report` prints the results, however the run ends. Returns only if it ran to its end with no error."""
    if dry_run:
        with Store(untouched=True) as store, showing_status("Getting ready"):
            plan = plan_run(model, work, store, settings)
        print(printable(repr(plan)))
        return
    command = command or shlex.join(["statebench", *sys.argv[1:]])
    job = start_run(model, work, Store(), settings, ask_first=True, command=command)
    interrupted = False
    try:
        _see_through(job, yes)
    except KeyboardInterrupt:
        interrupted = True
        _stop(job)
    finally:
        if job.is_waiting:
            job.stop()
    _report(job, report)
    if interrupted:
        say(f"{job.failure} Stopped. What had arrived is saved, and the same command goes on from there.".strip())
        if not job.settled:
            # A worker still inside torch or a socket read can crash or stall an orderly exit.
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise typer.Exit(INTERRUPTED)
    if job.failure and not job.over_budget:
        raise WorkbenchError(job.failure)
    if job.failure:
        say(job.failure)
    if job.failure or job.outcomes["error"]:
        raise typer.Exit(1)


def _see_through(job: Job, yes: bool) -> None:
    while not job.finished:
        with progress_bar(job.standing):
            while job.active:
                job.wait(0.05)
        if job.is_waiting and job.plan:
            say(repr(job.plan))
            if job.plan.needs_consent and not yes:
                if not (sys.stdin and sys.stdin.isatty()):
                    raise WorkbenchError(
                        "This run may cost money, and there is no terminal to ask on. Add --yes to go ahead."
                    )
                typer.confirm("Go ahead?", abort=True, err=True)
            job.approve()


def _stop(job: Job) -> None:
    try:
        job.stop()
        if not job.channel.stop.is_set():
            say(f"Starting nothing new, and waiting for {job.at_stake}. Press Ctrl-C again to abandon them.")
        job.wait()
    except KeyboardInterrupt:
        say(f"Abandoning {job.at_stake}. Running again will ask them again.")
        job.stop()
        job.wait()


def _report(job: Job, report: Callable[[Job], None]) -> None:
    if not job.total:
        return
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in job.outcomes.most_common())
    spent = f" {job.budget.spending}." if job.budget.spent else ""
    say(f"{job.done:,} of {job.total:,} trials{counts and ': '}{counts}.{spent}")
    for reason, count in job.common_reasons():
        say(f"{count:,} not scored: {reason}")
    try:
        if job.done:
            report(job)
    except StoreFault:
        # The run's own account of a failed store says more than a second error would.
        if not job.failure:
            raise
