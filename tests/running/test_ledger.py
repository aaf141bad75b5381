"""One ledger. Each figure is compared with what the stand-in billed, at a dollar for a thousand output tokens."""

import subprocess
import sys
import time
from threading import Event
from types import SimpleNamespace

import pytest

import statebench_core as sb
from statebench_core.running.run_settings import RunSettings
from statebench_core.studies.horizon.study import Horizon
from statebench_core.studies.sweep.study import Sweep
from tests.models.asking import problems, run, start, start_run, until
from tests.models.stand_in import Script, right_answer

TERMS = {"price": (0, 1_000), "max_output_tokens": 100}
FLAGS = ("--price", "0,1000", "--max-output-tokens", 100, "--yes")
BILL, CEILING = 0.05, 0.1


@pytest.fixture(autouse=True)
def billing(server):
    server.default = Script(output_tokens=50)


@pytest.fixture
def clock(monkeypatch):
    """The ledger's own. It stands still until a test puts it forward."""
    clock = SimpleNamespace(now=time.monotonic(), monotonic=lambda: clock.now)
    monkeypatch.setattr("statebench_core.running.calls.ledger.time", clock)
    return clock


def test_a_budget_covers_the_whole_run_across_stops(server, store):
    sweep = Sweep(problems(40))
    server.queue(*[server.default] * 8, Script(output_tokens=50, gate=(gate := Event())))
    job = start("ollama/tiny", sweep, store, budget=1, **TERMS)
    server.wait_for_calls(9)
    job.stop()
    gate.set()
    assert (job.wait(120).status, job.done) == ("stopped", 9)
    for _ in range(2):
        job = run("ollama/tiny", sweep, store, budget=1, **TERMS)
    billed = BILL * len(server.calls)
    [stored] = store.runs()
    assert 1 - CEILING <= billed <= 1
    assert (job.account.dollars, stored.account.dollars) == pytest.approx((billed, billed))
    assert (job.status, job.done) == ("out of budget", len(server.calls))


def test_run_gives_each_start_its_budget_and_says_what_the_run_has_cost(server, cli):
    command = ("run", "ollama/tiny", "--tiers", "general", "--budget", 0.21, *FLAGS)
    assert "Spent $0.15" in cli(*command).err
    again = cli(*command)
    assert "This run so far: $0.15, which the budget leaves out" in again.err
    assert "Price: $0 in, $1000 out per million tokens, as given for ollama/tiny" in again.err
    assert len(server.calls) == 6


def test_failed_attempts_stay_counted_and_are_named_as_the_cause(server, cli):
    server.default = Script(ending="drop")
    said = [cli("horizon", "ollama/tiny", "--budget", 0.35, *FLAGS).err for _ in range(4)]
    assert len(server.calls) == 3
    assert sb.runs()["failed_cost"].tolist() == pytest.approx([0.3])
    assert all("dropped connections" in each and "Run again with a larger budget" not in each for each in said)


@pytest.mark.slow
def test_the_turns_of_unfinished_conversations_are_counted(server):
    for _ in range(3):
        found = sb.horizon("ollama/tiny", tiers="general", turns=4, budget=0.62, concurrency=4, **TERMS)
    billed = BILL * len(server.calls)
    assert billed <= 0.62
    assert f"has spent ${billed:.2f}" in found.sentence


@pytest.mark.slow
def test_the_same_budgeted_search_is_refused_in_a_second_terminal(server, store):
    server.default = Script(output_tokens=50, gate=(gate := Event()))
    job = start("ollama/tiny", Horizon(tiers="general"), store, budget=0.2, **TERMS)
    server.wait_for_calls(1)
    command = ["horizon", "ollama/tiny", "--base-url", server.url, "--tiers", "general", "--budget", 0.2, *FLAGS]
    second = subprocess.run([sys.executable, "-m", "statebench_core", *map(str, command)], capture_output=True)
    gate.set()
    job.wait(120)
    assert (second.returncode, b"going on in another terminal" in second.stderr) == (2, True)
    assert BILL * len(server.calls) <= 0.2


def test_a_search_that_is_stopped_with_calls_in_flight_is_stopped_and_has_one_total(server, store):
    server.default = Script(output_tokens=50, gate=(gate := Event()))
    job = start("ollama/tiny", Horizon(tiers="general"), store, concurrency=4, **TERMS)
    server.wait_for_calls(4)
    job.stop()
    gate.set()
    assert (job.wait(120).status, job.account.text) == ("stopped", "$0.20")
    found = sb.finding(job.run.run_id)
    assert (found.status, found.table["cost"].sum()) == ("stopped", pytest.approx(0.2))
    assert "has spent $0.20" in found.sentence


def test_calls_in_flight_are_in_the_store_before_they_are_sent_and_stay_there_if_abandoned(server, store, monkeypatch):
    monkeypatch.setattr("statebench_core.running.background.STOP_GRACE_SECONDS", 0.2)
    server.default = Script(ending="stall")
    job = start("ollama/tiny", problems(5), store, concurrency=3, **TERMS)
    server.wait_for_calls(3)
    assert [each.failed_cost for each in store.runs()] == pytest.approx([0.3])
    job.stop()
    job.stop()
    assert job.wait(120).account.text == "$0.00 on replies, and at most $0.30 on attempts that gave none"


def test_minutes_are_a_budget_that_covers_a_whole_study_and_loses_no_call(server, store, clock):
    def in_twenty_seconds(prompt):
        clock.now += 20
        return right_answer(prompt)

    server.default = Script(in_twenty_seconds)
    sweep = Sweep(problems(20))
    job = run("ollama/tiny", sweep, store, minutes=1)
    assert (job.status, job.done, len(server.calls)) == ("out of budget", 3, 3)
    assert "limit of 1 minutes" in job.failure
    assert (run("ollama/tiny", sweep, store, minutes=1).done, len(server.calls)) == (3, 3)
    assert run("ollama/tiny", Sweep(problems(20)), store, minutes=2).done == 6


@pytest.mark.parametrize(
    ("model", "terms", "may_cost"),
    [("ollama/tiny", {}, False), ("ollama/tiny", TERMS, True), ("server/tiny", {}, True)],
)
def test_a_reply_far_past_the_minutes_is_dropped_unless_it_may_cost(server, store, clock, model, terms, may_cost):
    server.queue(Script(), Script(gate=(gate := Event())))
    job = start(model, Sweep(problems(3)), store, minutes=10, concurrency=1, base_url=server.url, **terms)
    until(lambda: len(server.calls) == 2)
    clock.now += 11 * 60
    assert job.standing().text.startswith("The minutes are up. Waiting for 1 call")
    assert not job.wait(0.3).finished
    clock.now += 3 * 60
    if may_cost:
        assert not job.wait(0.3).finished
        gate.set()
    job.wait(120)
    gate.set()
    assert (job.status, job.done, "It dropped 1 call" in job.failure) == ("out of budget", 1 + may_cost, not may_cost)
    assert store.run(job.run.run_id).ending == "out of budget"


def test_the_time_left_of_a_search_is_that_of_its_minutes(server, store):
    server.queue(Script(), Script(gate=(gate := Event())))
    job = start_run("ollama/tiny", Horizon(tiers="general"), store, RunSettings(minutes=30))
    until(lambda: job.done == 1)
    assert job.standing() == ("at most 30 min left", 1, None)
    job.stop()
    gate.set()
    job.wait(120)


@pytest.mark.slow
def test_under_a_time_limit_the_hard_tiers_get_their_answer(monkeypatch, clock):
    def good_at_easy_tiers(prompt):
        clock.now += len(prompt) / 150
        return (
            "ANSWER: a = 1000"
            if "mod" in prompt or "TMP <- a" in prompt or "<- TMP" in prompt
            else right_answer(prompt)
        )

    monkeypatch.setattr("statebench_core.running.calls.ledger.Ledger._save", lambda *_, **__: None)
    found = sb.horizon(good_at_easy_tiers, version="1", minutes=4)
    assert found.status == "out of budget"
    assert found.table["status"].tolist()[:2] == ["beyond", "beyond"]
    # The hard tiers were settled on sealed problems, or they would not have stepped down.
    assert found.table["simple"].tolist() == [False, False, True, True]
