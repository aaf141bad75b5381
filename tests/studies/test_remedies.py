import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.formats.asking.protocol import STEPWISE
from statebench_core.models.function import FunctionModel
from statebench_core.studies.remedies import PLAIN, REMEDIES, RemedyTrial, gains
from tests.models.asking import problems, remote, run
from tests.models.stand_in import Script, right_answer


def trying(*names, count=8):
    return RemedyTrial(list(problems(count, lengths=12)), [REMEDIES[name] for name in names])


@pytest.mark.slow
def test_a_planted_remedy_is_found_and_a_useless_one_is_not(store):
    model = FunctionModel(lambda prompt: right_answer(prompt) if STEPWISE in prompt else "ANSWER: a = 1000", "1")
    study = trying("stepwise", "check")
    comparison, extra = gains(run(model, study, store), study.labels)
    rows = comparison.gaps().set_index("side")
    assert rows["gap"].to_dict() == {PLAIN: 0, "working step by step": 1, "a request to check": 0}
    assert (rows["low"] > 0).tolist() == [False, True, False]
    assert extra["a request to check"] == "about +10 tokens"


@pytest.mark.slow
def test_one_plan_prices_them_all_and_a_stop_at_the_budget_leaves_pairs(server, store):
    server.default = Script(output_tokens=999)
    study = trying("check", "system")
    job = run(remote(server, "ollama", max_output_tokens=1_000), study, store, price=(0, 1_000), budget=6.5)
    assert (job.plan.new, job.plan.most_cost, job.done) == (24, 24, 6)
    assert gains(job, study.labels)[0].accuracy["scored"].tolist() == [2, 2, 2]


def test_a_conversations_tokens_count_every_turn(store):
    study = trying("turns", count=2)
    job = run("baseline/exact", study, store)
    plain, conversation = (trial.tokens for trial in job.trials[:2])
    assert int(gains(job, study.labels)[1]["a conversation of four turns"].split()[1]) > 1.5 * (conversation - plain)


def test_a_remedy_that_the_mode_cannot_carry_is_named(store):
    with pytest.raises(WorkbenchError, match="“Working step by step” cannot be tried"):
        run("baseline/exact", trying("examples", "stepwise"), store, mode="likelihood")
