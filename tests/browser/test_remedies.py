"""Try remedies: a cost, a yes, and one chart."""

import pytest
from playwright.sync_api import expect

from statebench_core.formats.asking.protocol import STEPWISE
from tests.browser.driving import goes_back, press, reloads, sees, settled
from tests.models.stand_in import Script, right_answer

GAIN = "8 of 8 were right for working step by step, and 0 of 8 for the plain prompt"


@pytest.mark.slow
def test_each_remedys_gain_is_shown_for_the_controls_that_made_it(provider, page, app_url):
    provider.default = Script(lambda text: right_answer(text) if STEPWISE in text else "ANSWER: a = 1000")
    page.goto(f"{app_url}/probe?probe=Try+remedies&model=openai/gpt-6-luna&remedies_problems=8")
    page.get_by_text("Working step by step").click()
    settled(page)
    press(page, "Try them")
    sees(page, "New calls24")
    assert not provider.calls
    press(page, "Yes, spend it")
    sees(page, GAIN)
    reloads(page)
    sees(page, GAIN)
    page.get_by_text(GAIN).scroll_into_view_if_needed()
    settled(page, "remedies")
    page.get_by_text("A request to check").click()
    expect(page.get_by_text(GAIN)).to_have_count(0)
    goes_back(page)
    sees(page, GAIN)
    assert len(provider.calls) == 24
