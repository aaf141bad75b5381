"""The best shortcut is drawn on every tier and in every mode, for old trials too."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from statebench_core.analysis.accuracy import accuracy_by, shortcut_advice
from statebench_core.analysis.results import read_frame, recorded_frame
from statebench_core.formats.grid import Grid
from statebench_core.store import store as store_module
from statebench_core.store.store import Store
from statebench_core.teaching.recorded import recorded_runs
from tests.helpers import record

COLUMNS = ["trial_id", "shortcuts", "variable_shortcuts"]


def as_released(store, change="shortcuts = '{}'"):
    with closing(sqlite3.connect(store.path)) as connection, connection:
        connection.execute(f"UPDATE trials SET {change}, variable_shortcuts = NULL")


def still_due(path):
    with closing(sqlite3.connect(path)) as connection:
        return [
            length for (length,) in connection.execute("SELECT length FROM trials WHERE variable_shortcuts IS NULL")
        ]


def test_the_headline_is_drawn_against_its_shortcuts():
    cells = accuracy_by(recorded_runs()["headline"], ["format"])
    assert cells.set_index("format").loc["python", ["accuracy", "order_blind", "shortcut"]].tolist() == pytest.approx(
        [0.55, 0.82, 0.97], abs=0.005
    )
    assert "ignores the order of the lines 82%" in shortcut_advice(cells)


def test_the_recorded_runs_are_up_to_date():
    frame = recorded_frame()
    assert not frame["variable_shortcuts"].hasnans
    longest = accuracy_by(frame[(frame["model"] == "baseline/exact") & (frame["length"] == 64_000)], ["tier"])
    drawn = longest.dropna(subset="shortcut").set_index("tier")["shortcut"].to_dict()
    assert drawn == dict.fromkeys(["r-trivial", "aperiodic", "solvable"], 1.0)


@pytest.mark.slow
def test_a_cell_that_pools_tiers_takes_the_best_of_each(store):
    record(store, "baseline/exact", Grid(lengths=1024, problems=10))
    [cell] = accuracy_by(read_frame(store), ["length"]).to_dict("records")
    assert (cell["shortcut"], cell["shortcut_there"]) == pytest.approx((0.75, 1), abs=0.03)
    assert cell["shortcut_name"] == "gap-and-offset"


def test_per_variable_scores_have_shortcuts_of_their_own(store):
    record(store, "baseline/exact", Grid(tiers="aperiodic", lengths=64, sealed=True))
    exact, per_variable = (accuracy_by(read_frame(store), ["tier"], metric) for metric in ("exact", "per-variable"))
    assert exact["shortcut"].hasnans
    assert 2 / 6 <= per_variable["shortcut"].item() < 0.6


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["generate", "choice"])
def test_old_trials_get_theirs_when_they_are_first_read(store, mode):
    record(store, "baseline/exact", Grid(formats=["python", "spreadsheet"], problems=2), mode=mode)
    fresh = store.table()[COLUMNS]
    as_released(store)
    with Store(store.path) as opened:
        assert len(still_due(store.path)) == len(fresh)
        with Store(store.path, untouched=True) as untouched:
            assert untouched.table()[COLUMNS].equals(fresh)
        assert len(still_due(store.path)) == len(fresh)
        assert opened.table()[COLUMNS].equals(fresh)
    assert not still_due(store.path)


@pytest.mark.slow
def test_one_reading_does_a_bounded_share_of_the_work(store, monkeypatch):
    record(store, "baseline/exact", Grid(tiers="aperiodic", lengths=[2_000, 16], problems=3))
    as_released(store)
    monkeypatch.setattr(store_module, "REBUILT_LINES", 3_000)
    cells = accuracy_by(read_frame(store), ["length"])
    assert (still_due(store.path), cells["shortcut"].isna().tolist()) == ([2_000], [False, True])
    assert "no shortcut yet" in shortcut_advice(cells)
    assert accuracy_by(read_frame(store), ["length"])["shortcut"].notna().all()


def test_a_broken_recipe_hides_no_trial(store):
    record(store, "baseline/exact", Grid(problems=1))
    as_released(store, 'recipe = \'{"spec": {"length": 0}}\'')
    assert accuracy_by(read_frame(store), ["tier"])["accuracy"].tolist() == [1] * 4


def test_a_released_store_gets_them_all():
    [released] = (Path(__file__).parents[1] / "fixtures" / "version-1").rglob("*.sqlite")
    with Store(shutil.copy(released, "old.sqlite")) as store:
        frame = read_frame(store)
    assert frame["shortcuts"].str.contains("order-blind").all()
    assert frame["variable_shortcuts"].str.contains("order-blind").all()
