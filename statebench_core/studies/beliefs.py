"""Belief maps: from one reading of a model's probabilities, or else from its answers to the program cut short."""

from collections.abc import Iterator

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import BELIEFS, GENERATE, LIKELIHOOD, Mode
from statebench_core.formats.grid import Prompts
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.variants.cuts import cut_prompts
from statebench_core.models.base import Model
from statebench_core.running.rounds import Batch, Round, Study
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import Job

MAX_MAPS = 5_000


class BeliefStudy(Study):
    def __init__(self, prompts: Prompts) -> None:
        if not 0 < len(prompts) <= MAX_MAPS:
            raise WorkbenchError(f"One run maps 1 to {MAX_MAPS:,} prompts, not {len(prompts):,}. Change their number.")
        self.prompts = prompts
        first = next(iter(prompts))
        count = "belief map" if len(prompts) == 1 else f"{len(prompts):,} belief maps"
        self.label = f"{count}, {first.problem.tier}, {first.format.name}, length {first.problem.length:,}"

    def __len__(self) -> int:
        return len(self.prompts)

    def __iter__(self) -> Iterator[Prompt]:
        return iter(self.prompts)

    def mode_for(self, model: Model, settings: RunSettings) -> Mode:
        settings.refuse(("turns",), "A belief map cuts the program by itself", "use `statebench run`")
        if settings.mode in (None, LIKELIHOOD.name) and BELIEFS in model.modes:
            return BELIEFS
        if settings.mode in (None, GENERATE.name):
            settings.refuse(("shots",), "Examples would change from one cut to the next", "use an hf/ model")
            return GENERATE
        raise WorkbenchError(
            f"A belief map of {model.name} cannot be made in the {settings.mode} mode. Drop --mode, or use generate."
        )

    def next_round(self, job: Job) -> Round:
        if job.total:
            return []
        if job.plan and job.plan.mode is BELIEFS:
            return [Batch(self.prompts)]
        return [Batch([cut for prompt in self.prompts for cut in cut_prompts(prompt)])]
