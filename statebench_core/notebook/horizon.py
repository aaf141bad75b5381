"""Where a model breaks, and models side by side."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from statebench_core.errors import WorkbenchError
from statebench_core.formats.format import Format
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.notebook.charts import relabelled
from statebench_core.notebook.displays import StudyResult, styled
from statebench_core.notebook.running import Answerer, carried_out
from statebench_core.problems.family import Family
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.running.run_settings import RunSettings
from statebench_core.settings import offered, with_keywords

if TYPE_CHECKING:
    import pandas as pd

    from statebench_core.views.charts.style import Chart


@dataclass(frozen=True, repr=False)
class Horizons(StudyResult):
    _draw: Callable[[], "Chart"]

    def chart(self) -> "Chart":
        return self._draw()

    def _repr_html_(self) -> str:
        from statebench_core.views.html.scorecard import horizons_view

        return styled(horizons_view(self.table, self.sentence, self._draw))


@with_keywords(Family, RunSettings)
def horizon(
    model: Answerer,
    *,
    tiers: str | Iterable[str] = TIERS,
    formats: str | Path | Format | Iterable[str | Path | Format] = BUILTIN_FORMATS[0],
    variables: int = Spec.variables,
    max_length: int = 64_000,
    seed: int = Spec.seed,
    values: int = Spec.values,
    sealed: bool | None = None,
    version: str | None = None,
    store: str | Path | None = None,
    **settings: Any,
) -> Horizons:
    """For each tier and format, the length at which accuracy falls halfway from 100% to chance.

    It takes the settings of `run`. Problems are sealed, unless `sealed=False` or `strict=True`. The `budget` covers
    the whole search: the same call again costs nothing, and a larger budget goes on from there.
    """
    from statebench_core.analysis.horizon.wording import search_sentence
    from statebench_core.analysis.results import job_frame
    from statebench_core.studies.horizon.search import HorizonSearch
    from statebench_core.views.charts.horizon import horizon_chart

    family = {field.name: settings.pop(field.name) for field in offered(Family) if field.name in settings}
    problems = {"tiers": tiers, "formats": formats, "variables": variables, "seed": seed, "values": values}
    search = HorizonSearch(max_length, sealed, **problems, **family)
    with carried_out(model, search, version, store, RunSettings(**settings)) as job:
        trials = job_frame(job)
    if trials.empty:
        raise WorkbenchError("The search was stopped before its first reply. Run it again to go on.")
    table = search.table(trials)
    sentence = f"{search_sentence(table)}\n{search.spending(job)}".strip()
    return Horizons(table, sentence, partial(horizon_chart, trials, table))


def scorecard(results: "pd.DataFrame") -> Horizons:
    """The horizon of every condition in `results`, from a search or a grid, with its cost."""
    from statebench_core.analysis.horizon import scorecard, wording
    from statebench_core.views.charts.scorecard import scorecard_chart

    table = scorecard.scorecard(relabelled(results))
    if table.empty:
        raise WorkbenchError("These trials are all of typed programs, which make no curve. Run a Grid, or `horizon`.")
    return Horizons(table, wording.scorecard_sentence(table), partial(scorecard_chart, table))
