"""The store: what it keeps, rescoring, and each way in which its file can be unusable."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Barrier, Event

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.models.base import Reply
from statebench_core.models.function import FunctionModel
from statebench_core.running.lookup import find_model
from statebench_core.store.exchange.export import export_trials
from statebench_core.store.exchange.importing import import_trials
from statebench_core.store.store import Store
from tests.models.asking import problems, remote, run, start, until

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
        for trial in (next(reopened.trials(job.run.run_id)), reopened.trial(job.tally.latest.trial_id)):
            assert replace(trial, format=job.tally.latest.format) == job.tally.latest
            assert trial.format.definition == job.tally.latest.format.definition


def test_the_first_reply_to_a_request_stands(store):
    job = run(EXACT, problems(), store)
    rival = job.tally.latest.answered(replace(job.tally.latest.call, reply=Reply("ANSWER: a = 1000")))
    assert store.save([(job.run, rival), (job.run, replace(job.tally.latest, call=None))]) == 0
    assert [trial.call for trial in store.trials()] == [job.tally.latest.call]
    assert list(store.table()["outcome"]) == ["correct"]


def test_deleting_a_run_keeps_what_another_shares(store):
    small, large = (run(EXACT, problems(size), store) for size in (2, 3))
    store.delete_run(large.run.run_id)
    assert {each.run_id: size for each, size in store.runs().items()} == {small.run.run_id: 2}
    assert (len(list(store.trials())), store.call(large.tally.latest.call_key)) == (2, None)


def test_a_better_reader_rescores_stored_replies_without_a_call(server, monkeypatch):
    with monkeypatch.context() as earlier, closing(Store()) as store:
        earlier.setattr("statebench_core.store.store.READER_VERSION", 0)
        earlier.setattr("statebench_core.scoring.score.read_state", lambda *_: None)
        earlier.setattr("statebench_core.store.store._PAGE", 2)
        assert run(remote(server, "ollama"), problems(5), store).outcomes == {"unparsed": 5}
    monkeypatch.setattr("statebench_core.store.store._PAGE", 2)
    with closing(Store()) as store:
        assert store.table()[["outcome", "variable_accuracy"]].to_numpy().tolist() == [["correct", 1.0]] * 5
    assert len(server.calls) == 5


def test_several_programs_can_create_the_store_at_once():
    with ThreadPoolExecutor(6) as pool:
        stores = list(pool.map(lambda _: Store(), range(6)))
    assert [store.runs() for store in stores] == [{}] * 6


def fill_disk(store):
    # SQLite reports a file at its page limit exactly as it does a full disk.
    store._select("PRAGMA max_page_count = 1")


def lock(store):
    other = sqlite3.connect(store.path, isolation_level=None, check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    return other


def run_into_fault(store, fault):
    """Eight of twenty replies are saved. The fault strikes while the next four are in flight."""
    asked, struck = [], []
    together = Barrier(4, action=lambda: len(asked) == 12 and struck.append(fault(store)))

    def answer(prompt):
        asked.append(prompt)
        together.wait(60)
        return "x" * 20_000

    model = FunctionModel(answer, "1")
    job = run(model, problems(20), store, concurrency=4)
    for connection in filter(None, struck):
        connection.close()
    assert (job.done, len(asked)) == (8, 12)
    return job, model, asked


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "cause"), [(fill_disk, "disk is full"), (lock, "locked by another program")])
def test_a_store_that_fails_during_a_run_costs_no_reply(monkeypatch, fault, cause):
    monkeypatch.setattr("statebench_core.store.database.BUSY_SECONDS", 0.05)
    with closing(Store()) as store:
        job, model, asked = run_into_fault(store, fault)
    assert cause in job.failure
    assert f"4 replies were set aside in {store.path}-unsaved," in job.failure
    with closing(Store()) as mended:
        resumed = run(model, problems(20), mended, concurrency=4)
        assert (resumed.plan.cached, {each.run_id: size for each, size in mended.runs().items()}) == (
            12,
            {job.run.run_id: 20},
        )
    assert len(asked) == len(set(asked)) == 20
    assert [path.name for path in mended.path.parent.iterdir()] == ["store.sqlite"]


@pytest.mark.slow
def test_stopping_while_the_store_is_locked_costs_no_reply(store):
    others = []

    def answer(prompt):
        others.append(lock(store))
        return "paid for"

    job = start(FunctionModel(answer, "1"), problems(2), store)
    until(lambda: others)
    until(lambda: not job.ledger.in_flight)
    job.stop()
    assert "1 reply was set aside" in job.wait().failure
    with closing(Store("elsewhere.sqlite")) as elsewhere:
        import_trials(next(store.path.parent.glob("*-unsaved/*")), elsewhere)
        assert [trial.reply for trial in elsewhere.trials()] == ["paid for"]
    others[0].close()
    until(lambda: job.settled)


def test_replies_that_cannot_be_set_aside_are_owned_up_to(store):
    store.path.with_name("store.sqlite-unsaved").touch()
    job, _, _ = run_into_fault(store, fill_disk)
    assert job.failure.endswith("4 replies were lost.")


def test_replies_stay_aside_while_the_disk_stays_full(store):
    _, model, _ = run_into_fault(store, fill_disk)
    with pytest.raises(WorkbenchError, match=r"disk is full.*same command again\.$"):
        run(model, problems(20), store)
    assert len(list(store.path.parent.glob("*-unsaved/*"))) == 4


def test_a_damaged_reply_that_was_set_aside_is_named(store):
    _, model, _ = run_into_fault(store, fill_disk)
    first = min(store.path.parent.glob("*-unsaved/*"))
    first.write_bytes(first.read_bytes()[:100])
    with pytest.raises(WorkbenchError, match=f"delete .*{first.name}"):
        run(model, problems(20), store)


@pytest.mark.slow
def test_an_import_that_fills_the_disk_changes_nothing(store):
    job = run(EXACT, problems(300, lengths=3))
    export_trials(Path("runs.jsonl"), ((job.run, trial) for trial in job.store.trials()))
    with closing(Store("roomy.sqlite")) as roomy:
        import_trials(Path("runs.jsonl"), roomy)
        [[pages]] = roomy._select("PRAGMA page_count")
    store._select(f"PRAGMA max_page_count = {pages - 10}")
    with pytest.raises(WorkbenchError, match="disk is full"):
        import_trials(Path("runs.jsonl"), store)
    assert (store.runs(), list(store.trials())) == ({}, [])


def test_a_run_waits_for_an_import_however_long_it_takes(store, monkeypatch):
    monkeypatch.setattr("statebench_core.store.database.BUSY_SECONDS", 0.01)
    earlier, began = run(EXACT, problems(seed=1)), Event()

    def slowly():
        began.set()
        time.sleep(0.3)
        yield earlier.run, earlier.tally.latest

    with Store() as impatient, ThreadPoolExecutor() as pool:
        importing = pool.submit(store.save, slowly(), is_long=True)
        began.wait(60)
        assert (run(EXACT, problems(2), impatient).done, importing.result()) == (2, 1)


@pytest.mark.slow
def test_reading_a_run_costs_the_same_however_many_others_there_are(store):
    def steps():
        counted = []
        store._database._connection.set_progress_handler(lambda: counted.append(1), 10)
        assert len(list(store.trials(job.run.run_id))) == 2
        store._database._connection.set_progress_handler(None, 0)
        return len(counted)

    job = run(EXACT, problems(2), store)
    alone = steps()
    run(EXACT, problems(200, lengths=3), store)
    assert steps() < 2 * alone


def test_a_locked_store_can_be_read_and_is_not_paid_into(filled, server, monkeypatch):
    monkeypatch.setattr("statebench_core.store.database.BUSY_SECONDS", 0.05)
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
            store.table(run_id="any")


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
