"""The browser fetches each kind of control's script on first use, and the page may be run again before it arrives."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.browser.driving import enter, field, press, query, sees, settled

SCRIPTS = re.compile(r"/(Multiselect|Selectbox|NumberInput|Radio|Checkbox|Slider|Text(Input|Area))\.[\w-]+\.js")


@contextmanager
def scripts_held_back(page):
    held = []
    page.route(SCRIPTS, lambda route: held.append(route))
    yield
    assert len(held) >= 3
    for route in held:
        route.continue_()
    page.unroute(SCRIPTS)
    expect(page.get_by_test_id("stSkeleton")).to_have_count(0)
    settled(page)


@pytest.mark.parametrize("family", ["sealed=true", "strict=true&filler=0.2"])
def test_a_sweep_keeps_its_model_grid_and_budget(page, provider, app_url, family):
    with scripts_held_back(page):
        page.goto(
            f"{app_url}/probe?probe=Sweep&model=openai/gpt-6-sol&budget=2.5&price-openai/gpt-6-sol=1,2&sweep_problems=3&{family}"
        )
        settled(page)
        asked = query(page)
        press(page, "Check size and cost first")
        sees(page, "Yes, spend it")
    expect(field(page, "Budget, $")).to_have_value("2.50")
    expect(field(page, "Problems a cell")).to_have_value("3")
    press(page, "Cancel")
    sees(page, "36 trials")
    assert query(page) == asked

    enter(page, "Budget, $", "")
    del asked["budget"]
    assert query(page) == asked


def test_a_program_keeps_its_text_and_its_place(page, app_url):
    with scripts_held_back(page):
        page.goto(f"{app_url}/build?model=baseline/exact&detail=Step+through")
        settled(page)
        press(page, "Start over")
        press(page, "Step")
        asked = query(page)
        press(page, "Ask")
    expect(page.get_by_role("textbox", name="The prompt: edit any line")).to_have_value(re.compile("="))
    press(page, "Back")
    press(page, "Step")
    assert query(page) == asked
