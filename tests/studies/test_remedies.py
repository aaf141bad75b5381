import json

import pytest

import statebench_core as sb
from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.protocol import STEPWISE
from statebench_core.models.function import FunctionModel
from statebench_core.studies.finding import Evidence
from statebench_core.studies.remedies.study import PLAIN, Remedies
from tests.models.asking import problems, remote, run
from tests.models.stand_in import Script, right_answer


def trying(*names, count=8):
    return Remedies(problems(count, lengths=12), remedies=names)


@pytest.mark.slow
def test_a_planted_remedy_is_found_and_a_useless_one_is_not(store):
    model = FunctionModel(lambda prompt: right_answer(prompt) if STEPWISE in prompt else "ANSWER: a = 1000", "1")
    study = trying("stepwise", "check")
    finding = Evidence.of_job(run(model, study, store)).finding
    rows, extra = finding.table.set_index("remedy"), finding.shown.set_index("remedy")["extra"]
    assert rows["gap"].to_dict() == {PLAIN: 0, "working step by step": 1, "a request to check": 0}
    assert (rows["low"] > 0).tolist() == [False, True, False]
    assert extra["a request to check"] == "about +10 tokens"


@pytest.mark.slow
def test_one_plan_prices_them_all_and_a_stop_at_the_budget_leaves_pairs(server, store):
    server.default = Script(output_tokens=999)
    study = trying("check", "system")
    job = run(remote(server, "ollama", max_output_tokens=1_000), study, store, price=(0, 1_000), budget=6.5)
    assert (job.plan.new, job.plan.most_cost, job.done) == (24, 24, 6)
    assert Evidence.of_job(job).finding.table["scored"].tolist() == [2, 2, 2]


def test_a_conversations_tokens_count_every_turn(store):
    study = trying("turns", count=2)
    job = run("baseline/exact", study, store)
    plain, conversation = (trial.tokens for trial in job.trials()[:2])
    assert Evidence.of_job(job).finding.table["extra_tokens"].iloc[-1] > 1.5 * (conversation - plain)


def test_a_remedy_that_the_mode_cannot_carry_is_named(store):
    with pytest.raises(WorkbenchError, match="“Working step by step” cannot be tried"):
        run("baseline/exact", trying("examples", "stepwise"), store, mode="likelihood")


@pytest.mark.slow
def test_the_command_tries_all_that_the_mode_can_carry_on_sealed_problems(cli):
    finished = cli("remedies", "baseline/exact", "--mode", "likelihood", "--problems", 2, "--json")
    remedies = [json.loads(line)["remedy"] for line in finished.out.splitlines()]
    assert remedies == [PLAIN, "three solved examples", "a careful system prompt"]
    assert sb.results()["sealed"].all()
    assert "Unknown remedy 'prayer'" in cli("remedies", "baseline/exact", "--remedies", "prayer").err


@pytest.mark.slow
def test_a_stopped_trial_of_remedies_gives_no_verdict_and_loses_no_remedy(server):
    server.default = Script(output_tokens=999)
    terms = {"price": (0, 1_000), "max_output_tokens": 1_000, "budget": 2.5}
    with pytest.warns(UserWarning, match="Stopped at the budget"):
        found = sb.remedies("ollama/tiny", problems(4), remedies=["check", "system"], **terms)
    assert found.status == "out of budget"
    assert found.table["remedy"].tolist() == [PLAIN, "a request to check", "a careful system prompt"]
    assert "10 of its 12 trials have no reply" in found.sentence
    assert "0 for a careful system prompt" in found.sentence
    assert "no evidence" not in found.sentence
