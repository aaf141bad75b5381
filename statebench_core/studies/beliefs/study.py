"""Belief maps: from one reading of a model's probabilities, or else from its answers to the program cut short."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Self

import pandas as pd

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import BELIEFS, GENERATE, LIKELIHOOD, Mode
from statebench_core.formats.choices import Following, OneProblem
from statebench_core.formats.grid import Prompts
from statebench_core.formats.variants.cuts import cut_prompts
from statebench_core.models.base import Model
from statebench_core.running.rounds import Batch, Progress, Round
from statebench_core.running.run_settings import RunSettings
from statebench_core.settings import Setting
from statebench_core.studies.beliefs.atlas import Atlas
from statebench_core.studies.finding import Evidence, Finding, in_words
from statebench_core.studies.study import Study, checked_prompts

MAX_MAPS = 5_000


@dataclass(frozen=True, kw_only=True)
class _Problems(OneProblem):
    format: Annotated[str, Setting("Format", "Built-in formats or TOML files, with commas between.")] = "integer-code"
    problems: Annotated[
        int, Setting("Problems", "Map this many from --index on, and sum up what belief survives.", 1, MAX_MAPS)
    ] = 1


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BeliefFinding(Finding):
    atlas: Atlas

    @property
    def survival(self) -> pd.DataFrame:
        """How much belief in the truth survives each kind of line."""
        return self.atlas.survival


@dataclass(frozen=True)
class Beliefs(Study):
    """Show what a model believes of every variable after every statement.

    One problem in several formats is drawn side by side. Several problems are summed up.
    """

    name, title, button = "beliefs", "Belief map", "Map its beliefs"
    ProblemFlags = _Problems

    prompt: Prompts

    def __post_init__(self) -> None:
        self._set(prompt=checked_prompts(self.prompt))
        if not 0 < (count := len(self.prompt)) <= MAX_MAPS:
            raise WorkbenchError(f"One run maps 1 to {MAX_MAPS:,} prompts, not {count:,}. Change their number.")

    @classmethod
    def from_flags(cls, problems: dict[str, Any], **options: Any) -> Self:
        chosen = _Problems(**problems)
        return cls(Following(chosen.prompts(map(str.strip, chosen.format.split(","))), chosen.problems))

    @property
    def label(self) -> str:
        first = next(iter(self.prompt))
        count = "belief map" if len(self.prompt) == 1 else f"{len(self.prompt):,} belief maps"
        return f"{count}, {first.problem.tier}, {first.format.name}, length {first.problem.length:,}"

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

    def rounds(self, progress: Progress) -> Iterator[Round]:
        is_read = progress.subjects[0].mode is BELIEFS
        yield Round([Batch(self.prompt if is_read else [cut for each in self.prompt for cut in cut_prompts(each)])])

    def finding(self, evidence: Evidence) -> BeliefFinding:
        atlas = Atlas(evidence.trials)
        shown = None
        if not atlas.shows_maps:
            shown = in_words(atlas.survival, ("before", "after", "survives", "low", "high"), "{:.0%}".format)
        listing = "\n\n".join(each.listing for each in atlas.maps) if atlas.shows_maps else ""
        return BeliefFinding(
            evidence,
            atlas.table,
            atlas.sentence,
            missing=evidence.unanswered,
            shown=shown,
            listing=listing,
            atlas=atlas,
        )
