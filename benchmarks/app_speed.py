"""How fast Build redraws, whether the app's memory stays level, and how long the package takes to import.

Times are CPU seconds of the page's script under Streamlit's AppTest, so they leave out the browser's drawing.
"""

import gc
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median

from streamlit.testing.v1 import AppTest

from statebench_core.locations import app_folder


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
