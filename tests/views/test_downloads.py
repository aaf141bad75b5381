import subprocess
import sys
from pathlib import Path

import altair as alt
import pytest

from statebench_core.views import downloads

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")]


@pytest.mark.slow
def test_a_chart_drawn_in_another_process_is_the_same(monkeypatch):
    chart = alt.Chart(alt.InlineData([{"x": 1}])).mark_bar().encode(x="x:Q")
    chart = chart.properties(title="Größe")
    pictures = downloads.chart_svg(chart), downloads.chart_png(chart)
    monkeypatch.setattr(downloads, "_has_address_limit", lambda: True)
    assert (downloads.chart_svg(chart), downloads.chart_png(chart)) == pictures


@pytest.mark.slow
def test_a_limit_on_virtual_memory_gives_one_message_and_leaves_no_file():
    script = 'ulimit -v 5800000; "$0" -m statebench_core report out/report.html --samples'
    ran = subprocess.run(["bash", "-c", script, sys.executable], capture_output=True, text=True)
    assert (ran.returncode, "limit on virtual memory" in ran.stderr) == (2, True), ran.stderr
    assert list(Path().glob("out/*")) == []
