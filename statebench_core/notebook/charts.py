"""The app's charts and comparisons, from a DataFrame of results."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from statebench_core.errors import WorkbenchError
from statebench_core.notebook.displays import Analysed, styled
from statebench_core.scoring.score import SCORED_OUTCOMES
from statebench_core.store.columns import SETUP_COLUMNS, TABLE_COLUMNS

if TYPE_CHECKING:
    import pandas as pd

    from statebench_core.analysis.paired.comparison import FormatComparison
    from statebench_core.views.charts.style import Chart


def relabelled(results: "pd.DataFrame") -> "pd.DataFrame":
    """Frames from separate calls may have been joined, and each was labelled without knowing of the others."""
    from statebench_core.analysis.results import labelled

    # A table that was saved from an earlier release lacks the later columns.
    results = results.assign(
        **{each.name: each.default for each in TABLE_COLUMNS if each.since > 1 and each.name not in results}
    )
    if missing := [column.name for column in TABLE_COLUMNS if column.name not in results]:
        raise WorkbenchError(
            f"These results lack the column {missing[0]}. Filter the rows of `results()`, and keep its columns."
        )
    if not results["outcome"].isin(SCORED_OUTCOMES).any():
        raise WorkbenchError("There are no scored trials to show. Run a model, or use `results(samples=True)`.")
    # The user may have relabelled one copy of a trial, and it is then another trial.
    results = results.drop_duplicates(["trial_id", *SETUP_COLUMNS]).reset_index(drop=True)
    copies = results.groupby("trial_id").cumcount()
    return labelled(results.assign(trial_id=results["trial_id"] + ("-" + copies.astype(str)).mask(copies == 0, "")))


def curves(
    results: "pd.DataFrame",
    *,
    x: str = "length",
    color: str = "tier",
    facet: str | None = None,
    metric: str = "exact",
) -> "Chart":
    """An Altair chart of accuracy with 95% intervals.

    `x` is length, tokens, variables, filler, dependency, sensitivity, arrival, revision or model. `color` and `facet`
    are model, tier or format; by default the panels are whatever would otherwise be mixed. `metric` is exact or
    per-variable.
    """
    from statebench_core.analysis.accuracy import counts_text, shortcut_advice, who_answered
    from statebench_core.analysis.curves import Layout, curve_points, natural_facet, placed, pooling_note
    from statebench_core.views.charts.curves import curve_chart
    from statebench_core.views.charts.style import captioned

    frame = relabelled(results)
    layout = Layout(x, color, facet or natural_facet(frame, color), metric)
    trials = placed(frame, layout)
    points = curve_points(trials, layout)
    caption = f"{who_answered(trials)}. {counts_text(trials)}. {pooling_note(trials)} {shortcut_advice(points)}"
    return captioned(curve_chart(points, layout), caption)


@dataclass(frozen=True, repr=False)
class FormatFinding:
    sentence: str
    accuracy: "pd.DataFrame"
    pairs: "pd.DataFrame"
    _comparison: "FormatComparison"

    def chart(self) -> "Chart":
        from statebench_core.views.charts.gaps import comparison_chart

        return comparison_chart(self._comparison)

    def __repr__(self) -> str:
        return self.sentence

    def _repr_html_(self) -> str:
        from statebench_core.views.html.report import comparison_view

        return styled(comparison_view(self._comparison))


def compare_formats(results: "pd.DataFrame") -> FormatFinding:
    """One model's accuracy in each format, on the problems that it completed in all, with paired tests."""
    from statebench_core.analysis.paired.comparison import FormatComparison

    comparison = FormatComparison(relabelled(results))
    return FormatFinding(comparison.sentence, comparison.accuracy, comparison.pair_table(), comparison)


def compare(results: "pd.DataFrame", by: str, reference: object = None) -> Analysed:
    """Compare trials that differ in `by`: model, format, protocol, effort, revision, family, or any one setting.

    Each gap is from `reference`, or else from the best. Trials that differ in more than `by` are never pooled.
    """
    from statebench_core.analysis.paired.contrast import contrast
    from statebench_core.views.charts.gaps import contrast_chart

    found = contrast(relabelled(results), by, reference)
    return Analysed(found.table, found.sentence, partial(contrast_chart, found))


def scorecard(results: "pd.DataFrame", accuracy: float | None = None) -> Analysed:
    """The horizon of every condition in `results`, from a search or a grid, with its cost.

    With an `accuracy`, it is the length at which accuracy falls to that, in place of halfway.
    """
    from statebench_core.analysis.horizon import scorecard, wording
    from statebench_core.views.charts.scorecard import scorecard_chart

    table = scorecard.scorecard(relabelled(results), accuracy)
    if table.empty:
        raise WorkbenchError("These trials are all of typed programs, which make no curve. Run a Grid, or `horizon`.")
    return Analysed(table, wording.scorecard_sentence(table), partial(scorecard_chart, table), wording.worded(table))
