"""A reload, Back, Forward and another browser all give the same page."""

import re

from playwright.sync_api import expect

from statebench_core.formats.grid import Grid
from tests.browser.driving import (
    CLASSROOM,
    choose,
    enter,
    field,
    go,
    goes_back,
    marks,
    opened,
    press,
    prompt_box,
    query,
    reloads,
    saved,
    sees,
    served,
    settled,
    unfold,
)
from tests.helpers import record


def tick_row(page, number):
    table = page.get_by_test_id("stDataFrame").first
    table.scroll_into_view_if_needed()
    corner = table.bounding_box()
    page.mouse.move(corner["x"] + 18, corner["y"] + 18 + 37 * number)
    page.mouse.click(corner["x"] + 18, corner["y"] + 18 + 37 * number, delay=100)
    settled(page)


def type_into(page, label, text):
    page.get_by_role("textbox", name=label).fill(text)
    page.locator("h1").click()
    settled(page)


def test_choices_follow_links_and_come_back_with_back(page, stranger, app_url):
    page.goto(f"{app_url}/probe?probe=Sweep&sweep_problems=7")
    settled(page)
    go(page, "Lab")
    press(page, "Train one now")
    enter(page, "Steps", 300)
    press(page, "Set-up")
    press(page, "Train one now")
    expect(field(page, "Steps")).to_have_value("300")
    go(page, "Probe")
    expect(field(page, "Problems a cell")).to_have_value("7")

    page.goto(f"{app_url}/build?tier=solvable&format=python&length=64")
    settled(page)
    prompt = prompt_box(page).input_value()
    go(page, "Probe")
    choose(page, "Study", "Belief map")
    expect(field(page, "Length")).to_have_value("64")
    enter(page, "Length", 12)
    expect(field(opened(stranger, page.url), "Length")).to_have_value("12")
    goes_back(page)
    expect(field(page, "Length")).to_have_value("64")
    goes_back(page)
    goes_back(page)
    expect(page.locator("h1")).to_have_text("Build")
    assert query(page) == {"tier": "solvable", "format": "python", "length": "64"}
    expect(prompt_box(page)).to_have_value(prompt)
    for _ in ("the page", "the study", "the length"):
        page.go_forward()
        settled(page)
    expect(field(page, "Length")).to_have_value("12")


def test_a_point_and_a_trial_of_recorded_curves_stay_put_when_the_store_grows(page, stranger, app_url, store):
    page.goto(f"{app_url}/learn")
    settled(page)
    go(page, "Curves")
    expect(page).to_have_url(re.compile("show=grid"))
    choose(page, "Trials", "by length: SmolLM2-135M")
    marks(page).last.click()
    sees(page, "The first is open below")
    tick_row(page, 3)
    expect(page).to_have_url(re.compile("point=.*trial="))
    trial = page.locator(".sb").last.inner_text()
    settled(page, "address-trial")

    record(store, "baseline/exact", Grid(problems=1))
    reloads(page)
    for tab in (page, opened(stranger, page.url)):
        expect(tab.locator(".sb").last).to_have_text(trial, use_inner_text=True)
    goes_back(page)
    sees(page, "The first is open below")
    goes_back(page)
    sees(page, "Click a point")
    marks(page).last.click()
    sees(page, "The first is open below")
    for _ in ("the point", "the run", "the page"):
        goes_back(page)
    expect(page.locator("h1")).to_have_text("Learn")


def test_an_edited_format_is_saved_by_name_and_reopened_from_its_run(page, stranger, app_url):
    page.goto(
        f"{app_url}/formats?section=Your+own&domain=Formats+that+exist&model=baseline/exact&editing=true&wordings_max_length=1"
    )
    settled(page)
    editor = page.get_by_role("textbox", name="Format file")
    expect(editor).to_have_value(re.compile("Type "))
    original = editor.input_value()
    type_into(page, "Format file", original.replace("Type {value}", "Jot {value}"))
    reloads(page)
    sees(page, "Jot ")
    press(page, "Make the slides")
    sees(page, "Save the slides")
    field(page, "Name").fill("jotting")
    press(page, "Save under this name")
    sees(page, "offers it as “jotting (yours)”")
    settled(page, "address-editor")

    other = opened(stranger, f"{app_url}/build")
    choose(other, "Format", "jotting (yours)")
    reloads(other)
    expect(prompt_box(other)).to_have_value(re.compile("Jot "))
    go(other, "Curves")
    press(other, "Runs")
    other.get_by_role("link", name="Open the format my-spreadsheet in the editor").click()
    expect(other.get_by_role("textbox", name="Format file")).to_have_value(re.compile(r"Jot \{value\}"))


def test_a_run_keeps_its_identity_through_a_rename_and_is_named_once_deleted(page, context, app_url, store):
    older = record(store, "baseline/exact", Grid(problems=1), name="older").run
    record(store, "baseline/last-write", Grid(problems=2), name="newer")
    page.goto(f"{app_url}/curves?show=Yours:+older")
    sees(page, "12 attempted")
    expect(page).to_have_url(re.compile(f"show={older.run_id}"))
    shared = page.url

    page.goto(f"{app_url}/curves?view=Runs")
    choose(page, "Run", "Yours: older")
    enter(page, "Name", "renamed")
    expect(field(page, "Run")).to_have_value("Yours: renamed")
    unfold(page, "Filters and layout")
    choose(page, "Tiers", "general")
    page.keyboard.press("Escape")
    assert len(saved(page, "Export JSONL").read_text().splitlines()) == 12
    reloads(page)
    expect(field(page, "Run")).to_have_value("Yours: renamed")
    other = opened(context, shared)
    sees(other, "12 attempted")

    press(page, "Delete")
    press(page, "Delete it")
    expect(field(page, "Run")).to_have_value("Yours: newer")
    assert [run.name for run in store.runs()] == ["newer"]
    goes_back(page)
    sees(page, f"“{older.run_id}”, which is not here")
    reloads(other)
    sees(other, f"“{older.run_id}”, which is not here")
    expect(marks(other)).to_have_count(0)
    settled(other, "address-missing")
    press(other, "Leave it out")
    sees(other, "24 attempted")


def test_a_student_at_a_demo_under_another_name_keeps_their_own_work(page, context, stranger, tmp_path):
    with served(tmp_path, "--demo") as url:
        page.goto(url.replace("127.0.0.1", CLASSROOM) + "/build")
        settled(page)
        type_into(page, "The prompt: edit any line", "apples = 3\napples += 4")
        press(page, "Ask")
        sees(page, "ANSWER: apples =")
        program = page.url
        reloads(page)
        sees(page, "ANSWER: apples =")

        go(page, "Probe")
        choose(page, "Study", "Sweep")
        press(page, "Run the sweep")
        page.get_by_role("link", name="Explore these trials on Curves").click()
        sees(page, "60 attempted")
        reloads(page)
        sees(opened(context, page.url), "60 attempted")
        assert saved(page, "PNG").read_bytes().startswith(b"\x89PNG")
        sees(opened(stranger, page.url), "which is not here")
        sees(opened(stranger, program), "was typed somewhere else")
        goes_back(page)
        sees(page, "Finished · 60 of 60 trials")
    assert not (tmp_path / "home").exists()
