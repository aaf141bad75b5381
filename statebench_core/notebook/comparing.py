"""Paired comparisons by any part of the condition."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from statebench_core.notebook.charts import relabelled
from statebench_core.notebook.displays import StudyResult

if TYPE_CHECKING:
    import pandas as pd

    from statebench_core.analysis.paired.contrast import Contrast
    from statebench_core.views.charts.style import Chart


@dataclass(frozen=True, repr=False)
class Compared(StudyResult):
    _contrast: "Contrast"

    def chart(self) -> "Chart":
        from statebench_core.views.charts.gaps import gap_chart

        return gap_chart(self._contrast)


def compare(results: "pd.DataFrame", by: str, reference: object = None) -> Compared:
    """Compare trials that differ in `by`: model, format, protocol, effort, revision, family, or any one setting.

    Each gap is from `reference`, or else from the best. Trials that differ in more than `by` are never pooled.
    """
    from statebench_core.analysis.paired.contrast import contrast

    found = contrast(relabelled(results), by, reference)
    return Compared(found.table, found.sentence, found)
