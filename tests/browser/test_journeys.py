"""Each of the three users, from the home page to what they came for."""

import re

import pytest
from playwright.sync_api import expect

from statebench_core.ui.formats.demo import demo_steps
from tests.browser.driving import (
    clipped,
    field,
    go,
    goes_back,
    marks,
    press,
    prompt_box,
    query,
    reloads,
    saved,
    sees,
    settled,
)

PROJECTOR = {"width": 1366, "height": 768}


def test_a_prober_goes_from_opening_build_to_a_small_bug_report_on_a_real_model(page, app_url):
    page.set_viewport_size(PROJECTOR)
    page.goto(f"{app_url}/build")
    curve = page.locator('[data-testid="stVegaLiteChart"] svg.marks')
    for part in (prompt_box(page), page.locator(".sb .answers"), curve, field(page, "Format"), field(page, "Model")):
        expect(part).to_be_in_viewport(ratio=1)
    settled(page, "build")
    curve.locator('path[aria-label*="changes: 4;"]').last.click()
    expect(page).to_have_url(re.compile("length=4"))
    press(page, "Ask")
    expect(page.locator(".sb .answers")).to_contain_text("yours")
    press(page, "Shrink it")
    sees(page, "still fails on")
    settled(page, "build-shrunk")
    report = saved(page, "Save a bug report").read_text(encoding="utf-8")
    assert 0 < len(re.findall(r"(?m)^\w+ = \w+$", report)) <= 6 and "statebench shrink hf/" in report

    # A line is edited and Ask is pressed at once, with no click between to send the edit.
    prompt_box(page).fill("pears = 3\nplums = pears")
    press(page, "Ask")
    sees(page, "assert pears == 3")
    reloads(page)
    sees(page, "assert pears == 3")
    goes_back(page)
    sees(page, "still fails on")


def test_a_presenter_plays_the_five_minute_demo_on_an_empty_store(page, app_url):
    page.set_viewport_size(PROJECTOR)
    page.goto(app_url)
    expect(page.locator(".projected img")).to_be_in_viewport(ratio=1)
    settled(page, "home")
    page.get_by_role("link", name="Open the five-minute demo").click()
    sees(page, "Save the slides")
    slides = saved(page, "Save the slides")
    assert saved(page, "This slide as a picture").read_bytes().startswith(b"\x89PNG")
    for number, step in enumerate(demo_steps()):
        press(page, step)
        last = page.locator(".projected img, .sb .answer, [data-testid=stVegaLiteChart] svg.marks").last
        expect(last).to_be_in_viewport(ratio=1)
        settled(page, f"demo-{number}")
    assert "Check-up of SmolLM2-1.7B" in saved(page, "Save the page").read_text()

    go(page, "Curves")
    marks(page).last.click()
    expect(page.locator('path[aria-label="the chosen point"]')).to_be_in_viewport()
    settled(page, "curves-point")
    report = saved(page, "Save a report")
    page.get_by_role("link", name="Open it on Build").click()
    expect(page.locator(".sb .answers")).to_contain_text("SmolLM3-3B")

    page.goto(report.rename(report.with_suffix(".html")).as_uri())
    assert page.locator("img").first.evaluate("image => image.naturalWidth") > 0
    page.goto(slides.rename(slides.with_suffix(".html")).as_uri())
    expect(page.locator("section:visible")).to_contain_text("right in one wording")
    page.keyboard.press("ArrowRight")
    expect(page.locator("section:visible")).to_contain_text("too large to be luck")
    assert clipped(page.locator("section:visible svg")) == []
    assert page.pdf(prefer_css_page_size=True).count(b"/Type /Page\n") == page.locator("section").count()


def test_a_row_of_the_lab_opens_its_network_with_a_belief_map(page, app_url):
    page.goto(f"{app_url}/lab")
    cell = '.st-key-wide path[aria-label*="model: lab/{}-polished; half are wrong"]'
    page.locator(cell.format("hybrid-signed-general")).click()
    sees(page, "its top value is right in")
    assert query(page)["model"] == "lab/hybrid-signed-general-polished"
    settled(page, "lab-on-probe")
    goes_back(page)
    page.locator(cell.format("transformer-nope-solvable")).click()
    press(page, "Train one like it")
    expect(field(page, "Design")).to_have_value("Transformer, no positions")


@pytest.mark.parametrize("address", ["", "build", "formats", "formats?section=Your+own", "curves"])
def test_nothing_reaches_past_the_side_of_a_phone(page, module_url, address):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(f"{module_url}/{address}")
    settled(page, f"phone-{address.partition('=')[2] or address}")
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth - main.clientWidth") == 0
