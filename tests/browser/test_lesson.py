"""The lesson says what is true of the example on screen, on a phone too."""

from playwright.sync_api import expect

from tests.browser.driving import choose, clipped, goes_back, opened, press, reloads, sees, settled


def test_the_ladders_sentence_follows_its_length(page, module_url):
    page.goto(f"{module_url}/learn")
    for explained in ("Line 5 is a reset", "That is what %", "is a spare variable"):
        sees(page, explained)
    press(page, "3. The ladder")
    sees(page, "last 7 of 134 lines")
    press(page, "16")
    sees(page, "lines 1, 2, 6")
    reloads(page)
    sees(page, "lines 1, 2, 6")
    sees(opened(page.context, page.url), "lines 1, 2, 6")
    goes_back(page)
    sees(page, "last 7 of 134 lines")


def test_no_heading_or_legend_is_lost_on_a_phone(page, module_url):
    page.set_viewport_size({"width": 375, "height": 800})
    page.goto(f"{module_url}/learn?step=3.+The+ladder")
    headings = page.get_by_test_id("stVegaLiteChart").first.locator(".role-axis-label text[opacity='1']")
    expect(headings).to_contain_text(["r-trivial", "aperiodic", "solvable", "general"])
    paths = {
        "phone-lab": "lab",
        "phone-eigenvalues": "lab?lab=Eigenvalues",
        "phone-gap": "formats?section=Luck",
        "phone-anatomy": "formats?section=Words",
    }
    for picture, path in paths.items():
        page.goto(f"{module_url}/{path}")
        chart = page.locator('[data-testid="stVegaLiteChart"] svg.marks:visible').first
        expect(chart.locator("text").first).to_be_attached()
        chart.scroll_into_view_if_needed()
        settled(page, picture)
        assert clipped(chart) == [], path
    page.goto(module_url)
    sees(page, "follows most changes")
    settled(page, "phone-home")
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")


def test_a_typed_program_comes_back_and_its_renaming_is_shown(page, module_url):
    page.goto(f"{module_url}/program?model=baseline/last-write")
    page.get_by_label("Your program", exact=True).fill("b = 1\nc = b")
    page.keyboard.press("Control+Enter")
    stepper_names = page.locator(".sb .state .muted")
    expect(stepper_names).to_have_text(["b", "c"])
    choose(page, "Format", "python")
    press(page, "Ask")
    sees(page, "no answer")
    reloads(page)
    for tab in (page, opened(page.context, page.url)):
        sees(tab, "no answer")
        expect(tab.get_by_test_id("stAlertContentInfo").locator("code")).to_have_text(["b", "a", "c", "b"])
        expect(tab.locator(".sb .state .muted")).to_have_text(["a", "b"])
        expect(tab.locator(".sb .card td:first-child")).to_have_text(["a", "b"])
    settled(page, "program-renamed")
    goes_back(page)
    expect(stepper_names).to_have_text(["b", "c"])
    expect(page.get_by_label("Your program", exact=True)).to_have_value("b = 1\nc = b")


def in_sight(locator):
    """Whether all of it is within the window's width, and no box around it cuts it off."""
    return locator.evaluate("""element => {
      const range = document.createRange();
      range.selectNodeContents(element);
      const own = range.getBoundingClientRect();
      for (let box = element; box && box.dataset.testid != 'stMain'; box = box.parentElement) {
        const frame = box.getBoundingClientRect(), clips = getComputedStyle(box).overflow != 'visible';
        const beyond = Math.max(frame.left - own.left, own.right - frame.right, own.bottom - frame.bottom);
        if (clips && beyond > 2) return false;
      }
      return own.width > 0 && own.right <= innerWidth;
    }""")


def test_nothing_of_the_lesson_or_the_lab_is_out_of_sight_on_a_phone(page, module_url):
    page.set_viewport_size({"width": 390, "height": 844})
    views = {
        "learn?step=7.+Left+out": ".sb pre",
        "learn?step=2.+Step+through&stepper_tier=solvable&lesson_format=people-in-rooms": ".braid .lines > div",
        "lab": "[data-testid=stVegaLiteChart]:visible .role-title-text text:text-matches('^(solvable|general)$')",
        "learn?step=6.+Try+it&answer_1=9&answer_2=9&answer_3=9&answer_4=9": "[data-testid=stButtonGroup] button",
    }
    for number, (path, selector) in enumerate(views.items()):
        page.goto(f"{module_url}/{path}")
        expect(page.locator(selector).first).to_be_visible()
        settled(page, f"phone-{number}")
        assert all(map(in_sight, page.locator(selector).all())), path
    press(page, "Check my answer")
    expect(page.locator(".st-key-feedback")).to_be_in_viewport(ratio=0.95)
