"""The lesson as a student takes it: by mouse and by keyboard, on a projector and on a phone."""

import re

import pytest
from playwright.sync_api import expect

from statebench_core.problems.problem import make_problem
from statebench_core.studies.slips.rates import log_of
from statebench_core.teaching import logged, scenes
from statebench_core.teaching.lessons import teaching_spec
from statebench_core.teaching.race import race_rounds
from tests.browser.driving import choose, clipped, enter, field, goes_back, press, query, reloads, saved, sees, settled

PROJECTOR, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
GAME = scenes.shell_game(1)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def frames_pass(page):
    page.evaluate("async () => { for (let frame = 0; frame < 10; frame++) await new Promise(requestAnimationFrame); }")


def test_the_cups_move_at_once_and_pause_holds_them(page, module_url):
    page.goto(f"{module_url}/learn")
    stage = page.locator(".stage")
    expect(page.locator(".caption")).to_contain_text("change places")
    button(page, "Pause").press("Space")
    paused = stage.inner_html()
    frames_pass(page)
    assert stage.inner_html() == paused

    button(page, "Start over").press("Enter")
    for _ in GAME.moves:
        button(page, "Step").press("Enter")
    expect(page.locator(".caption")).to_contain_text("Where is the ball?")
    expect(page.locator(".ball:visible")).to_have_count(0)
    place = GAME.moves[-1].after.index(1)
    page.locator(".cup").nth(place).click()
    sees(page, "Yes! The ball went")
    expect(page.locator(".slot").nth(place).locator(".ball")).to_be_visible()
    reloads(page)
    sees(page, "Yes! The ball went")
    goes_back(page)
    expect(page.locator(".st-key-feedback")).to_have_count(0)


def test_with_reduced_motion_nothing_moves_until_asked_and_a_step_is_whole(page, module_url):
    page.emulate_media(reduced_motion="reduce")
    page.goto(f"{module_url}/learn?step=games&game=solvable")
    numbers = page.locator(".slot .face text")
    expect(numbers).to_have_text(["4", "7", "2"])
    frames_pass(page)
    expect(button(page, "Play")).to_be_visible()
    button(page, "Step").click()
    assert numbers.all_text_contents() == ["7", "7", "2"]

    # An answer runs the page again, and must leave the picture where it is.
    press(page, "Read all its lines")
    expect(page.locator(".player .lit")).to_have_count(4)
    expect(numbers).to_have_text(["7", "7", "2"])


def test_a_race_by_keyboard_shows_one_line_at_a_time_and_survives_a_reload(page, module_url):
    first, second, *_ = race_rounds("general", 0)
    page.goto(f"{module_url}/learn?step=race")
    card, marks = page.locator(".player .card > *"), page.locator(".marks tr", has_text="You")
    button(page, "Next line").focus()
    for each, answer in ((first, first.prompt.problem.answer), (second, (0, 0, 0, 0))):
        expect(card).to_have_text(each.lines[:4])
        for line in each.lines[4:]:
            page.keyboard.press("Enter")
            expect(card).to_have_text([line])
        page.keyboard.press("Enter")
        for number in answer:
            page.keyboard.type(str(number))
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")
    sees(page, "You missed problem 2")
    reloads(page)
    expect(marks).to_contain_text("✓✗")
    expect(page.locator('[data-testid=stVegaLiteChart] .mark-symbol path[aria-label*="who: You"]')).to_have_count(2)
    goes_back(page)
    sees(page, "You got problem 1 right")
    expect(card).to_have_text(second.lines[:4])


def test_a_double_click_answers_one_problem(page, module_url):
    page.goto(f"{module_url}/learn?step=race")
    for _ in range(race_rounds("general", 0)[0].length + 1):
        button(page, "Next line").click()
    for box in page.locator(".player input").all():
        box.fill("1")
    button(page, "Check").evaluate("button => { button.click(); setTimeout(() => button.click(), 30); }")
    sees(page, "You missed problem 1")
    settled(page)
    assert page.url.count("answers=") == 1


def with_feedback():
    """Every step, with its reply on screen."""
    slip = log_of(logged.exercises()[0]).slips[0].line + 1
    return [
        "ball=a",
        "step=games&game=solvable&way=accumulate",
        "step=quiz&guess=general",
        "step=race&race=solvable&answers=1-2-3-4",
        "step=ladder",
        "part=why&algebra_game=general",
        "part=why&step=groups&cups=5",
        "part=why&step=eigenvalues",
        "part=extras&answer_1=9&answer_2=9&answer_3=9&answer_4=9&checked=true",
        f"part=extras&step=slip&slip_line={slip}",
        "part=extras&step=shortcuts",
        "part=extras&step=newcomers&roll_call=Ada+is+in+the+office",
    ]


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


def test_each_step_fits_a_projector_and_the_width_of_a_phone(page, module_url):
    page.emulate_media(reduced_motion="reduce")
    for number, choices in enumerate(with_feedback(), 1):
        page.set_viewport_size(PROJECTOR)
        page.goto(f"{module_url}/learn?{choices}")
        expect(page.locator(".st-key-feedback")).to_be_visible()
        settled(page, f"learn-{number}")
        expect(page.locator("[class*=st-key-step-]")).to_be_in_viewport(ratio=1)

        page.set_viewport_size(PHONE)
        settled(page, f"learn-phone-{number}")
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth"), choices
        parts = page.locator(".st-key-lesson").locator(":is(.player button, .player li, .sb .tile, .sb pre):visible")
        assert all(map(in_sight, parts.all())), choices


def test_on_a_phone_the_cups_are_on_the_first_screen_and_a_reply_comes_into_view(page, module_url):
    page.emulate_media(reduced_motion="reduce")
    page.set_viewport_size(PHONE)
    page.goto(f"{module_url}/learn")
    expect(page.locator(".player")).to_be_in_viewport(ratio=1)
    press(page, "Next: Four games")
    press(page, "Read its first line")
    expect(page.locator(".st-key-feedback")).to_be_in_viewport(ratio=0.95)


def test_a_verdict_leaves_with_the_answer_that_it_was_about(page, module_url):
    answer = make_problem(teaching_spec(0, length=7, first_index=50)).answer
    page.goto(f"{module_url}/learn?part=extras")
    for name, value in zip(("a", "b", "c", "TMP"), answer, strict=True):
        field(page, name).fill(str(value))
    press(page, "Check my answer")
    sees(page, f"All correct: a = {answer[0]}")
    enter(page, "a", 12)
    expect(page.locator(".st-key-feedback")).to_have_count(0)
    goes_back(page)
    sees(page, "All correct")


def test_a_teacher_changes_part_and_saves_the_chosen_worksheet(page, module_url):
    page.goto(f"{module_url}/learn?step=ladder")
    press(page, "Part 2: why")
    sees(page, "Where the tiers get their names")
    press(page, "3. A memory that swaps")
    page.get_by_role("slider", name="Eigenvalue").press("Home")
    sees(page, "change places exactly")
    press(page, "Part 1: play")
    sees(page, "Follow the ball")
    assert "step" not in query(page)
    goes_back(page)
    sees(page, "change places exactly")
    press(page, "Worksheet")
    choose(page, "Sheet", "7")
    assert "Answer key for sheet 7" in saved(page, "Save sheet 7").read_text(encoding="utf-8")


@pytest.mark.parametrize("section", ["Results", "By length", "Eigenvalues"])
def test_no_word_of_the_labs_charts_is_cut_off_on_a_phone(page, module_url, section):
    page.set_viewport_size(PHONE)
    page.goto(f"{module_url}/lab?lab={section}")
    chart = page.locator('[data-testid="stVegaLiteChart"] svg.marks:visible').first
    expect(chart).to_contain_text(re.compile("flip"))
    chart.scroll_into_view_if_needed()
    settled(page, f"phone-lab-{section}")
    assert clipped(chart) == []
