"""During a run: concurrency, stopping, resuming, and processes that share a store or die."""

import signal
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from threading import Event

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.models.function import FunctionModel
from statebench_core.running.calls.attempts import FIRST_BACKOFF_SECONDS, MAX_ATTEMPTS
from statebench_core.running.lookup import find_model
from statebench_core.running.rounds import Batch, Round, Work
from statebench_core.running.workers import OUTAGE_FAILURES
from statebench_core.store.store import Store
from tests.models.asking import ask, problems, remote, run, start, until
from tests.models.stand_in import Script


def test_no_more_calls_are_in_flight_than_asked_for(server):
    server.default = Script(gate=(gate := Event()))
    job = start(remote(server, "ollama"), problems(12), concurrency=3)
    server.wait_for_calls(3)
    job.wait(0.1)
    gate.set()
    assert (job.wait(120).outcomes, server.most_in_flight) == ({"correct": 12}, 3)


def test_a_rerun_tries_again_only_what_failed(server, store):
    server.queue(Script(), Script(""), Script(fault="overflow"), Script(ending="cap"), Script("No idea."))
    first = run(remote(server, "ollama"), problems(5), store)
    assert first.outcomes == dict.fromkeys(["correct", "error", "too-long", "cut-off", "unparsed"], 1)
    second = run(remote(server, "ollama"), problems(5), store, name="Second try")
    assert [call.prompt for call in server.calls[5:]] == [call.prompt for call in server.calls[1:3]]
    assert (second.plan.new, second.plan.cached) == (2, 3)
    assert [trial.outcome for trial in store.trials()] == ["correct"] * 3 + ["cut-off", "unparsed"]
    assert [(run.name, size) for run, size in store.runs().items()] == [("Second try", 5)]


def test_repeats_are_separate_calls(store):
    numbers = count()
    run(FunctionModel(lambda _: f"Reply {next(numbers)}", "1"), problems(), store, repeats=5)
    assert [trial.reply for trial in store.trials()] == [f"Reply {number}" for number in range(5)]


def test_two_runs_at_once_pay_for_a_request_once(server, store):
    server.default = Script(gate=(gate := Event()))
    jobs = [start(remote(server, "ollama"), problems(size), store, concurrency=4) for size in (3, 4)]
    server.wait_for_calls(4)
    gate.set()
    assert [job.wait(120).done for job in jobs] == [3, 4]
    assert len(server.calls) == len(list(store.trials())) == 4


def test_stop_keeps_what_arrived_and_a_stuck_call_does_not_hold_up_the_next_run(server, store, monkeypatch):
    monkeypatch.setattr("statebench_core.running.background.STOP_GRACE_SECONDS", 0.05)
    server.queue(Script(), Script(ending="stall"))
    job = start(remote(server, "ollama"), problems(4), store)
    until(lambda: job.done == 1 and len(server.calls) == 2 and job.tally.channel.text)
    job.stop()
    assert job.wait(120).finished
    assert len(list(store.trials())) == 1
    assert run(remote(server, "ollama"), problems(4), store).outcomes == {"correct": 4}
    assert not job.settled


def test_stop_ends_a_wait_between_attempts(server):
    server.default = Script(fault="rate-limit", headers=(("Retry-After", "250"),))
    job = start(remote(server, "ollama"))
    until(lambda: "Trying again in 250 s" in job.tally.channel.status)
    job.stop()
    until(lambda: job.settled)
    assert (len(server.calls), job.failure) == (1, "")


def test_an_outage_ends_the_run(server):
    server.default = Script(fault="overloaded")
    job = run(remote(server, "ollama"), problems(100))
    assert "Run again later" in job.failure
    assert len(server.calls) == OUTAGE_FAILURES * MAX_ATTEMPTS


def test_text_that_is_not_valid_unicode_is_still_saved(store):
    def broken(prompt):
        raise ValueError("half \ud83d")

    assert ask(FunctionModel(lambda _: "half \ud83d\0", "1"), problems(), store, name="\udcff").outcome == "unparsed"
    assert ask(FunctionModel(broken, "1"), problems(), store).outcome == "error"
    assert [(trial.reply, trial.reason[-6:]) for trial in store.trials()] == [("half ?\0", ""), ("", "half ?")]


def test_a_fault_of_our_own_ends_the_run_with_a_message(monkeypatch):
    model = find_model("baseline/exact")
    monkeypatch.setattr(model, "answer", lambda *_: 1 / 0)
    assert "unexpected ZeroDivisionError" in run(model).failure


def command(server, size, *flags):
    grid = ["--tiers", "general", "--lengths", "8", "--problems", str(size)]
    return ["run", "ollama/tiny", "--base-url", server.url, *grid, *flags]


def test_errors_are_counted_beside_the_score_and_exit_1(server, cli):
    server.queue(Script(), Script(""), Script(fault=(413, None, None, "Too \x1b[2Jbig")))
    finished = cli(*command(server, 3))
    assert finished.code == 1
    assert "3 of 3 trials: 1 correct, 1 error, 1 too-long." in finished.err
    assert "\x1b" not in finished.err
    assert cli(*command(server, 3)).code == 0


def test_a_stop_saves_the_paid_calls_in_flight_and_starts_no_more(server, store):
    server.default = Script(gate=(gate := Event()))
    job = start(remote(server, "openai"), problems(20), store)
    server.wait_for_calls(8)
    job.stop()
    assert "Stopping after 8 calls in flight, which may cost up to $" in job.standing().text
    gate.set()
    assert (job.wait(120).done, len(server.calls)) == (8, 8)
    assert (run(remote(server, "openai"), problems(20), store).done, len(server.calls)) == (20, 20)


def test_a_second_stop_abandons_them_and_counts_what_they_may_cost(server, store, monkeypatch):
    monkeypatch.setattr("statebench_core.running.background.STOP_GRACE_SECONDS", 0.05)
    server.default = Script(ending="stall")
    job = start(remote(server, "ollama", max_output_tokens=1_000), problems(5), store, price=(0, 1_000), concurrency=2)
    server.wait_for_calls(2)
    job.stop()
    assert not job.wait(0.2).finished
    job.stop()
    assert (job.wait(120).done, [run.failed_cost for run in store.runs()]) == (0, [2.0])


def test_retries_outlast_a_limit_that_is_counted_by_the_minute():
    assert sum(FIRST_BACKOFF_SECONDS * 2**attempt for attempt in range(MAX_ATTEMPTS - 1)) > 60


def test_a_run_in_progress_cannot_be_deleted_from_any_program(server, store):
    server.queue(Script(), Script(gate=(gate := Event())))
    job = start(remote(server, "ollama"), problems(2), store)
    until(lambda: job.done == 1)
    with Store() as elsewhere:
        for opened in (store, elsewhere):
            with pytest.raises(WorkbenchError, match="still going"):
                opened.delete_run(job.run.run_id)
        gate.set()
        job.wait(120)
        elsewhere.delete_run(job.run.run_id)
    assert store.runs() == {}


class Doubling(Work):
    name = label = "doubling"
    stored_options = dict

    def rounds(self, progress):
        for doublings in count():
            yield Round([Batch(problems(lengths=4 * 2**doublings))])
            if progress.answers()[0].outcome != "correct":
                return


def test_a_study_chooses_each_round_from_the_trials_so_far_under_one_run(store):
    job = run("baseline/window-20", Doubling(), store)
    assert [(trial.length, trial.outcome) for trial in job.trials()] == [(4, "correct"), (8, "correct"), (16, "wrong")]
    assert [(run.name, size) for run, size in store.runs().items()] == [("window-20, generate, doubling", 3)]


def test_one_consent_and_one_budget_cover_every_round(server, store):
    server.default = Script(output_tokens=999)
    job = run(remote(server, "ollama", max_output_tokens=1_000), Doubling(), store, price=(0, 1_000), budget=3.5)
    assert (job.done, job.status, len(server.calls)) == (3, "out of budget", 3)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals.")
@pytest.mark.slow
def test_ctrl_c_waits_for_paid_calls_and_a_second_one_abandons_them(server, store):
    server.queue(Script(gate=(gate := Event())), Script(ending="stall"))
    with statebench(command(server, 10, "--concurrency", "2", "--price", "1,1", "--yes")) as process:
        server.wait_for_calls(2)
        process.send_signal(signal.SIGINT)
        assert any("waiting for 2 calls in flight" in line for line in process.stderr)
        gate.set()
        until(lambda: list(store.trials()))
        process.send_signal(signal.SIGINT)
        assert any("Abandoning 1 call in flight, which may cost up to $" in line for line in process.stderr)
        assert (process.wait(120), len(server.calls)) == (130, 2)


@contextmanager
def statebench(arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "statebench_core", *arguments], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals.")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_after_ctrl_c_or_a_kill_only_the_calls_in_flight_are_repeated(server, store, cli, ending):
    server.queue(*[Script()] * 5, *[Script(ending="stall")] * 2)
    arguments = command(server, 10, "--concurrency", "2")
    with statebench(arguments) as process:
        server.wait_for_calls(7)
        process.send_signal(getattr(signal, ending))
        _, said = process.communicate(timeout=120)
    if ending == "SIGINT":
        assert (process.returncode, "What had arrived is saved" in said, "Traceback" in said) == (130, True, False)
    assert len(list(store.trials())) == 5
    assert cli(*arguments).code == 0
    prompts = [call.prompt for call in server.calls]
    assert {prompt for prompt in prompts if prompts.count(prompt) > 1} == set(prompts[5:7])
    assert [trial.outcome for trial in store.trials()] == ["correct"] * 10


@pytest.mark.slow
def test_two_processes_write_to_one_store_at_once(server, store):
    server.default = Script(gate=(gate := Event()))
    before = store.version()
    with statebench(command(server, 60, "--concurrency", "4", "--seed", "1")) as process:
        job = start(remote(server, "ollama"), problems(60), store, concurrency=4)
        server.wait_for_calls(8)
        gate.set()
        process.communicate(timeout=120)
    assert (process.returncode, job.wait(120).failure) == (0, "")
    assert list(store.runs().values()) == [60, 60]
    assert store.version()[1] != before[1]
