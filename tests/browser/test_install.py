"""Each way of installing, in a clean environment outside the checkout and without torch."""

import os
import shutil
import subprocess
import sys
import venv

import pytest

from tests.browser.driving import sees, served, visit_every_page
from tests.conftest import ROOT

pytestmark = pytest.mark.install


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    venv.create(folder, with_pip=True)
    return folder / "bin"


def install(scripts, *what, cwd=None):
    subprocess.run([scripts / "pip", "uninstall", "-qy", "statebench-workbench"], check=True)
    subprocess.run(
        [scripts / "pip", "install", "-q", "--no-compile", "-c", ROOT / "constraints.txt", *what], check=True, cwd=cwd
    )


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_workbench_runs_and_serves_every_page(scripts, page, tmp_path, route):
    if route == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True)
        install(scripts, *tmp_path.glob("*.whl"))
    else:
        install(scripts, f"git+{ROOT.as_uri()}")
    ran = subprocess.run([scripts / "statebench", "run", "baseline/exact"], capture_output=True, text=True, check=True)
    assert "120 correct" in ran.stderr
    refused = subprocess.run([scripts / "statebench", "run"], capture_output=True, text=True)
    assert (refused.returncode, "pip install" in refused.stderr) == (2, True)
    with served(tmp_path, command=[scripts / "statebench", "app", "--port"]) as url:
        visit_every_page(page, url)


def test_the_light_route(scripts, page, tmp_path):
    install(scripts, "-r", "requirements.txt", cwd=ROOT)
    with served(tmp_path, command=[scripts / "streamlit", "run", ROOT / "app.py", "--server.port"]) as url:
        page.goto(url)
        sees(page, "Open the five-minute demo")


@pytest.mark.skipif(not shutil.which("/usr/bin/python3"), reason="needs the system's Python")
def test_make_installs_with_the_systems_python_where_torch_has_no_wheel(page, tmp_path):
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".git", ".venv*", ".*_cache"))
    (tmp_path / "no-torch.txt").write_text("torch<0.1\n")
    environment = os.environ | {"PIP_CONSTRAINT": str(tmp_path / "no-torch.txt"), "PIP_NO_COMPILE": "0"}
    made = subprocess.run(
        ["make", "install", "PYTHON=/usr/bin/python3"], cwd=checkout, env=environment, capture_output=True, text=True
    )
    assert made.returncode == 0, made.stderr
    before, _, after = made.stdout.partition("Successfully installed")
    assert "GB" in before
    assert "The tested versions could not be installed" not in before
    assert "torch could not be installed" in after
    with served(tmp_path, command=[checkout / ".venv/bin/statebench", "app", "--port"]) as url:
        page.goto(url)
        sees(page, "Open the five-minute demo")
