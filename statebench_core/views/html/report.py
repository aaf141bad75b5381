"""One HTML file with the findings, their charts, an example and the method. It opens offline."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from statebench_core.analysis.accuracy import counts_text, shortcut_advice
from statebench_core.analysis.comparison import FormatComparison
from statebench_core.analysis.curves import Layout, curve_points, natural_facet, placed, pooling_note
from statebench_core.analysis.findings import comparable, describe_problems, format_studies, tier_sentence
from statebench_core.analysis.results import Results, overview
from statebench_core.errors import WorkbenchError
from statebench_core.runs.environment import in_words
from statebench_core.store.trial import RECORDED, now
from statebench_core.views.ai2_findings import CITATION, REPORTED
from statebench_core.views.charts.bars import format_chart
from statebench_core.views.charts.curves import curve_chart
from statebench_core.views.charts.style import Chart
from statebench_core.views.downloads import chart_svg
from statebench_core.views.html.markup import from_template, note, picture, stack, tag
from statebench_core.views.html.trial import side_by_side


def _drawn(chart: Chart, description: str) -> Markup:
    return picture(chart_svg(chart), description)


def comparison_view(comparison: FormatComparison) -> Markup:
    return stack(
        tag("p", comparison.sentence),
        _drawn(format_chart(comparison.accuracy), "Accuracy in each format"),
        note(
            f"{comparison.setup}: {describe_problems(comparison.attempted)}. {counts_text(comparison.attempted)}."
            f" {shortcut_advice(comparison.accuracy)}"
        ),
    )


def _format_sections(results: Results) -> Iterator[Markup]:
    example_shown = False
    for label, comparison in comparable(format_studies(results)).items():
        yield tag("h2", f"Formats. {label}") + comparison_view(comparison)
        if len(comparison.tiers) > 1:
            for tier in comparison.tiers:
                yield tag("p", tag("b", f"On {tier} alone. "), comparison.in_tier(tier).sentence)
        extremes = [comparison.formats[0], comparison.formats[-1]]
        if not example_shown and (flips := comparison.flips(extremes)):
            example_shown = True
            yield tag("h3", f"The first of {len(flips):,} flips in {len(comparison):,} paired problems")
            yield side_by_side({name: results.trial(trial_id) for name, trial_id in flips[0].items()})


def _curve_section(label: str, trials: pd.DataFrame) -> Markup:
    layout = Layout(facet=natural_facet(trials, "tier"))
    trials = placed(trials, layout)
    points = curve_points(trials, layout)
    chart = _drawn(curve_chart(points, layout), "Accuracy against length") if trials["scored"].any() else ""
    remarks = f"{describe_problems(trials)}. {counts_text(trials)}. {pooling_note(trials)} {shortcut_advice(points)}"
    return tag("h2", f"Length. {label}") + stack(tag("p", tier_sentence(trials)), chart, note(remarks))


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


def report_html(results: Results) -> str:
    if results.frame().empty:
        raise WorkbenchError(
            "There are no trials to report. Run a model first, or report the recorded runs with --samples."
        )
    runs = [
        [run.name, run.origin, f"{size:,}", tag("code", run.command), note(in_words(run.environment))]
        for run, size in results.runs().items()
    ]
    sections = [*_format_sections(results), *_curve_sections(results)]
    return str(
        from_template(
            "report.html", date=now()[:10], sections=sections, reported=REPORTED, citation=CITATION, runs=runs
        )
    )
