"""A run at a terminal: its plan, consent, progress, Ctrl-C and exit status."""

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from statebench_core.cli.flags import with_flags
from statebench_core.cli.tables import print_json, print_table
from statebench_core.cli.terminal import INTERRUPTED, printable, progress_bar, say, showing_status
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.memory import with_memory_loaded
from statebench_core.running.following import see_through
from statebench_core.running.lookup import DEFAULT_MODEL
from statebench_core.running.run_settings import Order, RunSettings
from statebench_core.running.runner import Job
from statebench_core.running.second_model import SecondModel
from statebench_core.store.database import StoreFault
from statebench_core.store.run import FINISHED, OUT_OF_BUDGET
from statebench_core.store.selection import find_runs, reading
from statebench_core.store.store import Store
from statebench_core.studies.study import Study, study_class

if TYPE_CHECKING:
    from statebench_core.studies.finding import Finding

ModelArgument = Annotated[str, Argument(help="PROVIDER/ID. `statebench models` suggests some.")]
DryRunFlag = Annotated[bool, Option("--dry-run", help="Show the plan and its cost, and stop.")]
YesFlag = Annotated[bool, Option("--yes", "-y", help="Do not ask before a paid run.")]


JsonFlag = Annotated[bool, Option("--json", help="Print the table as JSON, one row a line.")]


def study_command(name: str) -> Callable[..., None]:
    """The command of any study in the registry."""
    kind = study_class(name)

    def command(
        *,
        model: ModelArgument = DEFAULT_MODEL,
        other: Annotated[str | None, Argument(help="A second model, to compare it with.")] = None,
        second: Annotated[dict[str, Any], SecondModel] = {},  # noqa: B006
        options: Any,
        problems: Any,
        settings: Annotated[dict[str, Any], RunSettings],
        run: Annotated[str | None, Option(help="Ask nothing, and read the stored run with this name or id.")] = None,
        samples: Annotated[bool, Option("--samples", help="That run is one of the bundled recorded ones.")] = False,
        json: JsonFlag = False,
        dry_run: DryRunFlag = False,
        yes: YesFlag = False,
    ) -> None:
        if samples and not run:
            raise WorkbenchError("--samples needs a run. Add --run, with a name from `statebench runs --samples`.")
        if run:
            return _read_run(kind(), run, samples, json)
        study = kind.from_flags(problems, **with_memory_loaded(options))
        given = RunSettings(**kind.default_settings | with_memory_loaded(settings))
        others = SecondModel(other, **second).orders_beside(Order(model, given))
        return run_study(model, study, given, others=others, json=json, dry_run=dry_run, yes=yes)

    command.__doc__ = kind.__doc__
    command.__annotations__ |= {
        "options": Annotated[dict, kind],
        "problems": Annotated[dict, kind.ProblemFlags or kind],
    }
    unused = ([] if kind.most_models > 1 else ["other", "second"]) + ([] if kind.reads_any_run else ["run", "samples"])
    return with_flags(command, unused, kind.default_settings | kind.usual_grid)


def _read_run(study: Study, name: str, samples: bool, json: bool) -> None:
    from statebench_core.studies.finding import Evidence

    with reading(samples) as source:
        print_finding(Evidence.of_whole_run(source, find_runs(source, name)[0], study).finding, json)


def run_study(
    model: str,
    study: Study,
    settings: RunSettings,
    *,
    others: Sequence[Order] = (),
    json: bool = False,
    dry_run: bool = False,
    yes: bool = False,
    whole_run: bool = True,
    command: str = "",
) -> None:
    """Prints the finding, however the run ends. Returns only if it ran to its end with no error."""
    if dry_run:
        with Store(untouched=True) as store, showing_status("Getting ready"):
            plan = Job(model, study, store, settings, others=others, whole_run=whole_run).first_plan()
        print(printable(repr(plan)))
        return
    study.prepare_files()
    command = command or shlex.join(["statebench", *sys.argv[1:]])
    job = Job(
        model, study, Store(), settings, others=others, ask_first=True, command=command, whole_run=whole_run
    ).start()
    is_interrupted = see_through(job, lambda: progress_bar(job.standing), partial(_consent, job, yes), say, say)
    status = _report(job, json)
    if is_interrupted:
        then = "and the same command goes on from there" if study.resumes else "but the same command asks anew"
        say(f"{job.failure} Stopped. What had arrived is saved, {then}.".strip())
        if not job.settled:
            # A worker still inside torch or a socket read can crash or stall an orderly exit.
            sys.stdout.flush()
            os._exit(INTERRUPTED)
        raise typer.Exit(INTERRUPTED)
    if job.failure and job.status != OUT_OF_BUDGET:
        raise WorkbenchError(job.failure)
    if job.failure:
        say(job.failure)
    if status is None:
        status = int(bool(job.outcomes["error"] or (job.failure and not study.is_open_ended)))
    if status:
        raise typer.Exit(status)


def _consent(job: Job, yes: bool) -> None:
    say(repr(job.plan))
    if job.needs_consent and not yes:
        if not (sys.stdin and sys.stdin.isatty()):
            raise WorkbenchError("This run may cost money, and there is no terminal to ask on. Add --yes to go ahead.")
        typer.confirm("Go ahead?", abort=True, err=True)


def _report(job: Job, json: bool) -> int | None:
    """Returns the exit status, if the finding decides it."""
    from statebench_core.studies.finding import Evidence
    from statebench_core.views.finding_files import write_files

    if not job.run:
        return None
    outcomes = job.outcomes_paid_for
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
    size = f"{outcomes.total():,}" if job.study.is_open_ended else f"{job.done:,} of {job.total:,}"
    say(f"{size} trials{counts and ': '}{counts}." + (f" Spent {job.account.text}." if job.account.text else ""))
    for reason, count in job.common_reasons():
        say(f"{count:,} not scored: {reason}")
    # A plan that was shown may have said already how old the replies are.
    for warning in job.warnings(about_age=not (job.plan and "Stored" in job.plan.remarks)):
        say(warning)
    try:
        finding = Evidence.of_job(job).finding
    except WorkbenchError as error:
        # A run that ended early has a reason and an exit status of its own, which say more than "nothing to show".
        if job.status == FINISHED and not job.outcomes["error"]:
            raise
        if job.done and not isinstance(error, StoreFault):
            say(str(error))
        return None
    # The files come first, since a finding such as "Recorded" is true only once they are written.
    written = write_files(finding)
    print_finding(finding, json)
    for path in written:
        say(f"Wrote {path}.")
    return finding.exit_status


def print_finding(finding: "Finding", json: bool = False) -> None:
    if json:
        print_json(finding.table)
    else:
        if finding.shown is not None:
            print_table(finding.shown)
        if finding.listing:
            print(printable(finding.listing))
    if finding.sentence:
        say(finding.sentence)
