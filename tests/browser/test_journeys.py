"""Each of the three users, from the home page to what they came for."""

import re

from playwright.sync_api import expect

from statebench_core.ui.formats.demo import STEPS
from statebench_core.ui.formats.tour import TOUR
from tests.browser.driving import choose, enter, field, go, goes_back, marks, press, query, saved, sees, settled


def test_a_prober_builds_a_problem_sweeps_a_real_model_and_sees_its_curve(page, app_url):
    page.goto(f"{app_url}/build")
    choose(page, "Tier", "aperiodic")
    enter(page, "Length", 8)
    choose(page, "Format", "python")
    sees(page, "# Final values:")
    assert "# Final values:" in saved(page, "Whole prompt").read_text()

    go(page, "Home")
    go(page, "Probe")
    choose(page, "Study", "One problem")
    expect(page).to_have_url(re.compile("tier=aperiodic"))
    expect(field(page, "Length")).to_have_value("8")
    press(page, "Ask")
    sees(page, "← picked")
    settled(page, "probe-one")

    choose(page, "Study", "Sweep")
    enter(page, "Problems a cell", 1)
    page.get_by_text("Run the sweep").click()
    sees(page, "of 12 trials")
    page.reload()
    expect(marks(page).first).to_be_visible()
    settled(page, "probe-sweeping")
    sees(page, "Finished · 12 of 12 trials")
    expect(marks(page)).to_have_count(12)

    go(page, "Curves")
    press(page, "Curves")
    sees(page, "13 yours")


def test_a_presenter_plays_the_five_minute_demo_on_an_empty_store(page, app_url):
    page.goto(app_url)
    sees(page, "follows most changes")
    settled(page, "home")
    page.get_by_role("link", name="Open the five-minute demo").click()
    page.set_viewport_size({"width": 1366, "height": 768})
    for label, _ in TOUR.values():
        press(page, label)
        last = page.locator(".sb .card, .sb .answer, [data-testid=stVegaLiteChart] svg.marks").last
        expect(last).to_be_in_viewport(ratio=1)
        settled(page, f"demo-{label[0]}")
    assert "Check-up of SmolLM3-3B" in saved(page, "Save the page").read_text()
    press(page, "6. Smaller models")
    sees(page, "Below is flip 1")
    assert sorted(page.locator(".sb .badge").all_inner_texts()) == ["✓ correct", "✗ wrong"]
    page.set_viewport_size({"width": 1366, "height": 830})
    for label, _ in STEPS.values():
        press(page, label)
        last = page.locator(".sb .card, [data-testid=stVegaLiteChart] svg.marks").last
        expect(last).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 1366, "height": 1100})

    press(page, "Is it luck?")
    assert saved(page, "PNG").read_bytes().startswith(b"\x89PNG")
    choose(page, "Model and problems", "formats-135m")
    page.get_by_text("The tests behind that sentence").click()
    sees(page, "Spread test")
    page.mouse.wheel(0, 3000)
    settled(page, "formats-seven")
    report = saved(page, "Save a report")

    go(page, "Curves")
    choose(page, "Tour of the recorded runs", "Four tiers, by length")
    page.set_viewport_size({"width": 1366, "height": 768})
    marks(page).last.click()
    sees(page, "Log-probability per token")
    expect(page.locator('path[aria-label="the chosen point"]')).to_be_in_viewport()
    expect(page.get_by_test_id("stDataFrame").first).to_be_in_viewport(ratio=0.3)
    settled(page, "curves-point")
    choose(page, "Tour of the recorded runs", "Why generated answers go wrong")
    sees(page, "Where each wrong value came from")
    page.reload()
    sees(page, "Where each wrong value came from")
    settled(page, "curves-diagnosis")

    page.goto(report.rename(report.with_suffix(".html")).as_uri())
    assert page.locator("img").first.evaluate("image => image.naturalWidth") > 0


def test_a_row_of_the_lab_opens_its_network_with_a_belief_map(page, app_url):
    page.goto(f"{app_url}/lab")
    cell = '.st-key-wide path[aria-label*="model: lab/{}-polished; horizon"]'
    page.locator(cell.format("hybrid-signed-general")).click()
    sees(page, "its top value is right in")
    assert query(page)["model"] == "lab/hybrid-signed-general-polished"
    settled(page, "lab-on-probe")
    goes_back(page)
    page.locator(cell.format("transformer-nope-solvable")).click()
    press(page, "Train one like it")
    expect(field(page, "Architecture")).to_have_value("transformer-nope")


def test_a_teacher_walks_the_whole_lesson(page, app_url):
    page.goto(f"{app_url}/learn")
    expect(page.locator(".sb .badge")).to_have_text(["r-trivial", "aperiodic", "solvable", "general"])
    settled(page, "learn-1")
    first_lines = page.locator(".sb .lines > div:first-child").all()
    assert len({line.bounding_box()["y"] for line in first_lines}) == 1

    press(page, "Next: Step through")
    press(page, "Step")
    expect(page.locator(".sb .lines .now .number")).to_have_text("5")
    choose(page, "Follow a final value", "b")
    expect(page.locator(".sb .lines .lit").first).to_be_visible()
    settled(page, "learn-2")

    press(page, "Next: The ladder")
    # The four rungs solve ten cells between them, and the window two.
    expect(page.get_by_test_id("stVegaLiteChart").first.get_by_text("20/20")).to_have_count(12)
    settled(page, "learn-3")

    press(page, "Next: The algebra")
    page.wait_for_function("document.querySelector('[data-testid=stMain]').scrollTop === 0")
    press(page, "general")
    sees(page, "No, so it is not solvable")
    page.get_by_role("slider", name="Variables").press("ArrowLeft")
    sees(page, "24 → 12 → 4 → 1")
    settled(page, "learn-4")

    press(page, "Next: Architecture")
    settled(page, "learn-5")
    page.get_by_role("slider", name="Step size").press("End")
    sees(page, "change places exactly")

    press(page, "Next: Try it")
    for name in ("a", "b", "c", "TMP"):
        field(page, name).fill("0")
    press(page, "Check my answer")
    sees(page, re.compile(r"line \d+"))
    page.locator("button:visible").filter(has_text="solvable").last.click()
    sees(page, re.compile("(Yes|No), it is"))
    settled(page, "learn-6")
    press(page, "Printable worksheet with its key")
    assert "Answer key" in saved(page, "Save sheet 0").read_text(encoding="utf-8")
    page.keyboard.press("Escape")

    press(page, "Next: Left out")
    page.get_by_role("link", name="bring your own program").click()
    sees(page, "Its tier is")
    settled(page, "program")
