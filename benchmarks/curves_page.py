"""CPU seconds that Curves takes under Streamlit's AppTest, which leaves out the browser's drawing.

    python benchmarks/curves_page.py [TRIALS]

It prints JSON.
"""

import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

import streamlit as st
from streamlit.testing.v1 import AppTest

import statebench_core as sb

SEED_TRIALS = 1_000
APP = Path(sb.__file__).parents[1] / "app.py"


def fill_store(path: Path, trials: int) -> None:
    """A baseline's real trials, copied under new problem ids. The copies only ever serve as load."""
    grid = sb.Grid(formats=["python", "spreadsheet"], lengths=[8, 16, 32, 64, 128], problems=SEED_TRIALS // 40)
    sb.run("baseline/last-write", grid, mode="choice")
    with closing(sqlite3.connect(path)) as connection, connection:
        columns = [f'"{row[1]}"' for row in connection.execute("PRAGMA table_info(trials)")]
        copied = ", ".join(f":copy || {name}" if name in ('"trial_id"', '"problem_id"') else name for name in columns)
        for copy in range(1, trials // SEED_TRIALS):
            query = f"INSERT INTO trials SELECT {copied} FROM trials WHERE rowid <= {SEED_TRIALS}"
            connection.execute(query, {"copy": f"{copy:04}"})


def drawn(app: AppTest) -> float:
    started = time.process_time()
    app.run()
    if app.exception or app.error or not app.get("vega_lite_chart"):
        raise RuntimeError(f"The page failed: {app.exception or app.error}")
    return time.process_time() - started


def started_afresh() -> AppTest:
    """As after a restart of the app: nothing of the store is in memory."""
    st.cache_resource.clear()
    app = AppTest.from_file(str(APP), default_timeout=600).switch_page("pages/curves.py")
    app.query_params["view"] = "Curves"
    return app


def measure(trials: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["STATEBENCH_HOME"] = home
        fill_store(Path(home, "store.sqlite"), trials)
        times = {"first draw, store never read before": drawn(started_afresh())}
        times["first draw after a restart"] = drawn(app := started_afresh())
        redraws = []
        for color in ("format", "tier", "format"):
            app.selectbox("color").select(color)
            redraws.append(drawn(app))
        sb.run("baseline/last-write", sb.Grid(formats="python", lengths=8, problems=2, seed=1), mode="choice")
        return times | {"redraw": median(redraws), "redraw after 8 new trials": drawn(app)}


if __name__ == "__main__":
    measure(SEED_TRIALS)  # So that imports and the recorded runs are not charged to the first draw.
    print(json.dumps(measure(int(sys.argv[1]) if sys.argv[1:] else 100_000)))
