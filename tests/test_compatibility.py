"""Whatever an earlier version wrote still opens, whole. Never edit or rewrite a folder of these fixtures."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from statebench_core.datasets.folder import MANIFEST_VERSION
from statebench_core.datasets.read.check import check_dataset
from statebench_core.datasets.read.dataset import Dataset
from statebench_core.store.columns import VERSION
from statebench_core.store.exchange.export import EXPORT_KINDS
from statebench_core.store.exchange.importing import import_trials
from statebench_core.store.store import Store
from tests.fixtures.write_version import LOCKERS, facts, last_logits, record

VERSIONS = sorted(Path(__file__).with_name("fixtures").glob("version-*"))
every_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


def test_there_are_fixtures_for_the_current_formats():
    assert len(VERSIONS) >= max(VERSION, MANIFEST_VERSION)


@every_version
def test_an_old_store_opens_and_takes_new_runs(folder):
    with closing(Store(shutil.copy(folder / "store.sqlite", "copy.sqlite"))) as store:
        assert facts(store) == expected(folder)
        record(store, "baseline/first-write", LOCKERS)
        assert len(facts(store)) == len(expected(folder)) + 1


@every_version
def test_old_replies_are_not_asked_for_again(folder):
    with closing(Store(shutil.copy(folder / "store.sqlite", "copy.sqlite"))) as store:
        record(store, "baseline/exact", LOCKERS, "choice")
        assert facts(store) == expected(folder)


@every_version
@pytest.mark.parametrize("kind", EXPORT_KINDS)
def test_an_old_export_imports(folder, kind, store):
    import_trials(folder / f"export.{kind}", store)
    assert facts(store) == expected(folder)


@every_version
def test_an_old_dataset_reads(folder):
    dataset = Dataset(folder / "dataset")
    assert not check_dataset(dataset).faults
    assert [(prompt.format.name, prompt.text("choice")) for prompt in dataset] == [
        ("lockers", prompt.text("choice")) for prompt in LOCKERS
    ]


@every_version
@pytest.mark.parametrize("name", ["transformer-rope", "hybrid-signed"])
def test_an_old_lab_model_computes_what_it_did(folder, name):
    pytest.importorskip("torch")
    path = folder / "lab" / f"{name}.safetensors"
    assert last_logits(path) == pytest.approx(json.loads(path.with_suffix(".logits").read_text()), abs=1e-4)
