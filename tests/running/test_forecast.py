import pytest

import statebench_core as sb
from statebench_core.formats.tokens import estimate_tokens
from tests.models.stand_in import Script


@pytest.fixture
def model(server):
    return {"model": "server/tiny", "base_url": server.url, "price": (2, 10), "budget": 100}


def answer(server, model, length, output_tokens):
    """Its tokenizer makes twice as many tokens as we would guess."""
    (prompt,) = sb.Grid(tiers="general", lengths=length, problems=1)
    server.default = Script(input_tokens=2 * estimate_tokens(prompt.text()), output_tokens=output_tokens)
    return sb.run(prompts=prompt, **model)["cost"].item()


@pytest.mark.slow
@pytest.mark.parametrize("written", [lambda length: 40, lambda length: 30 * length], ids=["answers", "reasons"])
@pytest.mark.parametrize(("seen", "length"), [([16, 256], 64), ([16, 64], 512), ([32], 256), ([64, 256], 16)])
def test_the_expected_cost_follows_the_models_own_tokens(server, model, written, seen, length):
    grid = sb.Grid(tiers="general", lengths=length, problems=1)
    assert sb.plan(prompts=grid, **model).forecast is None
    for each in seen:
        answer(server, model, each, written(each))
    plan = sb.plan(prompts=grid, **model)
    assert plan.forecast.cost == pytest.approx(answer(server, model, length, written(length)), rel=0.05)
    assert ("at other lengths" in plan.cost) == (length != 64)
    assert "at most" in plan.cost


def test_other_settings_count_only_until_there_are_replies_with_these(server, model):
    grid = sb.Grid(tiers="general", lengths=16, problems=1, seed=1)
    answer(server, model | {"stepwise": True}, 16, 5_000)
    assert "or settings" in sb.plan(prompts=grid, **model).cost
    cost = answer(server, model, 16, 50)
    assert sb.plan(prompts=grid, **model).forecast.cost == pytest.approx(cost, rel=0.05)
    assert sb.plan(prompts=grid, **model | {"model": "server/other"}).forecast is None


def test_no_reply_is_expected_to_pass_the_output_cap(server, model):
    model |= {"max_output_tokens": 1_000, "price": (0, 10)}
    answer(server, model, 16, 900)
    assert sb.plan(prompts=sb.Grid(tiers="general", lengths=900, problems=3), **model).forecast.cost == 0.03
