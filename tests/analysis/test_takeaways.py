"""Reports, pictures, tables and worksheets."""

import csv
import io
import re

import orjson
import pandas as pd
import pytest

from statebench_core.formats.grid import Grid
from statebench_core.teaching.recorded import recorded_comparison
from statebench_core.views.charts.gaps import comparison_chart
from statebench_core.views.downloads import chart_png, chart_svg, table_csv
from statebench_core.views.html.trial import trial_view
from statebench_core.views.html.worksheet import worksheet
from tests.helpers import record

HOSTILE = '<script>alert(1)</script><img src="x"> ![x](y)'


@pytest.mark.slow
def test_the_report_is_self_contained(cli, tmp_path):
    assert cli("report", "out.html", "--samples").code == 0
    html = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert recorded_comparison("headline").sentence.replace("<", "&lt;") in html
    for words in ("One problem, two wordings", "Method", "Reported by Ai2, not measured here"):
        assert words in html
    assert {source[:19] for source in re.findall(r'(?:src|href)="([^"]*)', html)} == {"data:image/svg+xml;"}


@pytest.mark.slow
def test_the_report_opens_with_findings_that_name_their_tier_format_and_length(cli, store, tmp_path):
    tiers, formats = ["r-trivial", "general"], ["python", "spreadsheet"]
    record(store, "baseline/first-write", Grid(tiers=tiers, formats=formats, lengths=[32, 64], problems=3))
    assert cli("report", "out.html").code == 0
    first = (tmp_path / "out.html").read_text(encoding="utf-8").split("<h2>")[1]
    rows = [re.sub("(<[^>]+>)+", "|", row).replace("&#39;", "'") for row in re.findall("<tr>(.*?)</tr>", first)]
    assert first.startswith("Findings")
    assert "|r-trivial|length 32 to 64 pooled; variables 5; Ai2's family|100% (6/6)|python|" in rows[1]
    assert "|general|length 32 to 64 pooled; variables 5; Ai2's family|0% (0/6)|python|" in rows[2]
    assert "|python|length 64; variables 5; Ai2's family|100% (3/3)|0% (0/3)|" in rows[4]


@pytest.mark.slow
def test_text_from_users_and_models_stays_text(cli, store, tmp_path):
    job = record(store, lambda _: f"<think>{HOSTILE}</think>{HOSTILE}", Grid(problems=1), name=HOSTILE)
    assert cli("report", "out.html").code == 0
    for html in (trial_view(job.tally.latest), (tmp_path / "out.html").read_text(encoding="utf-8")):
        assert "&lt;script&gt;" in html
        assert "<script" not in html
        assert '<img src="x"' not in html


def test_an_empty_store_says_what_to_do(cli, tmp_path):
    refused = cli("report", "out.html")
    assert (refused.code, "--samples" in refused.err, (tmp_path / "out.html").exists()) == (2, True, False)
    assert "statebench run" in cli("results").err


def test_results_lists_each_trial_once(cli, store):
    grid = Grid(tiers=["r-trivial", "general"], lengths=64, problems=1)
    record(store, "baseline/first-write", grid)
    record(store, "baseline/first-write", list(grid)[:1])
    rows = [orjson.loads(line) for line in cli("results", "--json").out.splitlines()]
    assert [(row["tier"], row["outcome"]) for row in rows] == [("r-trivial", "correct"), ("general", "wrong")]
    assert rows[0]["problem_id"] == rows[1]["problem_id"]
    assert len(list(csv.DictReader(io.StringIO(cli("results", "--csv").out)))) == 2
    assert "first-write (algorithm)" in cli("results").out
    assert len(cli("results", "--samples", "--run", "headline", "--json").out.splitlines()) == 300


@pytest.mark.slow
def test_charts_save_as_pictures():
    chart = comparison_chart(recorded_comparison("headline"))
    assert chart_png(chart).startswith(b"\x89PNG")
    assert "spreadsheet" in chart_svg(chart)


def test_no_cell_of_a_saved_table_can_act_as_a_formula():
    table = pd.DataFrame({"=name": ["=1+1", "+a", "-a", "@a", " =a", "a"], "gap": [-0.5] * 6})
    header, *rows = csv.reader(io.StringIO(table_csv(table).decode("utf-8-sig")))
    assert [header[0], *(row[0] for row in rows)] == ["'=name", "'=1+1", "'+a", "'-a", "'@a", "' =a", "a"]
    assert rows[0][1] == "-0.5"


def test_the_worksheets_key_is_what_python_gives():
    sheet, key = worksheet(3).split("Answer key")
    programs = sheet.split("<b>Program ")[1:]
    assert len(programs) == 4
    for program in programs:
        state = {}
        exec("\n".join(re.findall(r"</span>([^<]+)</div>", program)), {}, state)
        assert ", ".join(f"{name} = {state[name]}" for name in "abcd") in key
    assert worksheet(3) == worksheet(3) != worksheet(4)
