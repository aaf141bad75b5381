"""A result shows the inputs that made it, or goes away."""

import csv

from playwright.sync_api import expect

import statebench_core as sb
from tests.browser.driving import (
    clipped,
    enter,
    field,
    goes_back,
    marks,
    opened,
    press,
    reloads,
    saved,
    sees,
    settled,
)


def built(folder, problems, seed=0):
    sb.build_dataset(folder, sb.Grid(tiers="general", lengths=8, problems=problems, seed=seed), overwrite=True)
    return folder


def lacks(page, text):
    expect(page.get_by_test_id("stMain")).not_to_contain_text(text)


def test_a_datasets_curve_and_audit_stay_with_that_dataset(page, module_url, tmp_path):
    first, other = built(tmp_path / "first", 2), built(tmp_path / "other", 3, seed=1)
    page.goto(f"{module_url}/data?data=Open+a+dataset&action=Audit&model=baseline/exact")
    enter(page, "Path", first)
    press(page, "Run the audit")
    sees(page, "Intervals are 95%")
    press(page, "Run a model")
    press(page, "Run these rows")
    sees(page, "Finished · 2 of 2 trials")
    reloads(page)
    expect(marks(page)).to_have_count(1)
    settled(page, "data-run")

    enter(page, "Path", other)
    sees(page, "3 trials")
    expect(marks(page)).to_have_count(0)
    goes_back(page)
    sees(page, "Finished · 2 of 2 trials")

    tab = opened(page.context, page.url)
    press(tab, "Audit")
    sees(tab, "Intervals are 95%")
    enter(tab, "Path", other)
    lacks(tab, "Intervals are 95%")

    built(first, 5)
    press(page, "Run these rows")
    sees(page, "5 trials")
    lacks(page, "Finished")


def test_uploads_and_the_build_form_come_back(page, module_url, tmp_path):
    folders = built(tmp_path / "one", 2), built(tmp_path / "other", 3, seed=1)
    page.goto(f"{module_url}/data?data=Build")
    enter(page, "Training problems a cell", 7)
    press(page, "Open a dataset")
    press(page, "Upload")
    page.locator("input[type=file]").set_input_files([next((each / "rendered").rglob("*.jsonl")) for each in folders])
    expect(page.get_by_text("test.jsonl")).to_have_count(2)
    press(page, "Open")
    sees(page, "5 rows to ask, from 2 files")
    page.get_by_test_id("stDataFrame").click(position={"x": 16, "y": 122})
    expect(field(page, "Row, of 5")).to_have_value("3")
    settled(page, "data-browse")
    expect(field(opened(page.context, page.url), "Row, of 5")).to_have_value("3")
    goes_back(page)
    expect(field(page, "Row, of 5")).to_have_value("1")
    reloads(page)
    sees(page, "5 rows to ask, from 2 files")
    press(page, "Build")
    expect(field(page, "Training problems a cell")).to_have_value("7")


def test_what_is_saved_is_the_view_on_screen_and_says_so(page, module_url):
    page.goto(f"{module_url}/curves?show=Recorded:+formats-135m&tiers=aperiodic")
    press(page, "Compare")
    with saved(page, "CSV").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {(row["model"], row["tier"]) for row in rows} == {("SmolLM2-135M-Instruct", "aperiodic")}
    report = saved(page, "Save a report").read_text(encoding="utf-8")
    assert ("formats-135m" in report, "formats-360m" in report, "r-trivial;" in report) == (True, False, False)

    picture = saved(page, "SVG").read_text(encoding="utf-8")
    assert "Model: SmolLM2-135M-Instruct" in picture
    viewer = page.context.new_page()
    # The widest of the usual fallback fonts.
    viewer.set_content(f"<style>text {{ font-family: 'DejaVu Sans', Verdana }}</style>{picture}")
    assert clipped(viewer.locator("svg")) == []


def test_a_saved_picture_is_still_there_after_another_tab_has_been_redrawn(page, context, module_url):
    page.goto(f"{module_url}/curves")
    other = opened(context, f"{module_url}/build")
    with page.expect_download() as download:
        press(page, "PNG")
    for tier in ("Overwritten", "Added to", "Copied"):
        press(other, tier)
    assert context.request.get(download.value.url).body().startswith(b"\x89PNG")
