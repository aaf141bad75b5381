"""One HTML file with the findings, their charts, an example and the method. It opens offline."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd
from markupsafe import Markup

from statebench_core.analysis.accuracy import counts_text, shortcut_advice
from statebench_core.analysis.curves import Layout, curve_points, natural_facet, placed
from statebench_core.analysis.findings import describe_problems, tier_sentence
from statebench_core.analysis.horizon.scorecard import scorecard
from statebench_core.analysis.horizon.wording import scorecard_sentence
from statebench_core.analysis.paired.comparison import FormatComparison
from statebench_core.analysis.paired.format_studies import reported_comparisons
from statebench_core.analysis.provenance import describe_trials
from statebench_core.analysis.results import Results, overview
from statebench_core.errors import WorkbenchError
from statebench_core.running.environment import in_words
from statebench_core.store.columns import TABLE_COLUMNS
from statebench_core.store.trial import RECORDED, Run, now
from statebench_core.views.ai2_findings import CITATION, REPORTED
from statebench_core.views.charts.bars import format_chart
from statebench_core.views.charts.curves import curve_chart
from statebench_core.views.charts.scorecard import scorecard_chart
from statebench_core.views.figure import Figure, chart_picture
from statebench_core.views.html.markup import from_template, note, stack, tag
from statebench_core.views.html.scorecard import horizons_view
from statebench_core.views.html.trial import side_by_side

_PANELS_A_PICTURE = 12
_TRIAL_ID = [column for column in TABLE_COLUMNS if column.name == "trial_id"]


def comparison_view(comparison: FormatComparison) -> Markup:
    return stack(
        tag("p", comparison.sentence),
        chart_picture(format_chart(comparison.accuracy), "Accuracy in each format"),
        note(
            f"{comparison.setup}: {describe_problems(comparison.attempted)}. {counts_text(comparison.attempted)}."
            f" {shortcut_advice(comparison.accuracy)}"
        ),
    )


def _scorecard_section(results: Results) -> Iterator[Markup]:
    table = scorecard(overview(results.frame()))
    if len(table):
        yield tag("h2", "Scorecard") + horizons_view(table, scorecard_sentence(table), partial(scorecard_chart, table))


def _format_sections(results: Results) -> Iterator[Markup]:
    example_shown = False
    for label, comparison in reported_comparisons(results).items():
        yield tag("h2", f"Formats. {label}") + comparison_view(comparison)
        if len(comparison.tiers) > 1:
            for tier in comparison.tiers:
                yield tag("p", tag("b", f"On {tier} alone. "), comparison.in_tier(tier).sentence)
        extremes = [comparison.formats[0], comparison.formats[-1]]
        if not example_shown and (flips := comparison.flips(extremes)):
            example_shown = True
            yield tag("h3", f"The first of {len(flips):,} flips in {len(comparison):,} paired problems")
            yield side_by_side({name: results.trial(trial_id) for name, trial_id in flips[0].items()})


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
    return tag("h2", f"Length. {label}") + stack(tag("p", tier_sentence(trials)), *pictures, remarks)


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


def _runs_behind(results: Results, figures: Sequence[Figure]) -> dict[Run, int]:
    shown = {trial_id for figure in figures if figure.trials is not None for trial_id in figure.trials["trial_id"]}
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
    runs = [
        [run.name, run.origin, f"{size:,}", tag("code", run.command), note(in_words(run.environment))]
        for run, size in (_runs_behind(results, figures) if figures else results.runs()).items()
    ]
    sections = [figure.html() for figure in figures] or [
        *_scorecard_section(results),
        *_format_sections(results),
        *_curve_sections(results),
    ]
    return str(
        from_template(
            "report.html", date=now()[:10], sections=sections, reported=REPORTED, citation=CITATION, runs=runs
        )
    )
