"""A prober finds a paid model's horizon, stops, resumes, and then sees it on the scorecard."""

from threading import Event

from playwright.sync_api import expect

from tests.browser.driving import enter, go, goes_back, marks, opened, press, query, reloads, sees, settled
from tests.models.stand_in import Script, answer_as


def test_a_search_under_a_budget_ends_on_the_scorecard(provider, page, stranger, app_url, store):
    reply, gate = answer_as("window-64"), Event()
    provider.default = Script(reply, output_tokens=2_000, gate=gate)
    provider.queue(*[Script(reply, output_tokens=2_000)] * 12)
    chosen = "horizon_tiers=solvable&horizon_tiers=general&max_output_tokens=4000&budget=0.6&price=2,10"
    page.goto(f"{app_url}/probe?probe=Horizon&model=openai/gpt-6-sol&{chosen}")
    press(page, "Find the horizon")
    sees(page, "These figures are for one round")
    settled(page, "horizon-plan")
    assert not provider.calls

    press(page, "Yes, spend it")
    expect(marks(page).first).to_be_visible()
    sees(page, "Paid now")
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
    sees(page, "general in integer-code: 53 (45 to 63).")
    reloads(page)
    sees(page, "general in integer-code: 53 (45 to 63).")
    settled(page, "horizon-found")
    assert len(provider.calls) == sum(store.runs().values())

    go(page, "Curves")
    assert query(page)["view"] == "Scorecard"
    settled(page, "scorecard")
    page.locator('[data-testid="stVegaLiteChart"] .mark-rect path[aria-label*="horizon"]').last.click()
    sees(page, "general in integer-code: 53 (45 to 63).")
    settled(page, "scorecard-cell")
    sees(opened(stranger, page.url), "general in integer-code: 53 (45 to 63).")
    press(page, "Explore these trials")
    sees(page, "Click a point")
    goes_back(page)
    goes_back(page)
    sees(page, "Click a cell")

    page.goto(f"{app_url}/curves?view=Scorecard&show=Yours and recorded")
    sees(page, "Click a cell")
    settled(page, "scorecard-all")
