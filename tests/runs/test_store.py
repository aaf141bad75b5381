"""The store: what it keeps, rescoring, and each way in which its file can be unusable."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Reply
from statebench_core.models.function import FunctionModel
from statebench_core.runs.lookup import find_model
from statebench_core.runs.store import Store
from tests.models.asking import problems, remote, run

EXACT = find_model("baseline/exact")
ONE = ("--tiers", "general", "--lengths", 8, "--problems", 1)


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


@pytest.fixture
def filled():
    """The path of the default store, closed, with three trials in it."""
    with closing(Store()) as store:
        run(EXACT, problems(3), store)
    return store.path


def test_a_trial_comes_back_as_it_was_saved(store):
    job = run(EXACT, problems(filler=0.5), store, mode="choice")
    with closing(Store()) as reopened:
        for trial in (next(reopened.trials(job.run.run_id)), reopened.trial(job.latest.trial_id)):
            assert replace(trial, format=job.latest.format) == job.latest
            assert trial.format.definition == job.latest.format.definition


def test_the_first_reply_to_a_request_stands(store):
    job = run(EXACT, problems(), store)
    rival = job.latest.answered(replace(job.latest.call, reply=Reply("ANSWER: a = 1000")))
    assert store.save([(job.run, rival), (job.run, replace(job.latest, call=None))]) == 0
    assert [trial.call for trial in store.trials()] == [job.latest.call]
    assert list(store.table(["outcome"])["outcome"]) == ["correct"]


def test_deleting_a_run_keeps_what_another_shares(store):
    small, large = (run(EXACT, problems(size), store) for size in (2, 3))
    store.delete_run(large.run.run_id)
    assert store.runs() == {small.run: 2}
    assert (len(list(store.trials())), store.call(large.latest.call_key)) == (2, None)


def test_a_better_reader_rescores_stored_replies_without_a_call(server, monkeypatch):
    with monkeypatch.context() as earlier, closing(Store()) as store:
        earlier.setattr("statebench_core.runs.store.READER_VERSION", 0)
        earlier.setattr("statebench_core.runs.scoring.read_state", lambda *_: None)
        earlier.setattr("statebench_core.runs.store._PAGE", 2)
        assert run(remote(server, "ollama"), problems(5), store).outcomes == {"unparsed": 5}
    monkeypatch.setattr("statebench_core.runs.store._PAGE", 2)
    with closing(Store()) as store:
        assert store.table(["outcome", "variable_accuracy"]).to_numpy().tolist() == [["correct", 1.0]] * 5
    assert len(server.calls) == 5


def test_several_programs_can_create_the_store_at_once():
    with ThreadPoolExecutor(6) as pool:
        stores = list(pool.map(lambda _: Store(), range(6)))
    assert [store.runs() for store in stores] == [{}] * 6


def test_a_full_disk_stops_the_run_and_keeps_what_was_saved(store):
    # SQLite reports a file at its page limit exactly as it does a full disk.
    model = FunctionModel(lambda _: "x" * 20_000, "1")
    store._select("PRAGMA max_page_count = 40")
    job = run(model, problems(20), store)
    assert "disk is full" in job.failure
    with closing(Store()) as roomy:
        assert 0 < job.done == len(list(roomy.trials())) < 20
        assert run(model, problems(20), roomy).plan.cached == job.done


def test_a_locked_store_can_be_read_and_is_not_paid_into(filled, server, monkeypatch):
    monkeypatch.setattr("statebench_core.runs.database.BUSY_SECONDS", 0.05)
    with closing(sqlite3.connect(filled, isolation_level=None)) as other, closing(Store()) as store:
        other.execute("BEGIN IMMEDIATE")
        assert "locked by another program" in run(remote(server, "ollama"), problems(), store).failure
        assert (len(list(store.trials())), server.calls) == (3, [])


def test_a_read_only_store_is_not_paid_into(store, server):
    # File modes would not stop a test that runs as root.
    store._select("PRAGMA query_only = ON")
    assert "Make its folder writable" in run(remote(server, "ollama"), problems(), store).failure
    assert server.calls == []


def overwrite_after_first_page(path):
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("Not a database. " * 100), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "damaged"),
        (overwrite_after_first_page, "damaged"),
        (lambda path: execute(path, "DROP TABLE calls"), "damaged"),
        (lambda path: execute(path, "UPDATE calls SET option_scores = '[['"), "damaged"),
        (lambda path: execute(path, "UPDATE calls SET reply = CAST(x'ff' AS TEXT)"), "damaged"),
        (lambda path: execute(path, "PRAGMA user_version = 99"), "newer workbench"),
        (lambda path: execute(path, "PRAGMA application_id = 1"), "another program's database"),
    ],
)
def test_an_unusable_store_gets_one_message_and_is_left_as_it_is(filled, cli, spoil, message):
    spoil(filled)
    before = filled.read_bytes()
    for arguments in (("run", "baseline/exact", *ONE), ("results", "--json")):
        finished = cli(*arguments)
        [said] = finished.err.splitlines()
        assert (finished.code, message in said, "STATEBENCH_HOME" in said) == (2, True, True)
    assert filled.read_bytes() == before


def test_damage_met_while_building_a_table_is_explained_too(filled):
    with closing(Store()) as store:
        execute(filled, "DROP TABLE run_trials")
        with pytest.raises(WorkbenchError, match="damaged"):
            store.table(["outcome"], "any")


@pytest.mark.parametrize("obstacle", [Path.touch, lambda home: (home / "store.sqlite").mkdir(parents=True)])
def test_a_home_that_cannot_be_written_names_the_way_out(cli, obstacle):
    obstacle(Path("home"))
    finished = cli("run", "baseline/exact", *ONE)
    assert (finished.code, "STATEBENCH_HOME" in finished.err) == (2, True)


def test_without_torch_only_local_models_are_missing(cli, monkeypatch):
    monkeypatch.setattr("statebench_core.extras.find_spec", lambda _: None)
    finished = cli("run", "hf/openai-community/gpt2", *ONE)
    assert (finished.code, "pip install" in finished.err) == (2, True)
    assert cli("run", "baseline/exact", *ONE).code == 0
