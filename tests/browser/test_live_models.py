"""A paid provider in the browser, played by a stand-in on loopback."""

import re
from threading import Event

from playwright.sync_api import expect

from tests.browser.driving import choose, choose_model, enter, go, press, sees, served, settled
from tests.models.stand_in import Script

TYPED_KEY = "typed-in-this-tab-only"
HOSTILE = '<img src="http://127.0.0.1:9/a"> ![b](http://127.0.0.1:9/b) [c](http://127.0.0.1:9/c) **d**\n'


def test_a_typed_key_pays_for_a_streamed_reply_that_stays_text(provider, page, context, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    provider.queue(Script(text=HOSTILE * 2 + "ANSWER: a = 1", reasoning="Let me see.", pause=0.5))
    with served(tmp_path) as url:
        page.goto(f"{url}/build?tier=general")
        choose(page, "Provider", "OpenAI")
        choose(page, "Model", "gpt-6-luna")
        press(page, "Settings")
        enter(page, "Key for openai/", TYPED_KEY)
        settled(page, "probe-settings")
        page.locator("h1").click()
        press(page, "Ask")
        sees(page, "to at most $")
        assert not provider.calls
        settled(page, "probe-consent")

        page.get_by_text("Yes, spend up to that").click()
        stream = page.locator(".sb .card:not(:has(.badge))")
        expect(stream).to_be_visible()
        expect(page.locator(".sb .answers")).to_contain_text("✗ wrong")
        expect(stream).to_have_count(0)
        sees(page, "[c](http://127.0.0.1:9/c) **d**")
        expect(page.locator(".sb .card img, .sb .card a")).to_have_count(0)
        expect(page.get_by_text("Let me see.")).to_be_hidden()
        settled(page, "probe-reply")

        other = context.new_page()
        other.goto(f"{page.url}&seed=1")
        press(other, "Ask")
        sees(other, "needs a key")
    assert len(provider.calls) == 1
    assert TYPED_KEY not in page.url
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and TYPED_KEY.encode() in path.read_bytes()]


def test_a_sweep_outlives_a_change_of_page_and_stop_keeps_what_arrived(provider, page, tmp_path, store):
    held = Event()
    provider.queue(*[Script()] * 3, *[Script(gate=held)] * 4)
    with served(tmp_path) as url:
        page.goto(f"{url}/probe?probe=Sweep")
        choose_model(page, "vLLM", "tiny")
        expect(page).to_have_url(re.compile("model=server%2Ftiny"))
        press(page, "Settings")
        enter(page, "Address for server/", provider.url)
        page.locator("h1").click()
        press(page, "Run the sweep")
        sees(page, "3 of 60 trials")
        go(page, "Learn")
        sees(page, "3 of 60 trials")
        go(page, "Probe")
        sees(page, "3 of 60 trials")
        page.get_by_test_id("stMain").get_by_text("Stop", exact=True).click()
        page.get_by_text("Abandon 4 calls in flight").click()
        sees(page, "Stopped; run it again to go on")
    held.set()
    assert list(store.runs().values()) == [3]


def test_twenty_tabs_at_once_see_no_error_in_a_demo(context, tmp_path):
    pages = [
        "",
        "learn",
        "build",
        "formats",
        "curves",
        "probe",
        "build?length=64",
        "data",
        "lab",
        "curves?view=Scorecard",
    ]
    with served(tmp_path, "--demo") as url:
        tabs = [context.new_page() for _ in range(20)]
        for tab, name in zip(tabs, pages * 2, strict=True):
            tab.goto(f"{url}/{name}", wait_until="commit")
        for tab in tabs:
            settled(tab)
            expect(tab.get_by_test_id("stAlertContentError")).to_have_count(0)
    assert not (tmp_path / "home").exists()
