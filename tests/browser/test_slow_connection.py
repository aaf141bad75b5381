"""Messages between the browser and the app cross on their way, as they do on a busy machine."""

import re

import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

import statebench_core as sb
from tests.browser.driving import choose, enter, field, go, goes_back, query, sees, settled


class Direction:
    """The messages that travel one way, which can be held back."""

    def __init__(self):
        self.is_holding, self.held, self.seen, self.receiver = False, [], [], None

    def take(self, message):
        self.seen.append(message)
        (self.held.append if self.is_holding else self.receiver.send)(message)

    def release(self, after_each=lambda: None):
        while self.held:
            self.receiver.send(self.held.pop(0))
            after_each()
        self.is_holding = False


class Connection:
    def __init__(self, page):
        self.page, self.to_app, self.to_browser = page, Direction(), Direction()
        page.route_web_socket("**/_stcore/stream", self.connect)

    def connect(self, browser):
        self.to_app.receiver, self.to_browser.receiver = browser.connect_to_server(), browser
        browser.on_message(self.to_app.take)
        self.to_app.receiver.on_message(self.to_browser.take)

    def wait_until(self, has_happened):
        for _ in range(2_400):
            if has_happened():
                return
            self.page.wait_for_timeout(50)
        pytest.fail("The message never came.")

    def polls(self):
        return sum(BackMsg.FromString(message).rerun_script.is_auto_rerun for message in self.to_app.seen)

    def crossing_a_poll(self, act):
        """The page's idle poll leaves after the action, and before the browser has the app's answer to it."""
        self.to_browser.is_holding = True
        act()
        earlier = self.polls()
        self.wait_until(lambda: self.polls() > earlier)
        self.to_browser.release()
        # One more poll reports the controls' new values.
        earlier = self.polls()
        self.wait_until(lambda: self.polls() > earlier)
        settled(self.page)


@pytest.fixture
def connection(page):
    return Connection(page)


def test_back_works_when_streamlit_runs_the_page_before_it_hears_of_the_step(page, connection, module_url):
    """Back asks for two runs, and only the second says that it was Back. Usually the second cuts the first short."""
    page.goto(f"{module_url}/probe?probe=Belief+map&length=300")
    settled(page)
    enter(page, "Length", 400)
    connection.to_app.is_holding = True
    page.go_back()
    connection.wait_until(lambda: any(b'"step"' in message for message in connection.to_app.held))
    connection.to_app.release(after_each=lambda: settled(page))
    expect(field(page, "Length")).to_have_value("300")
    assert query(page) == {"probe": "Belief map", "length": "300"}

    # A default that a page pins must still reach the address after a step, and after a step to another page.
    go(page, "Curves")
    expect(page).to_have_url(re.compile("show=grid"))
    goes_back(page)
    expect(page.locator("h1")).to_have_text("Probe")
    go(page, "Curves")
    expect(page).to_have_url(re.compile("show=grid"))


def test_a_poll_with_the_controls_old_values_is_no_choice_of_the_users(page, connection, module_url):
    page.goto(f"{module_url}/build?tier=aperiodic&format=shell&length=20")
    settled(page)
    before, steps = query(page), page.evaluate("history.length")

    connection.crossing_a_poll(page.get_by_role("button", name="Go to the nearest").click)
    sees(page, "did not chat")
    assert (query(page)["format"], page.evaluate("history.length")) == ("python", steps + 1)
    # The old value is a choice again once the browser has shown the new one.
    choose(page, "Format", "shell")
    expect(page).to_have_url(re.compile("format=shell"))
    goes_back(page)
    goes_back(page)
    assert query(page) == before


def test_a_poll_does_not_tick_a_tables_old_row(page, connection, module_url, tmp_path):
    sb.build_dataset(tmp_path / "rows", sb.Grid(tiers="general", lengths=8, problems=5))
    page.goto(f"{module_url}/data?data=Open+a+dataset")
    settled(page)
    enter(page, "Path", tmp_path / "rows")
    expect(page.get_by_test_id("stDataFrame")).to_be_visible()
    enter(page, "Row, of 5", 2)
    steps = page.evaluate("history.length")

    def choose_a_row():
        field(page, "Row, of 5").fill("4")
        field(page, "Row, of 5").press("Enter")

    connection.crossing_a_poll(choose_a_row)
    assert (query(page)["row"], page.evaluate("history.length")) == ("4", steps + 1)


def test_an_old_value_can_be_chosen_again_while_a_default_is_pinned(page, module_url):
    page.goto(f"{module_url}/curves?view=Compare&show=Recorded:+scorecard")
    expect(page).to_have_url(re.compile("second="))
    choose(page, "Second model", "gpt2")
    chosen = query(page)["second"]
    choose(page, "First model", "360M")
    expect(field(page, "Second model")).not_to_have_value("gpt2")
    expect(page).to_have_url(re.compile(f"second=(?!{chosen})"))
    choose(page, "Second model", "gpt2")
    expect(page).to_have_url(re.compile(f"second={chosen}"))
