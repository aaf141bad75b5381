"""Which run a job's trials go into, and what it is called."""

from collections.abc import Collection
from dataclasses import replace
from uuid import uuid4

from statebench_core.hashing import digest
from statebench_core.models.keys import redact
from statebench_core.running.environment import describe_environment
from statebench_core.running.plan import Plan
from statebench_core.settings import as_flags
from statebench_core.store.trial import MAX_RUN_NAME, YOURS, Run, checked_run_name, now


def choose_run(plan: Plan, label: str, command: str, runs: Collection[Run]) -> Run:
    """A name stands for one run, which grows. With no name, the same trials make the same run.

    `label` is a study's, and `plan` its first round.
    """
    usual_id = digest(plan.run_id, label) if label else plan.run_id
    usual_name = _usual_name(plan, label)
    name = plan.settings.name and checked_run_name(plan.settings.name)
    command = redact(command or ("" if label else plan.command))
    own = [run for run in runs if run.origin == YOURS]
    same_trials = next((run for run in own if run.run_id == usual_id), None)
    named = [run for run in own if run.name == name]
    if found := next(iter([run for run in named if run is same_trials] or named), None):
        commands = dict.fromkeys(filter(None, [*found.command.splitlines(), command]))
        return replace(found, command="\n".join(commands))
    if same_trials and (not name or same_trials.name == usual_name):
        return replace(same_trials, name=name or same_trials.name)

    taken = {run.run_id for run in runs}
    run_id = usual_id
    if run_id in taken:
        # Another run has these trials under a name that it keeps.
        run_id = digest(usual_id, name) if name else digest(usual_id, YOURS)
        if resumed := next((run for run in own if run.run_id == run_id and not name), None):
            return resumed
        run_id = uuid4().hex[:24] if run_id in taken else run_id
    if not name and any(run.name == usual_name for run in runs):
        usual_name = f"{usual_name} ({run_id[:4]})"
    return Run(run_id, name or usual_name, now(), command, describe_environment(plan.model))


def _usual_name(plan: Plan, label: str) -> str:
    def listed(names: list[str], plural: str) -> str:
        return " + ".join(names) if len(names) <= 2 else f"{len(names)} {plural}"

    tiers, formats, _, lengths = (list(dict.fromkeys(column)) for column in zip(*plan.cells, strict=True))
    parts = [plan.model.name.rpartition("/")[2][:40], plan.mode.name]
    if label:
        parts.append(label)
    else:
        span = f"length {lengths[0]:,}" if len(lengths) == 1 else f"lengths {min(lengths):,} to {max(lengths):,}"
        dataset = getattr(plan.batches[0].prompts, "label", "")[-30:]
        size = "1 trial" if len(plan.steps) == 1 else f"{len(plan.steps):,} trials"
        family = " ".join(as_flags(plan.grid.family)).replace("--", "") if plan.grid else ""
        parts += [dataset, listed(tiers, "tiers"), listed(formats, "formats"), span, family, size]
    # Room is left for the start of the id, which tells namesakes apart.
    return checked_run_name(", ".join(filter(None, parts))[: MAX_RUN_NAME - 7])
