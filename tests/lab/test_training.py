from threading import Event

import pytest

torch = pytest.importorskip("torch")

from statebench_core.errors import WorkbenchError  # noqa: E402
from statebench_core.lab import checkpoints  # noqa: E402
from statebench_core.lab.optimizer import orthogonalise, schedule  # noqa: E402
from statebench_core.lab.training import train, train_and_save  # noqa: E402
from statebench_core.models.base import Stopped  # noqa: E402


@pytest.mark.slow
def test_a_tiny_signed_gdn_learns_swaps(tiny):
    _, log = train(tiny(steps=200, length=16, width=24, heads=3, batch=16))
    assert log.progress[0].accuracy < 0.5
    assert log.progress[-1].accuracy >= 0.9
    assert log.progress[-1].loss < log.progress[0].loss / 2


@pytest.mark.slow
def test_the_seed_alone_fixes_the_weights(tiny):
    before = torch.get_rng_state()
    first, again, other = (train(tiny("hybrid-signed", seed=seed))[0].readout.weight for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(before, torch.get_rng_state())


def test_a_stopped_training_saves_nothing(tiny, tmp_path):
    stop = Event()
    with pytest.raises(Stopped):
        train_and_save(tiny(steps=50), "halted", tmp_path / "models", lambda progress: stop.set(), stop)
    assert list((tmp_path / "models").iterdir()) == []


def test_a_folder_that_cannot_be_written_is_reported_before_training(tiny, tmp_path):
    (tmp_path / "file").touch()
    reports = []
    with pytest.raises(WorkbenchError, match="STATEBENCH_HOME"):
        train_and_save(tiny(), "lost", tmp_path / "file" / "models", reports.append)
    assert reports == []


def test_a_saved_model_is_listed_and_its_name_is_not_reused(tiny):
    recipe, folder = tiny(), checkpoints.user_folder()
    name = checkpoints.free_name(recipe)
    log = train_and_save(recipe, name, folder)
    assert checkpoints.read_logs(folder) == {name: log}
    assert checkpoints.available_models()[0] == name
    assert checkpoints.free_name(recipe) == f"{name}-2"
    with pytest.raises(WorkbenchError, match="already a model"):
        checkpoints.free_name(recipe, f"lab/{name.upper()}")


@pytest.mark.parametrize("name", ["", "../up", "a.b", "two words", "x" * 61])
def test_a_name_must_be_a_plain_file_name(tiny, name):
    with pytest.raises(WorkbenchError, match="cannot name a model"):
        checkpoints.free_name(tiny(), name)


def test_muon_evens_out_the_singular_values():
    torch.manual_seed(0)
    singular_values = torch.linalg.svdvals(orthogonalise(torch.randn(24, 8) * torch.logspace(0, 1.5, 8)))
    assert 0.6 < singular_values.min() < singular_values.max() < 1.3


def test_polishing_takes_small_steps_that_shrink_to_nothing(tiny):
    recipe = tiny(steps=100, polish=50)
    rates, decays = zip(*(schedule(recipe, step) for step in range(101, 151)), strict=True)
    assert list(rates) == sorted(rates, reverse=True)
    assert (rates[0], set(decays)) == (0.001, {0})
    assert 0 < rates[-1] < 1e-6
    assert train(tiny(steps=2, polish=3))[1].progress[-1].step == 5
