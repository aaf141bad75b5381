"""Stored replies of a server are reused only while the same model is behind its name."""

import pytest

import statebench_core as sb
from benchmarks.changed_server import GRIDS, check_alone
from statebench_core.running.run_settings import RunSettings
from tests.models.asking import make_plan, problems, start_run, until
from tests.models.planted_servers import always_wrong, saying
from tests.models.stand_in import Script, right_answer
from tests.planted import slipping

pytestmark = pytest.mark.filterwarnings("ignore:No reply is new", "ignore:Another model is behind")
PRICE = (10, 100)


def sweep(server, count=30, **settings):
    return sb.run("server/tiny", problems(count), base_url=server.url, **settings)


def checkup(server, **settings):
    settings = {"tiers": "general", "formats": "python", "max_length": 16} | settings
    return sb.checkup("server/tiny", base_url=server.url, **settings)


def probes(server):
    return sum(call.is_probe for call in server.calls)


def right_by_variant(**where):
    return (
        sb.results(**where).fillna({"variant": ""}).groupby("variant")["correct"].agg(["sum", "size"]).T.to_dict("list")
    )


def test_an_unchanged_server_keeps_its_replies_after_a_check_that_the_plan_shows(server, store):
    first = sweep(server)
    assert not probes(server)
    plan = make_plan("server/tiny", problems(30), store, base_url=server.url)
    assert (plan.new, plan.cached, len(server.calls)) == (0, 30, 30) and "Up to 24 calls" in repr(plan)
    with pytest.warns(UserWarning, match="found no change"):
        assert sweep(server)["trial_id"].tolist() == first["trial_id"].tolist()
    assert 0 < probes(server) <= 24 and len(server.calls) == 30 + probes(server)


def test_a_changed_server_is_asked_again_and_each_old_model_keeps_its_trials_and_its_run(server, store):
    sweep(server)
    server.default = Script(always_wrong)
    with pytest.warns(UserWarning, match="Another model is behind server/tiny"):
        assert not sweep(server)["correct"].any()
    server.default = Script(right_answer)
    assert sweep(server)["correct"].all()
    calls = len(server.calls) - probes(server)
    sweep(server)
    assert len(server.calls) - probes(server) == calls == 90
    now, first, second = sorted(results := right_by_variant())
    assert first.startswith("until 20") and second == f"{first} no. 2"
    assert [results[each] for each in (first, second, now)] == [[30, 30], [0, 30], [30, 30]]
    assert list(store.runs().values()) == [30, 30, 30]
    sb.import_results(sb.export_results("all.csv"), store="other.sqlite")
    assert right_by_variant(store="other.sqlite") == results


@pytest.mark.parametrize("max_length", [16, 32])
def test_a_checkup_gives_the_new_models_result_and_the_old_finding_stays(server, max_length):
    old = checkup(server)
    server.default = Script(always_wrong)
    new = checkup(server, max_length=max_length)
    assert not new.evidence.frame["correct"].any() and not new.evidence.age and probes(server) <= 24
    kept = sb.finding(old.evidence.run.run_id).evidence
    assert len(kept.frame) == len(old.evidence.frame) and kept.frame["correct"].all()


def test_a_change_is_found_when_only_a_later_round_reuses_replies(server, store):
    two = {"tiers": "general", "formats": "python", "max_length": 16, "base_url": server.url, "budget": 0.5}
    sb.checkup("server/other", **two, price=PRICE, max_output_tokens=100)
    server.default, spent_before = Script(always_wrong), server.bill(other=PRICE)
    found = sb.checkup("server/tiny", "server/other", **two, price=PRICE, other_price=PRICE, max_output_tokens=100)
    assert not found.evidence.frame["correct"].any() and found.evidence.frame["model"].nunique() == 2
    billed = server.bill(tiny=PRICE, other=PRICE)
    assert found.evidence.run.spent == pytest.approx(billed - spent_before)
    assert sum(run.spent for run in store.runs()) == pytest.approx(billed)


def test_what_a_server_says_of_itself_settles_it_with_no_call(server, store):
    server.listed = {"root": "org/model", "created": 1}
    sweep(server, 3)
    server.listed = {"root": "org/model", "created": 2}
    assert make_plan("server/tiny", problems(3), store, base_url=server.url).cached == 3
    server.listed = {"root": "org/model-awq"}
    plan = make_plan("server/tiny", problems(3), store, base_url=server.url)
    assert (plan.new, plan.cached) == (3, 0) and "another root" in repr(plan)
    sweep(server, 3)
    assert (len(server.calls), probes(server), len(right_by_variant())) == (6, 0, 2)


def test_a_gateway_that_names_another_model_has_changed_even_if_the_answers_have_not(server):
    for name in ("big-2025", "big-2026"):
        server.default = Script(raw=saying(model=name))
        with pytest.warns(UserWarning):
            assert set(sweep(server, 3)["answered_by"]) == {name}


def test_conversations_are_checked_by_their_last_turn(server):
    sweep(server, 12, turns=3)
    server.default = Script("ANSWER: a = 1000")
    assert not sweep(server, 12, turns=3)["correct"].any() and 0 < probes(server) <= 24


def test_a_variant_needs_no_check(server):
    for _ in range(2):
        sweep(server, 3, variant="q4")
    assert len(server.calls) == 3


def test_a_paid_check_is_priced_and_asking_again_needs_a_new_consent(server, store):
    sweep(server, price=PRICE, budget=50)
    server.default = Script(always_wrong)
    job = start_run("server/tiny", problems(30), store, RunSettings(base_url=server.url, price=PRICE))
    until(lambda: job.is_waiting)
    most, before = job.plan.check_cost, server.bill(tiny=PRICE)
    assert not probes(server) and "for the server check" in job.plan.cost
    job.approve()
    until(lambda: job.is_waiting)
    assert job.plan.new == 30 and 0 < server.bill(tiny=PRICE) - before <= most
    job.approve()
    assert job.wait(120).account.spent == pytest.approx(server.bill(tiny=PRICE) - before)
    assert sum(run.spent for run in store.runs()) == pytest.approx(server.bill(tiny=PRICE))


@pytest.mark.parametrize(
    ("script", "budget", "cause"),
    [
        (Script(headers=(("cf-aig-cache-status", "HIT"),)), 50, "replayed"),
        (Script(fault="overloaded"), 50, "overloaded"),
        (Script(), 0, "no room for the check"),
    ],
)
def test_replies_that_cannot_be_checked_are_not_reused_and_not_given_up(server, script, budget, cause):
    sweep(server, 3, price=PRICE, budget=50)
    server.default = script
    with pytest.raises(sb.WorkbenchError, match=f"are not reused.*{cause}"):
        sweep(server, 3, price=PRICE, budget=budget)
    assert right_by_variant() == {"": [3, 3]}


def test_a_finding_counts_the_replies_from_before_its_start_even_within_one_second():
    def study(count):
        return sb.slips(slipping(0), problems(count), version="1")

    first = study(1)
    older, second = len(first.evidence.frame), study(2)
    assert "older than this start" not in first.sentence
    assert f"older than this start: {older} of {len(second.evidence.frame)}," in second.sentence


def test_the_check_meets_its_targets_on_a_model_that_samples():
    grid = next(iter(GRIDS.values()))
    same, worse = ([check_alone(grid, factor, seed) for seed in range(100)] for factor in (1, 0.1))
    assert sum(is_caught for is_caught, _ in same) <= 10 and sum(is_caught for is_caught, _ in worse) >= 95
    assert max(calls for _, calls in same + worse) <= 24
