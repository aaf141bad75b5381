"""`explore` in a real JupyterLab."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from threading import Event

import nbformat
from playwright.sync_api import expect

from statebench_core.problems.trace import COPY
from tests.models.stand_in import Script
from tests.planted import wrong_when

CELLS = [
    'import statebench_core as sb\nwidget = sb.explore("openai/gpt-6-luna", length=8, budget=1)\nwidget',
    'print("the kernel is", "free")',
    'print("outcome:", widget.trial.outcome, len(widget.prompt.problem.trace))',
]


@contextmanager
def jupyter_lab(folder):
    places = {
        f"JUPYTER{name}_DIR": str(folder / name) for name in ("_CONFIG", "_RUNTIME", "LAB_SETTINGS", "LAB_WORKSPACES")
    }
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--IdentityProvider.token=test"]
    flags += ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    flags += ["--LabApp.extension_manager=readonly"]
    log = folder / "jupyter.log"
    with log.open("w") as output:
        command = [sys.executable, "-m", "jupyterlab", *flags]
        server = subprocess.Popen(command, cwd=folder, env=os.environ | places, stdout=output, stderr=output)
    try:
        while not (found := re.search(r"http://127\.0\.0\.1:[1-9]\d*", log.read_text())):
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield found[0]
    finally:
        server.terminate()
        server.wait()


def test_a_model_is_asked_and_its_failure_shrunk_while_the_kernel_stays_free(provider, context, tmp_path):
    held = Event()
    provider.default = Script(wrong_when(lambda trace, *_: trace.uses(COPY)), gate=held)
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "poke.ipynb")
    page = context.new_page()

    def run_cell(number):
        page.locator(".jp-Cell .cm-content").nth(number).click()
        page.keyboard.press("Control+Enter")

    with jupyter_lab(tmp_path) as url:
        page.goto(f"{url}/lab/tree/poke.ipynb?token=test")
        expect(page.locator(".jp-StatusBar-Widget, #jp-main-statusbar").first).to_contain_text("Idle")
        run_cell(0)
        expect(page.locator(".sb .answers")).to_contain_text("SmolLM3-3B")
        page.get_by_role("button", name="Ask", exact=True).click()
        provider.wait_for_calls(1)
        run_cell(1)
        expect(page.locator(".jp-OutputArea").nth(1)).to_contain_text("the kernel is free")

        held.set()
        expect(page.locator(".sb .answers")).to_contain_text("yours")
        page.get_by_role("button", name="Shrink it").click()
        output = page.locator(".jp-OutputArea").first
        expect(output).to_contain_text("still fails on 2 statements")
        expect(output).to_contain_text("left of $1.00")
        page.get_by_role("button", name="Save a bug report").click()
        expect(output).to_contain_text("Wrote bug-report-1.md")
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/jupyter.png")
        run_cell(2)
        expect(page.locator(".jp-OutputArea").nth(2)).to_contain_text("outcome: wrong 2")
    assert "still fails on 2 statements" in (tmp_path / "bug-report-1.md").read_text(encoding="utf-8")
