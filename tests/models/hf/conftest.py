import pytest


@pytest.fixture(autouse=True)
def on_cpu(monkeypatch):
    monkeypatch.setattr("statebench_core.models.hf.model.best_device", lambda: "cpu")


@pytest.fixture
def folder(tmp_path):
    from tests.models.hf.tiny import save_network, save_tokenizer

    save_network(tmp_path / "tiny")
    save_tokenizer(tmp_path / "tiny")
    return tmp_path / "tiny"
