"""A change of control on Build, beside the Build of the last release, which only showed the prompt.

Times are CPU seconds of the page's script under Streamlit's AppTest. It needs the repository's history.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
RELEASE, ROUNDS = "a6f2c2ed020d41717bc5504c1cb34301e5076c77", 3
# Each page opens as it does for a new user, and is then moved through problems that it has not drawn yet.
REDRAWS = """
import statistics, time
from streamlit.testing.v1 import AppTest
app = AppTest.from_file("app.py", default_timeout=600).switch_page("pages/build.py").run()
seconds = []
for index in range(1, 20):
    app.number_input("index").set_value(index)
    started = time.process_time()
    app.run()
    seconds.append(time.process_time() - started)
    assert not app.exception and not app.error
print(statistics.median(seconds))
"""


def redraw_seconds(tree: Path) -> float:
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"PYTHONPATH": str(tree), "STATEBENCH_HOME": home}
        command = [sys.executable, "-c", REDRAWS.replace('"app.py"', repr(str(tree / "app.py")))]
        return float(subprocess.run(command, cwd=tree, env=environment, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        rounds = [(redraw_seconds(Path(folder)), redraw_seconds(ROOT)) for _ in range(ROUNDS)]
    ratios = sorted(now / then for then, now in rounds)
    print(f"A redraw takes {median(now for _, now in rounds):.3f} s:", end=" ")
    print(f"{median(ratios):.2f} times the prompt alone ({ratios[0]:.2f} to {ratios[-1]:.2f} in {ROUNDS} rounds).")
