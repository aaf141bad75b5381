import json

import pytest

from statebench_core import extras
from statebench_core.lab.checkpoints import user_folder

TINY = ["--variables", 2, "--values", 3, "--length", 8, "--width", 8, "--heads", 2, "--steps", 2]


@pytest.mark.slow
def test_a_trained_model_is_saved_tested_and_usable_by_name(cli):
    pytest.importorskip("torch")
    trained = cli("train", "--architecture", "hybrid-signed", "--tier", "Periodic", *TINY, "--problems", 1)
    assert trained.code == 0
    trials = [json.loads(line) for line in cli("results", "--json").out.splitlines()]
    assert {trial["model"] for trial in trials} == {"lab/my-hybrid-signed-general"}
    assert [trial["length"] for trial in trials] == [8, 32, 80, 320, 800, 2_000]

    suggested = next(line for line in trained.err.splitlines() if "statebench run" in line)
    again = cli(*suggested.partition("statebench ")[2].split(), "--dry-run")
    assert "New calls: 0" in again.out


@pytest.mark.slow
def test_the_test_can_be_skipped(cli, store):
    pytest.importorskip("torch")
    assert cli("train", *TINY, "--problems", 0, "--name", "Mine").code == 0
    assert (user_folder() / "mine.safetensors").exists()
    assert not store.runs()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--architecture", "lstm"], "Unknown architecture"),
        (["--tier", "hard"], "Unknown tier"),
        (["--problems", -1], "Problems must be"),
        (["--name", "gdn-signed-general"], "already a model"),
    ],
)
def test_bad_input_is_turned_down_before_training(cli, flags, message):
    finished = cli("train", *flags)
    assert finished.code == 2
    assert message in finished.err
    assert not user_folder().exists()


def test_without_torch_it_says_how_to_add_it(cli, monkeypatch):
    monkeypatch.setattr(extras, "has_local", lambda: False)
    finished = cli("train")
    assert finished.code == 2
    assert "pip install" in finished.err
