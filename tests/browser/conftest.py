"""Real Chromium against a real server on loopback.

Set SCREENSHOTS to a folder to keep a picture of each step, and THEME=dark to take them in the dark theme.
"""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driving import PATIENCE, served

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="package")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH. Install it, or set CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-background-networking"]
        )


@pytest.fixture
def app_url(browser, tmp_path):
    """The app, on an empty store."""
    with served(tmp_path) as url:
        yield url


@pytest.fixture
def context(browser):
    opened = browser.new_context(
        viewport={"width": 1366, "height": 1100}, color_scheme=os.environ.get("THEME", "light")
    )
    opened.set_default_timeout(PATIENCE)
    elsewhere = []
    opened.route(
        lambda url: not url.startswith(("http://127.0.0.1:", "file:", "blob:")),
        lambda route: (elsewhere.append(route.request.url), route.abort()),
    )
    yield opened
    opened.close()
    assert not elsewhere, "the app must work with no network"


@pytest.fixture
def page(context):
    tab = context.new_page()
    script_errors = []
    tab.on("pageerror", script_errors.append)
    yield tab
    assert not script_errors
