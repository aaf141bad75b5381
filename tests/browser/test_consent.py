"""A yes is for exactly what the controls show, and what is being spent is always in sight."""

from threading import Event

from playwright.sync_api import expect

from tests.browser.driving import choose, enter, field, go, goes_back, opened, press, query, reloads, sees, settled
from tests.models.stand_in import Script

SWEEP = "/probe?probe=Sweep&model=openai/gpt-6-sol"
BUDGET = "Budget, $"


def spent(store):
    return sum(trial.call.cost for trial in store.trials() if trial.call)


def test_a_plan_follows_the_controls_and_its_budget_outlives_a_reload(provider, page, app_url, store):
    provider.default = Script(output_tokens=2_000)
    page.goto(app_url + SWEEP)
    press(page, "Settings")
    enter(page, "Output cap", 4000)
    page.locator("h1").click()
    press(page, "Check size and cost first")
    sees(page, "Budgetnone")

    choose(page, "Provider", "Algorithms")
    sees(page, "Costfree")
    expect(page.get_by_text("Yes, spend it")).to_have_count(0)
    goes_back(page)
    sees(page, "Yes, spend it")

    # The budget is typed and not yet sent when the old plan's button is clicked.
    field(page, BUDGET).fill("0.30")
    page.get_by_text("Yes, spend it").click()
    sees(page, "Budget$0.30")
    settled(page, "consent-plan")
    assert not provider.calls

    press(page, "Yes, spend it")
    sees(page, "Stopped at the budget of $0.30")
    sees(page, "Every cell, finished or not")
    settled(page, "consent-budget")
    assert 0.2 < spent(store) <= 0.3

    reloads(page)
    sees(page, "Stopped at the budget of $0.30")
    sees(page, "Output cap: 4000")
    go(page, "Learn")
    reloads(page)
    go(page, "Formats")
    press(page, "Your own")
    expect(field(page, BUDGET)).to_have_value("0.30")


def test_a_run_shows_in_every_tab_and_page_and_stop_saves_the_calls_in_flight(provider, page, context, app_url, store):
    held = Event()
    provider.queue(*[Script()] * 4, *[Script(gate=held)] * 8)
    page.goto(app_url + SWEEP)
    press(page, "Check size and cost first")
    other = opened(context, f"{app_url}{SWEEP}&sweep_problems=2")
    press(other, "Check size and cost first")
    sees(other, "New calls24")

    press(page, "Yes, spend it")
    provider.wait_for_calls(12)
    sees(page, "4 of 60 trials")
    sees(other, "4 of 60 trials")
    sees(other, "New calls24")
    settled(other, "consent-other-tab")
    go(other, "Lab")
    sees(other, "Spent $")
    press(other, "Stop")
    sees(page, "Abandon 8 calls in flight, which may cost up to $")
    settled(page, "consent-stopping")
    held.set()
    sees(other, "Stopped; run it again to go on · 12 of 60 trials")

    other.get_by_role("link", name="Show it").click()
    sees(other, "Every cell, finished or not")
    assert "sweep_problems" not in query(other)
    press(other, "Run the sweep")
    press(other, "Yes, spend it")
    sees(other, "Finished · 60 of 60 trials")
    assert len(provider.calls) == 60
    assert list(store.runs().values()) == [60]


def test_a_run_is_not_deleted_in_mid_call_and_leaves_once_it_is(provider, page, context, app_url, store):
    held = Event()
    provider.queue(*[Script()] * 6, *[Script(gate=held)] * 8)
    page.goto(f"{app_url}/probe?probe=Sweep&model=anthropic/claude-opus-5-5&sweep_lengths=8&sweep_tiers=general")
    enter(page, "Problems a cell", 20)
    press(page, "Run the sweep")
    press(page, "Yes, spend it")
    provider.wait_for_calls(14)
    reloads(page)
    expect(field(page, "Problems a cell")).to_have_value("20")
    sees(page, "6 of 20 trials")

    runs = opened(context, f"{app_url}/curves?view=Runs")
    press(runs, "Delete")
    press(runs, "Delete it")
    expect(runs.get_by_role("dialog")).to_contain_text("This run is still going")
    press(page, "Stop")
    sees(page, "Stopping after 8 calls in flight")
    press(runs, "Delete it")
    expect(runs.get_by_role("dialog")).to_contain_text("This run is still going")
    assert list(store.runs().values()) == [6]

    held.set()
    sees(page, "Stopped; run it again to go on · 14 of 20 trials")
    sees(page, "This finding is partial")
    settled(page, "consent-live")
    press(runs, "Delete it")
    expect(runs.get_by_role("dialog")).to_have_count(0)
    assert not store.runs()
    reloads(page)
    expect(page.get_by_test_id("stMain")).not_to_contain_text("14 of 20 trials")
    assert len(provider.calls) == 14
