"""One HTML file with the findings, their charts, an example and the method. It opens offline."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pandas as pd
from markupsafe import Markup

from statebench_core.analysis.accuracy import counts_text, shortcut_advice
from statebench_core.analysis.curves import Layout, curve_points, natural_facet, placed
from statebench_core.analysis.horizon.scorecard import scorecard
from statebench_core.analysis.horizon.wording import scorecard_sentence, worded
from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.provenance import describe_problems, describe_trials
from statebench_core.analysis.results import Results, overview
from statebench_core.errors import WorkbenchError
from statebench_core.models.base import is_algorithm
from statebench_core.running.environment import in_words
from statebench_core.store.columns import TABLE_COLUMNS
from statebench_core.store.run import RECORDED, Run
from statebench_core.store.trial import now
from statebench_core.teaching.format_runs import reported_comparisons
from statebench_core.views.ai2_findings import CITATION, REPORTED
from statebench_core.views.charts.curves import curve_chart
from statebench_core.views.charts.gaps import comparison_chart
from statebench_core.views.charts.scorecard import scorecard_chart
from statebench_core.views.figure import Figure, chart_picture, result_view
from statebench_core.views.html.handout import tier_findings, wording_findings
from statebench_core.views.html.markup import folded, from_template, note, stack, tag
from statebench_core.views.html.trial import side_by_side

_PANELS_A_PICTURE = 12
_TRIAL_ID = [column for column in TABLE_COLUMNS if column.name == "trial_id"]


def comparison_view(comparison: FormatComparison) -> Markup:
    return stack(
        tag("p", comparison.sentence),
        chart_picture(comparison_chart(comparison), "Accuracy in each format"),
        note(
            f"{comparison.setup}: {describe_problems(comparison.attempted)}. {counts_text(comparison.attempted)}."
            f" {shortcut_advice(comparison.accuracy)}"
        ),
    )


def _scorecard_section(results: Results) -> Iterator[Markup]:
    table = scorecard(overview(results.frame()))
    if len(table):
        yield tag("h2", "Scorecard") + result_view(
            scorecard_sentence(table), partial(scorecard_chart, table), worded(table)
        )


def _findings(results: Results, comparisons: Mapping[str, FormatComparison]) -> Iterator[Markup]:
    frame = overview(results.frame())
    # The recorded algorithms are there to be compared with, and are no finding.
    frame = frame[(frame["origin"] != RECORDED) | ~frame["model"].map(is_algorithm).astype(bool)]
    if findings := [*wording_findings(comparisons), *tier_findings(frame)]:
        yield tag("h2", "Findings") + stack(*findings)


def _example(results: Results, comparisons: Mapping[str, FormatComparison]) -> Iterator[Markup]:
    for comparison in comparisons.values():
        if flips := comparison.flips([comparison.formats[0], comparison.formats[-1]]):
            trials = {name: results.trial(trial_id) for name, trial_id in flips[0].items()}
            which = f"{comparison.setup}: the first of {len(flips):,} flips in {len(comparison):,} paired problems."
            yield tag("h2", "One problem, two wordings") + stack(side_by_side(trials), note(which))
            return


def _format_sections(comparisons: Mapping[str, FormatComparison]) -> Iterator[Markup]:
    for label, comparison in comparisons.items():
        views = (stack(tag("h3", tier), comparison_view(comparison.in_tier(tier))) for tier in comparison.tiers)
        yield folded(f"Formats. {label}", stack(*views))


def _curve_pictures(points: pd.DataFrame, layout: Layout) -> Iterator[Markup]:
    points = points.dropna(subset="accuracy")
    panels = sorted(points["panel"].unique())
    for start in range(0, len(panels), _PANELS_A_PICTURE):
        # A last picture with one panel would have no heading to name it.
        some = panels[max(0, min(start, len(panels) - 2)) : start + _PANELS_A_PICTURE]
        try:
            yield chart_picture(curve_chart(points[points["panel"].isin(some)], layout), "Accuracy against length")
        except WorkbenchError as error:
            yield note(f"A chart is left out here. {error}")


def _curve_section(label: str, trials: pd.DataFrame) -> Markup:
    layout = Layout(facet=natural_facet(trials, "tier"))
    trials = placed(trials, layout)
    points = curve_points(trials, layout)
    remarks = note(f"{describe_trials(trials)} {shortcut_advice(points)}")
    pictures = _curve_pictures(points, layout)
    return folded(f"Length. {label}", stack(*pictures, remarks))


def _curve_sections(results: Results) -> Iterator[Markup]:
    for (origin, setup), trials in overview(results.frame()).groupby(["origin", "setup"]):
        if origin == RECORDED:
            # Of the recorded sweeps, the one along length is that with the most lengths.
            trials = max(
                (part for _, part in trials.groupby(["variables", "family"])),
                key=lambda part: part["length"].nunique(),
            )
            if trials["length"].nunique() == 1:
                continue
        yield _curve_section(f"{str(origin).capitalize()}: {setup}", trials)


def _handout(results: Results) -> list[Markup]:
    """Findings first. The charts behind them are folded away, so that it prints on a few pages."""
    comparisons = reported_comparisons(results)
    evidence = [*_format_sections(comparisons), *_curve_sections(results)]
    return [
        *_findings(results, comparisons),
        *_example(results, comparisons),
        *_scorecard_section(results),
        *([tag("h2", "The charts behind the findings") + stack(*evidence)] if evidence else []),
    ]


def _runs_behind(results: Results, figures: Sequence[Figure]) -> dict[Run, int]:
    shown = {trial_id for figure in figures if figure.sources for trial_id in figure.sources.trials["trial_id"]}
    return {
        run: size
        for run, size in results.runs().items()
        if not shown.isdisjoint(results.source_of(run).table(_TRIAL_ID, run.run_id)["trial_id"])
    }


def report_html(results: Results, figures: Sequence[Figure] = ()) -> str:
    """Of `figures`, or without any, of all the results."""
    if results.frame().empty:
        raise WorkbenchError(
            "There are no trials to report. Run a model first, or report the recorded runs with --samples."
        )
    sizes = _runs_behind(results, figures) if figures else results.runs()
    # Beside a user's own results, Ai2's figures would read as if they were of the same test.
    reported = REPORTED if all(run.origin == RECORDED for run in sizes) else ()
    runs = [
        [run.name, run.origin, f"{size:,}", tag("code", run.command), note(in_words(run.environment))]
        for run, size in sizes.items()
    ]
    sections = [figure.html() for figure in figures] or _handout(results)
    return str(
        from_template(
            "report.html", date=now()[:10], sections=sections, reported=reported, citation=CITATION, runs=runs
        )
    )
