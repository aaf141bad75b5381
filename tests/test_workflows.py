"""The project's GitHub Actions workflow, and the job that the manual offers."""

import re

import pytest
import yaml

from tests.conftest import ROOT

[MANUALS_JOB] = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/gate.md").read_text(encoding="utf-8"), re.DOTALL)
OWN_WORKFLOW = (ROOT / ".github/workflows/ci.yml").read_text(encoding="utf-8")
# The first versions that run on Node 24. GitHub warns of older ones.
OLDEST = {"actions/checkout": 5, "actions/upload-artifact": 6}


def steps(workflow):
    return [step for job in yaml.safe_load(workflow)["jobs"].values() for step in job["steps"]]


@pytest.mark.parametrize("workflow", [MANUALS_JOB, OWN_WORKFLOW], ids=["manual", "own"])
def test_no_action_is_deprecated(workflow):
    actions = [step["uses"].split("@v") for step in steps(workflow) if "uses" in step]
    assert actions and [name for name, version in actions if int(version) < OLDEST[name]] == []


def test_the_manuals_job_installs_a_checkout_since_pip_refuses_the_url_of_an_ssh_clone():
    [folder] = [step["with"]["path"] for step in steps(MANUALS_JOB) if "repository" in step.get("with", {})]
    assert [step["run"] for step in steps(MANUALS_JOB) if "install" in step.get("run", "")] == [
        f"pipx install ./{folder}"
    ]
