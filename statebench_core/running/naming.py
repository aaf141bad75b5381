"""Which run a job's trials go into, and what it is called."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from uuid import uuid4

from statebench_core.hashing import digest
from statebench_core.running.environment import describe_environment
from statebench_core.running.plan import Plan
from statebench_core.running.rounds import Subject, Work
from statebench_core.running.run_settings import Order
from statebench_core.settings import as_flags
from statebench_core.store.run import MAX_RUN_NAME, YOURS, Run, checked_run_name
from statebench_core.store.trial import now, to_json


def choose_run(runs: Collection[Run], identity: str, usual_name: str, subject: Subject, command: str) -> Run:
    """A name stands for one run, which grows. With no name, the same `identity` makes the same run."""
    name = subject.settings.name and checked_run_name(subject.settings.name)
    superseded = {run.run_id for run in runs if run.superseded_at}
    while identity in superseded:
        identity = digest(identity, "again")
    own = [run for run in runs if run.origin == YOURS and not run.superseded_at]
    same_trials = next((run for run in own if run.run_id == identity), None)
    named = [run for run in own if run.name == name]
    if found := next(iter([run for run in named if run is same_trials] or named), None):
        return replace(found, command=with_line(found.command, command))
    if same_trials and (not name or same_trials.name == usual_name):
        return replace(same_trials, name=name or same_trials.name)

    taken = {run.run_id for run in runs}
    run_id = identity
    if run_id in taken:
        # Another run has these trials under a name that it keeps.
        run_id = digest(identity, name) if name else digest(identity, YOURS)
        while run_id in superseded:
            run_id = digest(run_id, "again")
        if resumed := next((run for run in own if run.run_id == run_id and not name), None):
            return resumed
        run_id = uuid4().hex[:24] if run_id in taken else run_id
    if not name and any(run.name == usual_name for run in runs):
        usual_name = f"{usual_name} ({run_id[:4]})"
    return Run(run_id, name or usual_name, now(), command, describe_environment(subject.model))


def with_line(lines: str | None, line: str) -> str:
    return "\n".join(dict.fromkeys(filter(None, [*(lines or "").splitlines(), line])))


def default_name(subjects: Sequence[Subject], label: str) -> str:
    names = ((each.model.name.rpartition("/")[2][:40], each.settings.variant) for each in subjects)
    models = " and ".join(dict.fromkeys(f"{name} ({variant[:30]})" if variant else name for name, variant in names))
    # Room is left for the start of the id, which tells namesakes apart.
    return checked_run_name(f"{models}, {subjects[0].mode.name}, {label}"[: MAX_RUN_NAME - 7])


def plan_label(plan: Plan) -> str:
    """For a study with no label of its own."""

    def listed(names: list[str], plural: str) -> str:
        return " + ".join(names) if len(names) <= 2 else f"{len(names)} {plural}"

    tiers, formats, _, lengths = (list(dict.fromkeys(column)) for column in zip(*plan.cells, strict=True))
    span = f"length {lengths[0]:,}" if len(lengths) == 1 else f"lengths {min(lengths):,} to {max(lengths):,}"
    dataset = getattr(plan.batches[0].prompts, "label", "")[-30:]
    size = "1 trial" if len(plan.steps) == 1 else f"{len(plan.steps):,} trials"
    family = " ".join(as_flags(plan.grid.family)).replace("--", "") if plan.grid else ""
    return ", ".join(filter(None, [dataset, listed(tiers, "tiers"), listed(formats, "formats"), span, family, size]))


def request_id(orders: Sequence[Order], work: Work) -> str:
    """The same for the same models, settings and study, and known without reaching a model."""
    who = (part for order in orders for part in (order.name, as_flags(order.settings.without_terms())))
    return digest(*who, work.name, to_json(work.stored_options()))
