"""How fast pages redraw, whether the app's memory stays level, and how long the package takes to import.

Times are CPU seconds of the page's script under Streamlit's AppTest, so they leave out the browser's drawing.
"""

import gc
import os
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from statistics import median

from streamlit.testing.v1 import AppTest

from statebench_core.formats.grid import Grid
from statebench_core.locations import app_folder
from statebench_core.running.run_settings import RunSettings
from statebench_core.running.runner import start_run
from statebench_core.store.store import Store

SEED_GRID = Grid(formats=["python", "spreadsheet"], lengths=[8, 16, 32, 64, 128], problems=25)


def seconds(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return time.process_time() - started


def yardstick() -> None:
    x = 0
    for i in range(10_000_000):
        x += i & 3


def opened(page: str, **query: str) -> AppTest:
    app = AppTest.from_file(str(app_folder() / "app.py"), default_timeout=600).switch_page(f"pages/{page}.py")
    app.query_params.update(query)
    return app


def redraw(app: AppTest) -> float:
    taken = seconds(app.run)
    if app.exception or app.error:
        raise RuntimeError(f"The page failed: {app.exception or app.error}")
    return taken


def fill_store(trials: int) -> None:
    """A baseline's real trials, copied under new problem ids. The copies only ever serve as load."""
    store = Store()
    start_run("baseline/last-write", SEED_GRID, store, RunSettings(mode="choice")).wait()
    store.close()
    with closing(sqlite3.connect(str(store.path))) as connection, connection:
        columns = [f'"{row[1]}"' for row in connection.execute("PRAGMA table_info(trials)")]
        copied = ", ".join(f":copy || {name}" if name in ('"trial_id"', '"problem_id"') else name for name in columns)
        for copy in range(1, trials // len(SEED_GRID)):
            connection.execute(
                f"INSERT INTO trials SELECT {copied} FROM trials WHERE rowid <= {len(SEED_GRID)}",
                {"copy": f"{copy:04}"},
            )


def curves(trials: int) -> tuple[float, float]:
    """The first draw, which reads the store, and the median redraw after a change of colour."""
    with tempfile.TemporaryDirectory() as home:
        os.environ["STATEBENCH_HOME"] = home
        fill_store(trials)
        app = opened("curves", view="Curves")
        first = redraw(app)
        redraws = []
        for color in ("format", "tier", "format"):
            app.selectbox("color").select(color)
            redraws.append(redraw(app))
        return first, median(redraws)


def build() -> tuple[float, int, int]:
    """The median redraw after a change of seed, and the peak memory in MB after 50 and 200 changes."""
    app = opened("build", length="64000", variables="8").run()
    redraws, peaks = [], []
    for seed in range(1, 201):
        app.number_input("seed").set_value(seed)
        redraws.append(redraw(app))
        # AppTest leaves its copy of each page as cyclic garbage, which the real server does not make.
        gc.collect()
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)
    return median(redraws), peaks[49], peaks[-1]


def import_seconds() -> float:
    code = "import time; t = time.process_time(); from statebench_core import *; print(time.process_time() - t)"
    return median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))


if __name__ == "__main__":
    unit = min(seconds(yardstick) for _ in range(3))

    def timed(taken: float) -> str:
        return f"{taken:.2f} s ({taken / unit:.2f} yardsticks)"

    print(f"Yardstick: {unit:.2f} s\nImport: {timed(import_seconds())}")
    change, early, late = build()
    print(f"Build at 64,000: {timed(change)} a change; peak memory {early} MB after 50 changes, {late} MB after 200")
    curves(len(SEED_GRID))  # So that imports and the recorded runs are not charged to the first size.
    small, large = curves(100_000), curves(1_000_000)
    for label, (first, again) in (("100,000", small), ("1,000,000", large)):
        print(f"Curves with {label} trials: first draw {timed(first)}, redraw {timed(again)}")
    print(f"Ten times the trials: first draw {large[0] / small[0]:.1f}×, redraw {large[1] / small[1]:.1f}×")
