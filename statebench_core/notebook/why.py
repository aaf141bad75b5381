"""Where a model loses track, and which part of a format is to blame."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid, Prompts
from statebench_core.formats.loading import load_format
from statebench_core.formats.prompt import Prompt
from statebench_core.notebook.displays import StudyResult
from statebench_core.notebook.running import Answerer, carried_out, checked_prompts
from statebench_core.running.run_settings import RunSettings
from statebench_core.settings import part_of, with_fields_of
from statebench_core.studies.anatomy import AnatomyStudy
from statebench_core.studies.beliefs import BeliefStudy

if TYPE_CHECKING:
    import pandas as pd

    from statebench_core.analysis.why.anatomy import Anatomy
    from statebench_core.analysis.why.atlas import Atlas
    from statebench_core.views.charts.style import Chart


@dataclass(frozen=True, repr=False)
class Beliefs(StudyResult):
    _atlas: "Atlas"

    @property
    def survival(self) -> "pd.DataFrame":
        """How much belief in the truth survives each kind of line."""
        return self._atlas.survival

    def chart(self) -> "Chart":
        from statebench_core.views.charts.beliefs import belief_chart

        return belief_chart(self._atlas)


@dataclass(frozen=True, repr=False)
class Parts(StudyResult):
    _anatomy: "Anatomy"

    def chart(self) -> "Chart":
        from statebench_core.views.charts.waterfall import waterfall_chart

        return waterfall_chart(self._anatomy)


@dataclass(frozen=True)
class _BeliefArguments(RunSettings):
    model: Answerer
    prompt: Prompt | Prompts
    _: KW_ONLY
    version: str | None = None
    store: str | Path | None = None


@with_fields_of(_BeliefArguments)
def beliefs(given: _BeliefArguments) -> Beliefs:
    """What the model believes of every variable after every statement. It takes the settings of `run`.

    One problem in several formats is drawn side by side. A Grid, or a list of several problems, is summed up.
    """
    from statebench_core.analysis.why.atlas import Atlas

    study = BeliefStudy(checked_prompts(given.prompt))
    with carried_out(given.model, study, given.version, given.store, part_of(given, RunSettings)) as job:
        atlas = Atlas(job.trials)
    return Beliefs(atlas.table, atlas.sentence, atlas)


@dataclass(frozen=True)
class _AnatomyArguments(RunSettings):
    model: Answerer
    first: str | Path | Format
    second: str | Path | Format
    grid: Grid
    _: KW_ONLY
    version: str | None = None
    store: str | Path | None = None


@with_fields_of(_AnatomyArguments)
def anatomy(given: _AnatomyArguments) -> Parts:
    """Each part's share of the change in accuracy from the first format to the second, on the grid's problems."""
    from statebench_core.analysis.why.anatomy import Anatomy

    if not isinstance(given.grid, Grid):
        raise WorkbenchError('Anatomy takes its problems from a Grid, as in Grid(tiers="r-trivial", problems=50).')
    study = AnatomyStudy(load_format(given.first), load_format(given.second), given.grid)
    with carried_out(given.model, study, given.version, given.store, part_of(given, RunSettings)) as job:
        found = Anatomy(study.mixer, job.trials)
    return Parts(found.table, found.sentence, found)
