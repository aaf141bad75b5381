import pytest

pytest.importorskip("torch")

from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Grid
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.lab import model as model_module
from statebench_core.lab.checkpoints import find_weights, user_folder
from statebench_core.lab.training import train_and_save
from statebench_core.running.lookup import find_model
from statebench_core.store.store import Store
from tests.models.asking import run as run_to_the_end

SHIPPED = "lab/gdn-signed-general"


def run(name, mode=None, **grid):
    store = Store(":memory:")
    prompts = Grid(**{"tiers": "general", "values": 8, "lengths": 32, "problems": 2} | grid)
    job = run_to_the_end(name, prompts, store, mode=mode)
    assert not job.failure
    return job


@pytest.mark.parametrize("mode", ["generate", "choice", "likelihood"])
def test_the_shipped_signed_gdn_tracks_swaps_in_every_format_and_mode(mode):
    assert run(SHIPPED, mode, formats=BUILTIN_FORMATS, filler=0.25).outcomes == {"correct": 2 * len(BUILTIN_FORMATS)}


@pytest.mark.parametrize(
    ("grid", "reason"),
    [
        ({"variables": 4}, "5 variables and a scratch one, and this problem has 4"),
        ({"values": 100}, "first 8 values"),
        ({"tiers": "solvable", "values": 5}, "modulo 8"),
    ],
)
def test_a_problem_it_cannot_represent_is_turned_down_before_the_run(grid, reason):
    with pytest.raises(WorkbenchError, match=f"{reason}.*Use 5 variables and 8 values"):
        run(SHIPPED, **grid)


def test_only_the_unfit_problems_of_a_run_are_errors():
    assert run(SHIPPED, variables=[5, 6]).outcomes == {"correct": 2, "error": 2}


def test_only_attention_has_a_longest_problem(monkeypatch):
    monkeypatch.setattr(model_module, "MAX_ATTENTION_STATEMENTS", 30)
    assert run("lab/hybrid-signed-general", lengths=[24, 25]).outcomes == {"correct": 2, "too-long": 2}
    assert run(SHIPPED).outcomes == {"correct": 2}


@pytest.mark.slow
def test_new_weights_are_a_new_revision(tiny):
    revisions = set()
    for seed in (0, 1):
        train_and_save(tiny(seed=seed), "mine", user_folder())
        revisions.add(find_model("lab/mine").settings("generate")["revision"])
    assert len(revisions) == 2


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".safetensors", ".json"])
def test_a_damaged_file_is_named(tiny, suffix):
    train_and_save(tiny(), "mine", user_folder())
    path = find_weights("mine").with_suffix(suffix)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(WorkbenchError, match=f"mine{suffix}.*train the model again"):
        find_model("lab/mine")


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(WorkbenchError, match="Did you mean 'gdn-signed-general'"):
        find_model("lab/gdn-signed-genral")
