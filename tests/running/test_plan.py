"""Before a run: what is new, what it costs, consent and the budget."""

import shlex
import sys
from dataclasses import replace
from threading import Event

import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.modes import GENERATE, LIKELIHOOD
from statebench_core.formats.asking.protocol import PLAIN_PROMPT, Message
from statebench_core.formats.loading import load_format
from statebench_core.models.base import Request
from statebench_core.models.function import FunctionModel
from statebench_core.models.pricing import dollars, find_tariff
from statebench_core.running.lookup import find_model
from statebench_core.store.condition import Setup
from statebench_core.store.trial import call_key
from tests.models.asking import MODELS, PAID, ask, make_plan, problems, remote, run, start, start_run, until
from tests.models.stand_in import Script, StandIn

ONE = ("--tiers", "general", "--lengths", 8, "--problems", 1)


def test_a_dry_run_shows_the_plan_and_needs_no_key(server, cli, store, monkeypatch):
    ask(remote(server, "openai", context_window=1024), problems(), store)
    monkeypatch.delenv("OPENAI_API_KEY")
    flags = ("--tiers", "general", "--lengths", "8,512", "--problems", 3, "--context-window", 1024)
    finished = cli("run", MODELS["openai"], *flags, "--dry-run")
    facts = dict(line.split(": ") for line in finished.out.splitlines())
    assert (finished.code, len(server.calls)) == (0, 1)
    assert (facts["New calls"], facts["Cached calls"], facts["Will not fit"]) == ("2", "1", "3")
    assert facts["Input tokens"].endswith("(estimate)")
    assert facts["Cost"].startswith("about $0.00")
    assert "expected from its 1 earlier reply, and at most $0.01" in facts["Cost"]


@pytest.mark.parametrize("provider", PAID)
def test_the_bill_lies_within_the_planned_range(server, provider):
    [prompt] = problems()
    for script in (Script(), Script(input_tokens=len(prompt.text()), output_tokens=32_000, reasoning_tokens=31_000)):
        server.default = script
        job = run(remote(server, provider))
        assert 0 < job.plan.least_cost <= job.account.dollars <= job.plan.most_cost
        assert job.account.dollars == job.tally.latest.call.cost


def test_a_bill_is_the_list_price_of_the_usage(server):
    server.default = Script(input_tokens=1_000, output_tokens=500, reasoning_tokens=400)
    assert ask(remote(server, "openai")).call.cost == pytest.approx((1_000 * 2 + 500 * 10) / 1e6)
    assert (dollars(0.000042), dollars(1234.5), dollars(0)) == ("$0.000042", "$1,234.50", "$0.00")


@pytest.mark.parametrize("name", ["anthropic/claude-of-next-year", "server/tiny"])
def test_an_unknown_price_is_never_zero_and_a_budget_asks_for_it(server, store, name):
    plan = make_plan(remote(server, name), problems(), store)
    assert plan.cost == "unknown"
    with pytest.raises(WorkbenchError, match="--price"):
        make_plan(remote(server, name), problems(), store, budget=1)
    assert ask(remote(server, name), budget=1, price=(2, 10)).call.cost > 0


@pytest.mark.parametrize(
    "flags", [("--budget", "nan"), ("--budget", -1), ("--price", 2), ("--price", "2,-1"), ("--concurrency", 0)]
)
def test_bad_terms_are_refused_before_any_call(server, cli, flags):
    finished = cli("run", MODELS["openai"], *ONE, "--yes", *flags)
    assert (finished.code, server.calls, len(finished.err.splitlines())) == (2, [], 1)


def test_a_paid_run_asks_first_and_a_cached_one_does_not(server, cli, monkeypatch):
    command = ("run", MODELS["openai"], *ONE)
    refused = cli(*command)
    assert (refused.code, "--yes" in refused.err) == (2, True)
    with monkeypatch.context() as terminal:
        terminal.setattr(sys.stdin, "isatty", lambda: True)
        terminal.setattr(sys.stdin, "readline", lambda *_: "n\n")
        declined = cli(*command)
    assert ("Go ahead?" in declined.err, declined.code, server.calls) == (True, 1, [])
    assert "Spent $" in cli(*command, "--yes").err
    assert (cli(*command).code, len(server.calls)) == (0, 1)


def test_a_paid_job_waits_for_consent_and_starts_once(server, store):
    approved, dropped = (start_run(MODELS["openai"], problems(seed=seed), store) for seed in (0, 1))
    until(lambda: approved.is_waiting and dropped.is_waiting)
    assert (server.calls, approved.plan.summary()["Budget"]) == ([], "none")
    dropped.stop()
    for job in (approved, approved, dropped):
        job.approve()
    until(lambda: approved.finished and dropped.finished)
    assert (approved.outcomes, dropped.run, len(server.calls)) == ({"correct": 1}, None, 1)


def test_a_free_job_runs_at_once_and_a_bad_one_says_why(store):
    free, bad = (start_run(name, problems(), store).wait(60) for name in ("baseline/exact", "baseline/nothing"))
    assert free.outcomes == {"correct": 1}
    assert "Unknown baseline" in bad.failure


def test_a_dry_run_writes_nothing(cli, tmp_path):
    assert "New calls: 1" in cli("run", "baseline/exact", *ONE, "--dry-run").out
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("flags", [("--concurrency", 257), ("--budget", -1), ("--name", "x" * 121)])
def test_bad_terms_are_refused_before_any_planning(cli, monkeypatch, flags):
    monkeypatch.setattr("statebench_core.running.planner.plan_round", lambda *_: pytest.fail("It began to plan."))
    finished = cli("run", "baseline/exact", "--problems", 20_000, *flags)
    assert (finished.code, flags[0][2:] in finished.err.lower()) == (2, True)


def test_money_lost_on_failed_attempts_is_stored_and_shown_apart(server, cli, store):
    server.queue(Script(ending="cut"), Script(output_tokens=500))
    finished = cli("run", "ollama/tiny", *ONE, "--price", "0,1000", "--max-output-tokens", 1000, "--yes")
    assert "Spent $0.50 on replies, and at most $1.00 on attempts that gave none." in finished.err
    assert [run.failed_cost for run in store.runs()] == [1.0]
    assert "at most $1.00 spent on failed attempts" in cli("runs").out


def test_cells_that_the_budget_never_reached_stay_in_the_table(server, cli):
    server.default = Script(output_tokens=999)
    terms = ("--price", "0,1000", "--max-output-tokens", 1000, "--budget", 1.5, "--yes")
    finished = cli("run", "ollama/tiny", "--tiers", "general", "--lengths", "8,16", "--problems", 2, *terms)
    header, short, long = (line.split() for line in finished.out.splitlines())
    assert (header[-1], short[-1], long[-1], "1/1" in short, "16" in long) == ("not_run", "1", "2", True, True)
    assert "would pay again for every answered prompt" in finished.err


def test_the_budget_holds_with_calls_in_flight(server, store):
    # Each call can cost a dollar, and does.
    server.default = Script(ending="cap", output_tokens=1_000, gate=(gate := Event()))
    terms = {"budget": 3.5, "concurrency": 8, "price": (0, 1_000)}
    job = start(remote(server, "ollama", max_output_tokens=1_000), problems(10), store, **terms)
    server.wait_for_calls(3)
    job.wait(0.2)
    gate.set()
    job.wait(120)
    assert (len(server.calls), job.account.dollars, job.outcomes) == (3, 3, {"cut-off": 3})
    assert job.status == "out of budget"
    assert "Stopped at the budget of $3.50" in job.failure


def test_what_a_call_did_not_use_goes_back_to_the_budget(server):
    server.default = Script(output_tokens=10)
    terms = {"budget": 1.5, "concurrency": 8, "price": (0, 1_000)}
    job = run(remote(server, "ollama", max_output_tokens=1_000), problems(10), **terms)
    assert (job.outcomes, job.account.dollars, server.most_in_flight) == ({"correct": 10}, pytest.approx(0.1), 1)


@pytest.mark.parametrize(
    ("script", "calls", "spent"),
    [
        (Script(ending="cut"), 2, 2),
        (Script(input_tokens=0), 2, 2),
        (Script(output_tokens="many"), 2, 2),
        (Script("", output_tokens=1_000), 2, 2),
        (Script(fault="rate-limit"), 21, 0),
    ],
)
def test_a_call_that_may_have_been_billed_counts_against_the_budget(server, script, calls, spent):
    server.default = script
    job = run(remote(server, "ollama", max_output_tokens=1_000), problems(3), budget=2.5, price=(0, 1_000))
    assert (len(server.calls), job.account.dollars) == (calls, spent)


def test_a_budget_of_nothing_sends_nothing(server, cli):
    flags = ("--base-url", server.url, "--mode", "likelihood", "--price", "1,1", "--budget", 0, "--yes")
    finished = cli("run", "server/tiny", *ONE, *flags)
    assert (finished.code, server.calls) == (1, [])
    assert "Stopped at the budget" in finished.err


def test_the_ceiling_allows_for_the_long_prompt_tariff(server):
    request = Request.of(next(iter(problems())), GENERATE)
    ceiling = find_tariff(remote(server, "openai")).ceiling(
        replace(request, messages=(Message("user", "7" * 300_000),)), 32_000
    )
    assert ceiling >= (300_000 * 4 + 32_000 * 15) / 1e6


def test_every_setting_changes_the_key(server, store, monkeypatch):
    def key(model, **planning):
        return list(make_plan(model, problems(), store, **planning).questions())[-1].key

    keys = []
    for provider in MODELS:
        keys += [
            key(remote(server, f"{provider}/tiny")),
            key(remote(server, f"{provider}/other")),
            key(remote(server, f"{provider}/tiny", effort="low")),
            key(remote(server, f"{provider}/tiny", effort="high")),
            key(remote(server, f"{provider}/tiny", max_output_tokens=99)),
            key(remote(server, f"{provider}/tiny"), mode="choice"),
            key(remote(server, f"{provider}/tiny"), repeats=2),
            key(remote(server, f"{provider}/tiny"), suffix="Be brief."),
        ]
    assert key(remote(server, "openai/tiny", api_key="another-key", timeout=5)) == keys[0]
    keys.append(key(remote(server, "ollama", context_window=100_000)))
    server.digest = "sha256:2"
    keys.append(key(remote(server, "ollama")))
    with StandIn() as elsewhere:
        elsewhere.redirect(monkeypatch)
        keys += [key(remote(elsewhere, f"{provider}/tiny")) for provider in MODELS]
    keys += [key(FunctionModel(str.upper, version)) for version in "12"]
    assert len(set(keys)) == len(keys)


def test_every_part_of_a_request_changes_the_key():
    request = Request.of(next(iter(problems())), LIKELIHOOD)
    changes = [
        {},
        {"messages": (Message("user", "other"),)},
        {"options": request.options[::-1]},
        {"format": load_format("python")},
    ]
    keys = {
        call_key(
            find_model("baseline/exact"),
            Setup("baseline/exact", "generate", "{}", PLAIN_PROMPT),
            replace(request, **change),
        )
        for change in changes
    }
    assert len(keys) == len(changes)


def test_the_command_kept_with_a_run_makes_the_same_run(server, cli, store):
    options = {"effort": "low", "max_output_tokens": 500, "context_window": 9_000, "suffix": "Be 'brief'."}
    job = run("ollama/tiny", problems(filler=0.5), store, mode="choice", repeats=2, **options)
    assert "Cached calls: 2" in cli(*shlex.split(job.run.command)[1:], "--dry-run").out
