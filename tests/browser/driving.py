"""Starting the app, and working its widgets as a person would."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from statebench_core.ui.shell.links import PAGES, UNDER_MORE

PATIENCE = int(os.environ.get("PATIENCE", 120_000))
# The browser is told that this name is loopback.
CLASSROOM = "classroom.test"


@contextmanager
def served(folder, *flags, command=(sys.executable, "-m", "statebench_core", "app", "--port")):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true", "STATEBENCH_HOME": str(folder / "home")}
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, str(port), *flags], cwd=folder, env=environment, stdout=output, stderr=output
        )
    try:
        while "URL:" not in log.read_text():
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()
    assert "Traceback" not in log.read_text(), log.read_text()
    assert "deprecat" not in log.read_text().lower(), log.read_text()


def settled(page, picture=None):
    page.wait_for_selector("h1")
    page.wait_for_timeout(300)
    page.wait_for_selector('[data-testid="stApp"][data-test-script-state="notRunning"]')
    expect(page.get_by_test_id("stException")).to_have_count(0)
    if picture and (folder := os.environ.get("SCREENSHOTS")):
        page.wait_for_timeout(1200)
        page.screenshot(path=Path(folder, f"{picture}.png"))


def visit_every_page(page, url):
    """By cold deep links, the home page last."""
    for name in reversed(PAGES):
        page.goto(f"{url}/{name.lower()}".removesuffix("home"))
        settled(page)
        expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
        expect(page).to_have_title(re.compile("StateBench Workbench"))
    sees(page, "Open the five-minute demo")


def go(page, name):
    bar = page.locator(".st-key-navigation")
    if name in UNDER_MORE:
        bar.get_by_role("button", name="More").click()
        bar = page.get_by_test_id("stPopoverBody")
    bar.get_by_role("link", name=name).click()
    expect(page.locator("h1")).to_have_text("StateBench Workbench" if name == "Home" else name)
    settled(page)


def press(page, label):
    page.locator("button:visible").filter(has=page.get_by_text(label, exact=True)).first.click()
    settled(page)


def field(page, label):
    return page.locator(f'input[aria-label="{label}"], input[aria-label$=". {label}"]').first


def unfold(page, label):
    """An open list of options closes when anything scrolls, so the unfolding must be over before one is opened."""
    page.get_by_text(label).click()
    page.wait_for_function("!document.getAnimations().some(each => each.effect.target.matches('details'))")
    settled(page)


def choose(page, label, option):
    field(page, label).scroll_into_view_if_needed()
    field(page, label).click()
    field(page, label).fill(option)
    page.get_by_role("option").filter(has_text=option).first.click()
    settled(page)


def choose_model(page, provider, model_id):
    """The id is typed, as for a model that no list has."""
    choose(page, "Provider", provider)
    enter(page, "Model", model_id)


def enter(page, label, value):
    field(page, label).fill(str(value))
    field(page, label).press("Enter")
    settled(page)


def sees(page, text):
    expect(page.get_by_test_id("stMain")).to_contain_text(text)


def prompt_box(page):
    return page.get_by_role("textbox", name="The prompt: edit any line")


def marks(page):
    """The points of the curves on the page."""
    return page.locator('[data-testid="stVegaLiteChart"] path[aria-label*="right / scored"]')


def saved(page, label):
    with page.expect_download() as download:
        press(page, label)
    return Path(download.value.path())


def goes_back(page):
    page.go_back()
    settled(page)


def reloads(page):
    page.reload()
    settled(page)


def opened(context, url):
    tab = context.new_page()
    tab.goto(url)
    settled(tab)
    return tab


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def clipped(svg):
    """The texts of an SVG that reach beyond its sides, by more than the blank that a text's box has around it."""
    return svg.evaluate("""svg => {
      const frame = svg.getBoundingClientRect();
      return [...svg.querySelectorAll('text')].filter(text => {
        const box = text.getBoundingClientRect();
        return box.width && (box.left < frame.left - 4 || box.right > frame.right + 4);
      }).map(text => text.textContent);
    }""")
