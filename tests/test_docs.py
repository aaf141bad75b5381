"""The documentation's commands, snippets and notebooks run, and its links lead somewhere."""

import re
import subprocess
import sys
from os import environ, pathsep
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(bash|python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return [
        (language, code) for language, code in BLOCK.findall(page.read_text(encoding="utf-8")) if language in languages
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "bash", "python")], ids=lambda page: page.name)
def test_snippets_run(page):
    """`console` blocks need a key, a server or a long time, and are not run."""
    namespace = {}
    environment = environ | {"PATH": f"{Path(sys.executable).parent}{pathsep}{environ['PATH']}"}
    for language, code in blocks(page, "bash", "python"):
        if language == "python":
            exec(code, namespace)
        else:
            ran = subprocess.run(["bash", "-ec", code], env=environment, capture_output=True, text=True)
            assert ran.returncode == 0, f"{code}\n{ran.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(page, cli):
    text = page.read_text(encoding="utf-8")
    assert [link for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text) if not (page.parent / link).exists()] == []
    for _, code in blocks(page, "console"):
        for command, rest in re.findall(r"statebench ((?:dataset )?[a-z]+)(.*)", code.replace("\\\n", " ")):
            help = cli(*command.split(), "--help").out
            assert [flag for flag in re.findall(r"(?<= )--[a-z-]+", rest) if flag not in help] == []


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.name)
def test_notebooks_run_with_no_key(path, tmp_path):
    notebook = NotebookClient(
        nbformat.read(path, as_version=4), timeout=600, resources={"metadata": {"path": tmp_path}}
    ).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any({"text/html", "image/svg+xml"} & set(output.get("data", {})) for output in outputs)
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    if folder := environ.get("SCREENSHOTS"):
        nbformat.write(notebook, Path(folder, path.name))
