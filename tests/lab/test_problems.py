import pytest

from statebench_core.errors import WorkbenchError
from statebench_core.lab.curriculum import (
    standard_lengths,
    standard_test,
    training_batches,
    validation_problems,
)
from statebench_core.lab.encoding import UNSET, actions, encode, states
from statebench_core.lab.recipe import Recipe
from statebench_core.problems.problem import make_problem
from statebench_core.problems.tiers import TIERS
from statebench_core.problems.trace import COPY
from tests.helpers import flat_spec


def contents(programs):
    return {tuple(program.lines()) for program in programs}


@pytest.mark.parametrize("tier", TIERS)
def test_a_token_is_its_statement_and_the_target_is_the_state_after_it(tier):
    recipe = Recipe.of("gdn-signed", tier)
    programs = validation_problems(recipe, 40)
    pairs = {pair for p in programs for pair in zip(p.lines(), encode(p, recipe).tolist(), strict=True)}
    assert len(pairs) == len(dict(pairs)) == len({token for _, token in pairs})
    assert all(0 <= token < recipe.registers * actions(recipe) for _, token in pairs)
    for count, state in enumerate(states(programs[0]).tolist(), start=1):
        assert state == [UNSET if value is None else value for value in programs[0].state_after(count)]


def test_training_validation_and_test_problems_are_disjoint():
    recipe = Recipe.of("gdn-signed", "general", length=16, steps=100)
    training = contents(program for batch in training_batches(recipe) for program in batch)
    validation = contents(validation_problems(recipe, 16))
    specs = (flat_spec(length=16, values=8, index=index, sealed=index % 2 == 1) for index in range(200))
    test = contents(make_problem(spec).trace for spec in specs)
    assert len(training | validation | test) == len(training) + len(validation) + len(test)


def test_architectures_share_their_problems_and_never_pass_the_training_length():
    first, second = (
        list(training_batches(Recipe.of(architecture, "general", steps=200, batch=1, length=20)))
        for architecture in ("gdn-signed", "transformer-rope")
    )
    assert list(map(contents, first)) == list(map(contents, second))
    assert (first[0][0].length, max(batch[0].length for batch in first)) == (8, 20)


def test_the_standard_test_reaches_250_times_the_training_length_except_for_attention():
    recurrent, hybrid = Recipe.of("gdn-signed", "general"), Recipe.of("hybrid-signed", "general")
    assert standard_test(recurrent).lengths[-1] == 250 * recurrent.length
    assert list(standard_test(hybrid).lengths) == standard_lengths(hybrid)[:-2]


def test_a_ten_layer_hybrid_has_attention_fifth_and_tenth():
    layers = Recipe.of("hybrid-signed", "general", layers=10).attention_layers
    assert [number for number, attention in enumerate(layers, start=1) if attention] == [5, 10]


@pytest.mark.parametrize(
    ("architecture", "changes", "message"),
    [
        ("gdn-singed", {}, "Did you mean 'gdn-signed'"),
        ("gdn-signed", {"steps": 0}, "Steps must be"),
        ("gdn-signed", {"width": 50}, "multiple of 12"),
        ("gdn-signed", {"learning_rate": float("nan")}, "learning rate"),
        ("gdn-signed", {"sealed_share": 1.5}, "sealed share"),
        ("hybrid-signed", {"layers": 1}, "at least 2 layers"),
    ],
)
def test_a_bad_recipe_says_what_to_change(architecture, changes, message):
    with pytest.raises(WorkbenchError, match=message):
        Recipe.of(architecture, "general", **changes)


def test_polishing_is_at_the_training_length_and_half_its_problems_are_pure_swaps():
    recipe = Recipe.of("gdn-signed", "general", steps=4, polish=3)
    polishing = list(training_batches(recipe))[4:]
    assert [{program.length for program in batch} for batch in polishing] == [{64}] * 3
    copies = [(program.kinds == COPY).sum() for program in polishing[0][8:]]
    assert min(copies) >= 62
