"""What a saved chart, table or report says about itself."""

import csv
import io
import re
from dataclasses import replace

import pandas as pd
import pytest

from statebench_core.analysis.accuracy import accuracy_by
from statebench_core.analysis.curves import Layout, curve_points, placed
from statebench_core.analysis.provenance import Sources
from statebench_core.analysis.results import Results, read_frame
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import load_format
from statebench_core.views.charts.curves import curve_chart
from statebench_core.views.charts.style import base_chart, finished
from statebench_core.views.figure import Figure
from statebench_core.views.html.report import report_html
from tests.helpers import record


def rows(figure):
    return list(csv.DictReader(io.StringIO(figure.csv().decode("utf-8-sig"))))


@pytest.fixture
def curve(store):
    record(store, "baseline/exact", Grid(tiers="general", formats=["python", "spreadsheet"], problems=2), name="shown")
    trials = placed(read_frame(store), Layout())
    points = curve_points(trials, Layout())
    return Figure("Accuracy", curve_chart(points, Layout()), points, sources=Sources(trials), finding="All right.")


def test_each_saved_row_names_all_that_it_pools(curve):
    [row] = rows(curve)[:1]
    assert (row["format"], row["tier"], row["mode"]) == ("python; spreadsheet", "general", "generate")
    assert "exact (algorithm)" in row["model"]
    assert (row["axis"], float(row["length"]), row["metric"]) == ("length", float(row["x"]), "exact")


def test_a_table_with_its_own_labels_keeps_them(curve):
    table = Figure("Lengths", numbers=accuracy_by(curve.sources.trials, ["format"]), sources=curve.sources)
    assert [(row["format"], row["mode"]) for row in rows(table)] == [
        ("python", "generate"),
        ("spreadsheet", "generate"),
    ]


def test_a_saved_picture_names_model_formats_and_pooling(curve):
    words = " ".join(re.findall(">([^<]+)<", curve.svg()))
    assert all(part in words for part in ("exact (algorithm)", "python; spreadsheet", "pool up to 2 formats"))
    assert "title" not in curve.chart.to_dict()


def test_a_report_of_figures_has_only_them_and_their_runs(curve, store):
    record(store, "baseline/random", Grid(problems=1), name="elsewhere")
    html = report_html(Results(store), [curve])
    assert (html.count("<img"), "All right." in html) == (1, True)
    assert ("<td>shown" in html, "elsewhere" in html, "headline" in html) == (True, False, False)


@pytest.mark.slow
def test_a_report_copes_with_more_formats_than_a_chart_has_panels(store):
    formats = [replace(load_format("python"), name=f"style-{n}", instruction=f"# Style {n}") for n in range(31)]
    record(store, "baseline/exact", Grid(tiers="general", formats=formats, lengths=8, problems=2))
    html = report_html(Results(store, samples=False))
    assert (html.count('alt="Accuracy against length"'), "left out" in html) == (3, False)


@pytest.mark.parametrize(
    "panels",
    [
        ["gpt2", "SmolLM2-135M", "SmolLM2-1.7B", "random (algorithm)", "last-write (algorithm)", "exact (algorithm)"],
        ["r-trivial, length 64", "r-trivial, length 1,024", "general, length 8"],
    ],
)
def test_panels_go_from_small_to_large_and_from_easy_to_hard(panels):
    chart = finished(base_chart(pd.DataFrame({"panel": panels})).mark_point(), reversed(panels))
    assert chart.to_dict()["facet"]["sort"] == panels
