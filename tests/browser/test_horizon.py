"""A prober finds a paid model's horizon, stops, resumes, and then sees it on the scorecard."""

import re
from threading import Event

from playwright.sync_api import expect

import statebench_core as sb
from tests.browser.driving import enter, goes_back, marks, opened, press, reloads, sees, settled
from tests.models.stand_in import Script, answer_as

# A window of 64 statements holds the six initial ones and 58 more.
FOUND = re.compile(r"general in integer-code: 5\d \(4\d to 6\d\)")


def test_a_search_is_stopped_resumed_and_given_a_larger_budget(provider, page, app_url, store):
    reply, gate = answer_as("window-64"), Event()
    provider.default = Script(reply, output_tokens=2_000, gate=gate)
    provider.queue(*[Script(reply, output_tokens=2_000)] * 12)
    chosen = (
        "horizon_tiers=solvable&horizon_tiers=general&max_output_tokens=4000&budget=0.6&price-openai/gpt-6-sol=2,10"
    )
    page.goto(f"{app_url}/probe?probe=Horizon&model=openai/gpt-6-sol&{chosen}")
    press(page, "Find the horizon")
    sees(page, "These figures are for one round")
    settled(page, "horizon-plan")
    assert not provider.calls

    press(page, "Yes, spend it")
    expect(marks(page).first).to_be_visible()
    sees(page, "Spent $")
    settled(page, "horizon-live")
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    sees(page, "Stopping after")
    gate.set()
    sees(page, "the search is not finished")

    press(page, "Find the horizon")
    sees(page, "expected from its")
    press(page, "Yes, spend it")
    sees(page, "the search stopped at the budget")
    enter(page, "Budget, $", 5)
    press(page, "Find the horizon")
    press(page, "Yes, spend it")
    sees(page, FOUND)
    reloads(page)
    sees(page, FOUND)
    settled(page, "horizon-found")
    assert len(provider.calls) == sum(store.runs().values())


def test_a_cell_of_the_scorecard_opens_its_curve(page, stranger, app_url):
    sb.horizon("baseline/window-64", tiers=["solvable", "general"])
    page.goto(f"{app_url}/curves?view=Scorecard")
    settled(page, "scorecard")
    page.locator('[data-testid="stVegaLiteChart"] .mark-rect path[aria-label*="horizon"]').last.click()
    sees(page, FOUND)
    settled(page, "scorecard-cell")
    sees(opened(stranger, page.url), FOUND)
    press(page, "Explore these trials")
    sees(page, "Click a point")
    goes_back(page)
    goes_back(page)
    sees(page, "Click a cell")

    page.goto(f"{app_url}/curves?view=Scorecard&show=Yours and recorded")
    sees(page, "Click a cell")
    settled(page, "scorecard-all")
