"""Every test gets its own data folder and working folder, and sees no real key or provider."""

import io
import os
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from statebench_core.models.keys import KEY_VARIABLES
from statebench_core.store.store import Store
from tests.models.stand_in import StandIn

ROOT = Path(__file__).parents[1]

# Parallel workers already use every core. Threads of torch or NumPy on top of them would mostly wait for each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"

# A shell's background job ignores Ctrl-C, and so would its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Every test in these needs a browser, a page, torch or the network. Elsewhere slow tests are marked one by one.
SLOW = ["browser", "ui", "models/hf", "lab/test_page.py", "test_docs.py"]
SLOW += [f"models/test_{name}.py" for name in ("real_model", "tokens", "llama_cpp")]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any(item.path.is_relative_to(ROOT / "tests" / place) for place in SLOW):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STATEBENCH_HOME", str(tmp_path / "home"))
    for name in ("STATEBENCH_DEMO", *(name for names in KEY_VARIABLES.values() for name in names)):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def store():
    """The store that the app and the command line use in this test."""
    opened = Store()
    yield opened
    opened.close()


@pytest.fixture
def server(monkeypatch):
    """A stand-in to which every SDK and default address leads. Retries come without their wait."""
    monkeypatch.setattr("statebench_core.running.calls.attempts.FIRST_BACKOFF_SECONDS", 0.0)
    with StandIn() as stand_in:
        stand_in.redirect(monkeypatch)
        yield stand_in


@dataclass
class Finished:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch):
    """Run `statebench ...` in this process."""
    from statebench_core.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["statebench", *map(str, arguments)])
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ending:
            main()
        return Finished(ending.value.code, out.buffer.getvalue().decode(), err.getvalue())

    return run


@pytest.fixture
def open_page():
    """Open a page from a cold deep link, in Streamlit's AppTest."""
    from streamlit.testing.v1 import AppTest

    def open_(name, **query):
        app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=120)
        if name != "home":
            app.switch_page(f"pages/{name}.py")
        app.query_params.update(query)
        app.run()
        assert not app.exception
        return app

    return open_
