"""Today's code beside the first release, taking turns: Curves with 100,000 trials, the runner, and a cold start.

It needs the repository's history, and Chromium on the PATH.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "9c366bacf339a1064711639677e0410b36aca99a"
ROUNDS = 3
# The last thing that either Home draws, and its picture.
_HOME_END, _HOME_PICTURE = "Reported by Ai2, not measured here", "svg.marks, table.beliefs"


def printed(tree: Path, script: Path, *arguments: str) -> str:
    environment = os.environ | {"PYTHONPATH": str(tree)}
    command = [sys.executable, str(script), *arguments]
    return subprocess.run(command, cwd=tree, env=environment, capture_output=True, text=True, check=True).stdout


def curves(tree: Path) -> dict[str, float]:
    times = json.loads(printed(tree, ROOT / "benchmarks" / "curves_page.py").splitlines()[-1])
    return {f"Curves, {name} (CPU seconds)": seconds for name, seconds in times.items()}


def runner(tree: Path) -> dict[str, float]:
    output = printed(tree, tree / "benchmarks" / "runner_overhead.py", "--rounds", "5")
    return {"The runner (times the bare SDK)": float(re.findall(r"median ([\d.]+)", output)[0])}


def cold_start(tree: Path) -> dict[str, float]:
    """From the command to a drawn Home, in a browser that is open already and has nothing cached."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        settings = {"PYTHONPATH": str(tree), "STATEBENCH_HOME": home, "STREAMLIT_SERVER_HEADLESS": "true"}
        command = [sys.executable, "-u", "-m", "statebench_core", "app", "--port", str(port)]
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=tree, env=os.environ | settings, stdout=subprocess.PIPE) as server:
            try:
                next(line for line in server.stdout or () if b"URL:" in line)
                page.goto(f"http://127.0.0.1:{port}")
                page.get_by_text(_HOME_END).wait_for(timeout=120_000)
                page.locator(_HOME_PICTURE).first.wait_for()
                return {"A cold start to a drawn Home (seconds)": time.perf_counter() - started}
            finally:
                server.kill()


def compare(measure: Callable[[Path], dict[str, float]], released: Path) -> None:
    rounds = [(measure(released), measure(ROOT)) for _ in range(ROUNDS)]
    for name in rounds[0][0]:
        then, now = (median(each[side][name] for each in rounds) for side in (0, 1))
        ratios = sorted(before[name] / after[name] for before, after in rounds)
        spread = f"{ratios[0]:.1f} to {ratios[-1]:.1f}"
        print(f"{name}: {then:.2f} then, {now:.2f} now: {median(ratios):.1f}× faster ({spread})", flush=True)


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (curves, runner, cold_start)}
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for tree in (folder, ROOT / "statebench_core"):
            subprocess.run([sys.executable, "-m", "compileall", "-q", tree], check=True)
        for chosen in sys.argv[1:] or measures:
            compare(measures[chosen], Path(folder))
