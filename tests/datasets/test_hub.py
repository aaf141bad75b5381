"""The Hub client talks to a stand-in on loopback."""

import pytest

from statebench_core.datasets.read.dataset import Dataset
from statebench_core.errors import WorkbenchError
from tests.datasets.ai2_rows import canonical, rendered, without_deltas
from tests.datasets.hub import serving_rows

CONFIG = "integer-code-modular--periodic"
FILES = {
    f"data/{CONFIG}/test__tokens_4k-00000-of-00002.parquet": [rendered(source="first")],
    f"data/{CONFIG}/test__tokens_4k-00001-of-00002.parquet": [rendered(source="second")],
    f"data/{CONFIG}/test__tokens_8k-00000-of-00001.parquet": [rendered(source="longer")],
    "data/canonical/test-00000-of-00001.parquet": [without_deltas(canonical("solvable")), canonical()],
    "data/canonical/train-00000-of-00001.parquet": [canonical(source="training")],
}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with serving_rows(FILES, monkeypatch, tmp_path) as state:
        yield state


def test_only_the_chosen_stratum_is_fetched_and_only_once(hub):
    for _ in range(2):
        assert [prompt.problem.problem_id for prompt in Dataset(f"hub:{CONFIG}/tokens_4k")] == ["first", "second"]
    assert hub.downloads == list(FILES)[:2]


def test_the_canonical_config_has_no_strata_and_gets_its_deltas_back(hub):
    assert {prompt.problem.tier for prompt in Dataset("hub:canonical")} == {"general", "solvable"}
    assert hub.downloads == ["data/canonical/test-00000-of-00001.parquet"]


@pytest.mark.parametrize(
    ("location", "message"),
    [("hub:canonicle", "Did you mean 'canonical'"), (f"hub:{CONFIG}", "Choose from tokens_4k, tokens_8k")],
)
def test_a_wrong_name_lists_what_there_is(hub, location, message):
    with pytest.raises(WorkbenchError, match=message):
        Dataset(location)
    assert not hub.downloads


def test_a_hub_that_refuses_points_to_the_preset(hub):
    hub.status = 403
    with pytest.raises(WorkbenchError, match="--preset ai2-test"):
        Dataset("hub:canonical")
