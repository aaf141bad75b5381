"""Real Chromium against a real server on loopback.

Set SCREENSHOTS to a folder to keep a picture of each step, and THEME=dark to take them in the dark theme.
"""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driving import CLASSROOM, PATIENCE, served
from tests.models.stand_in import StandIn

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="package")
def browser():
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH. Install it, or set CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path,
            args=[
                "--disable-gpu",
                "--disable-background-networking",
                f"--host-resolver-rules=MAP {CLASSROOM} 127.0.0.1",
            ],
        )


@pytest.fixture
def app_url(browser, tmp_path):
    """The app, on an empty store."""
    with served(tmp_path) as url:
        yield url


@pytest.fixture
def provider(monkeypatch):
    """Every paid provider, played by a stand-in on loopback. Ask for it before `app_url`."""
    with StandIn() as stand_in:
        stand_in.redirect(monkeypatch)
        yield stand_in


@contextmanager
def _browsing(browser):
    opened = browser.new_context(
        viewport={"width": 1366, "height": 1100}, color_scheme=os.environ.get("THEME", "light")
    )
    opened.set_default_timeout(PATIENCE)
    elsewhere = []
    opened.route(
        lambda url: not url.startswith(("http://127.0.0.1:", f"http://{CLASSROOM}:", "file:", "blob:")),
        lambda route: (elsewhere.append(route.request.url), route.abort()),
    )
    yield opened
    opened.close()
    assert not elsewhere, "the app must work with no network"


@pytest.fixture(scope="module")
def module_url(browser, tmp_path_factory):
    """One app for a file's tests, where none of them minds what the others store."""
    with served(tmp_path_factory.mktemp("app")) as url:
        yield url


@pytest.fixture
def context(browser):
    with _browsing(browser) as opened:
        yield opened


@pytest.fixture
def stranger(browser):
    """Another browser, with no cookie or history in common with the first."""
    with _browsing(browser) as opened:
        yield opened


@pytest.fixture
def page(context):
    tab = context.new_page()
    script_errors = []
    tab.on("pageerror", script_errors.append)
    yield tab
    assert not script_errors
