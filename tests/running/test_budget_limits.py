"""A budget is used and never passed. Each figure is compared with what the stand-in billed."""

from threading import Event

import pytest

import statebench_core as sb
from statebench_core.running.run_settings import RunSettings
from statebench_core.store.store import Store
from tests.models.asking import MODELS, problems, run, start, start_run, until
from tests.models.planted_servers import sampling
from tests.models.stand_in import Script

pytestmark = pytest.mark.filterwarnings("ignore:Stopped at", "ignore:No reply is new")
# The default output cap costs $0.64 at this price.
DEAR = (4, 20)


@pytest.mark.parametrize("reply_tokens", [300, 4_000])
def test_a_checkup_of_two_dear_models_uses_its_dollar(server, reply_tokens):
    server.default = Script(sampling(40), output_tokens=reply_tokens, keeps_cap=True)
    terms = {"base_url": server.url, "price": DEAR, "other_price": (5, 25), "budget": 1}
    found = sb.checkup("server/tiny", "server/other", **terms)
    billed = server.bill(tiny=DEAR, other=(5, 25))
    assert 0.8 <= billed <= 1 and found.evidence.run.account.dollars == pytest.approx(billed)
    assert "cut-off" not in set(found.evidence.frame["outcome"])


def test_a_search_uses_a_budget_that_is_smaller_than_one_calls_ceiling(server):
    server.default = Script(sampling(40), output_tokens=1_000, keeps_cap=True)
    for _ in range(2):
        found = sb.horizon("ollama/tiny", tiers="general", price=DEAR, budget=0.5)
        assert 0.4 <= server.bill(tiny=DEAR) <= 0.5
        assert found.evidence.run.account.dollars == pytest.approx(server.bill(tiny=DEAR))
        assert len(server.calls) == len(found.evidence.frame)


@pytest.mark.parametrize("provider", MODELS)
def test_a_reply_that_a_lowered_cap_cut_off_is_paid_for_and_not_scored(server, store, provider):
    terms = {"price": (0, 20), **({"base_url": server.url} if provider == "server" else {})}
    server.default = Script(output_tokens=9_000, keeps_cap=True)
    job = run(MODELS[provider], problems(2), store, budget=0.25, **terms)
    assert [call.cap < 12_501 for call in server.calls] == [True] and job.outcomes == {"correct": 1}
    job = run(MODELS[provider], problems(2), short := Store(":memory:"), budget=0.1, **terms)
    assert job.status == "out of budget" and not list(short.trials())
    assert 0.08 <= job.account.spent == pytest.approx(server.usage[-1][2] * 20 / 1e6)
    assert run(MODELS[provider], problems(2), store, budget=5, **terms).outcomes == {"correct": 2}
    assert (sum(not call.is_probe for call in server.calls), server.calls[-1].cap) == (3, 32_000)


def test_one_call_goes_first_to_a_server_that_may_ignore_the_cap(server):
    server.default = Script(output_tokens=40_000, latency=0.05)
    job = run("server/tiny", problems(8), base_url=server.url, price=(0, 15), max_output_tokens=1_000, budget=1)
    assert len(server.calls) == 1 and job.account.dollars == server.bill(tiny=(0, 15)) == 0.6


def test_calls_overlap_once_the_first_has_kept_to_the_cap(server):
    server.queue(Script())
    server.default = Script(gate=(gate := Event()))
    job = start("server/tiny", problems(5), base_url=server.url, price=(0, 15), max_output_tokens=1_000, budget=1)
    server.wait_for_calls(5)
    gate.set()
    assert job.wait(120).outcomes == {"correct": 5}


@pytest.mark.parametrize("provider", ["server", "openai", "anthropic", "google"])
def test_a_stream_is_ended_once_it_passes_its_cap(server, provider):
    server.default = Script("and so on " * 1_000, ending="stall", pause=0.0001)
    address = {"base_url": server.url} if provider == "server" else {}
    job = run(MODELS[provider], price=(1, 15), max_output_tokens=50, budget=1, timeout=60, **address)
    assert job.outcomes == {"cut-off": 1} and 50 < len(job.tally.latest.reply.split()) < 3_000


def test_with_no_budget_a_memory_stops_at_the_ceiling_that_was_agreed(server, store):
    def eager(messages, ask):
        return [{"role": "user", "content": ask([{"role": "user", "content": f"{n}"}])} for n in range(10)]

    server.default = Script("OK", output_tokens=90)
    settings = RunSettings(memory=eager, turns=3, price=(0, 1_000), max_output_tokens=100)
    job = start_run("ollama/tiny", problems(2), store, settings)
    until(lambda: job.is_waiting)
    agreed = job.plan.most_cost
    job.approve()
    assert "that the plan gave as the most" in job.wait(120).failure and job.status == "out of budget"
    assert agreed - 0.1 <= job.account.dollars == pytest.approx(server.bill(tiny=(0, 1_000)))
    assert server.bill(tiny=(0, 1_000)) <= agreed


def test_the_plan_shows_the_price_of_each_model(server, cli):
    shown = cli("checkup", "openai/gpt-6-sol", "ollama/tiny", "--other-price", "3,7", "--dry-run").out
    assert "as listed for openai/gpt-6-sol; $3 in, $7 out per million tokens, as given for ollama/tiny" in shown
