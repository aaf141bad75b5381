"""The check-up, as someone choosing between two paid models would use it."""

import re

from playwright.sync_api import expect

from statebench_core.models.pricing import dollars
from statebench_core.store.store import Store
from tests.browser.driving import enter, opened, press, reloads, saved, sees, served, settled
from tests.models.stand_in import Script
from tests.planted import slipping

QUERY = "probe=Check-up&model=openai/gpt-6-luna&other_models=anthropic/claude-opus-5-5&max_output_tokens=600"


def test_two_models_one_budget_and_one_button_and_a_restart_loses_nothing(provider, context, tmp_path):
    provider.default = Script(slipping(0.03))
    with served(tmp_path) as url:
        page = opened(context, f"{url}/probe?{QUERY}")
        enter(page, "Budget, $", 0.2)
        settled(page, "checkup-before")
        press(page, "Run the check-up")
        press(page, "Yes, spend it")
        sees(page, "Which is better?")
        reloads(page)
        sees(page, "To finish would take roughly")
        settled(page, "checkup-after")
        address, calls = page.url.partition("/probe")[2], len(provider.calls)
    with Store(tmp_path / "home" / "store.sqlite") as store:
        [run] = store.runs()
    assert 0.1 < run.account.dollars <= 0.2 and run.calls == calls
    with served(tmp_path) as url:
        page = opened(context, f"{url}/probe{address}")
        sees(page, f"Spent: {dollars(run.account.dollars)}")
        sheet = saved(page, "Save the page")
        choice = page.locator(".sb .answer p").first.inner_text()
        page.get_by_role("link", name="Open").first.click()
        expect(page.locator("h1")).to_have_text("Curves")
        sees(page, re.search(r"On the same problems.*?\.(?= That)", choice)[0])
        settled(page)
    assert len(provider.calls) == calls
    page.goto(sheet.rename(sheet.with_suffix(".html")).as_uri())
    assert page.pdf(format="Letter").count(b"/Type /Page\n") == 1
