"""The shipped results are complete, and are what the shipped code and weights give."""

from dataclasses import replace
from itertools import islice, product

import pytest

from statebench_core.analysis.horizon.fit import BEYOND, FOUND
from statebench_core.analysis.results import Results
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.lab.checkpoints import available_models, read_logs, shipped_folder
from statebench_core.lab.curriculum import LONGEST_ATTENTION_TEST, standard_test
from statebench_core.lab.recipe import ARCHITECTURES, Recipe
from statebench_core.models.base import Channel, Request
from statebench_core.problems.tiers import TIERS
from statebench_core.running.lookup import find_model
from statebench_core.teaching.lab_results import DESIGNS, NOT_RUN, lab_horizons, lab_points, network_label, score_table
from statebench_core.views.lab_notes import holds_to

LOGS = read_logs(shipped_folder())
POLISHED = {name: log for name, log in LOGS.items() if log.recipe.polish}
UNPOLISHED = {name: log for name, log in LOGS.items() if not log.recipe.polish}


@pytest.fixture(scope="module")
def results():
    return Results(None)


@pytest.fixture(scope="module")
def points(results):
    return lab_points(results.frame(), UNPOLISHED, {})


def test_the_released_networks_keep_their_results(points):
    seeds = points.groupby(["series", "tier"])["seed"].nunique().to_dict()
    papers = [DESIGNS[name] for name in ARCHITECTURES if name != "deltaproduct"]
    assert seeds == {cell: 3 if cell[1] == "general" else 1 for cell in product(papers, TIERS)}
    at_40 = points[
        (points["series"] == DESIGNS["gdn-signed"]) & (points["tier"] == "general") & (points["length"] == 2_560)
    ]
    assert at_40.sort_values("seed")["score"].tolist() == ["29/50", "19/50", "42/50"]


@pytest.mark.parametrize("sealed", [False, True])
def test_a_length_is_left_out_only_after_two_failures_or_for_attention(results, sealed):
    points = lab_points(results.frame(), POLISHED, {}, sealed)
    assert set(product(DESIGNS.values(), TIERS)) <= set(zip(points["series"], points["tier"], strict=True))
    for model, curve in points.groupby("model"):
        run, left_out = curve[curve["score"] != NOT_RUN], curve[curve["score"] == NOT_RUN]
        assert set(run["scored"]) == {50}
        if not (run["accuracy"].tail(2) < 0.1).all():
            assert (left_out["length"] > LONGEST_ATTENTION_TEST).all()
            assert left_out.empty or not LOGS[model.removeprefix("lab/")].recipe.recurrent


def test_the_recorded_recipes_are_the_defaults_or_the_documented_changes():
    for name, log in LOGS.items():
        recipe = log.recipe
        changes = {"polish": 7_000} if "-long" in name else {}
        if name in UNPOLISHED:
            changes = {"polish": 0, "sealed_share": 0} | ({"layers": 2} if recipe.tier == "general" else {})
        assert recipe == Recipe.of(recipe.architecture, recipe.tier, seed=recipe.seed, **changes)


def test_no_two_networks_of_a_tier_have_the_same_label():
    assert len({(log.recipe.tier, network_label(log.recipe)) for log in LOGS.values()}) == len(LOGS)


def test_the_checkpoints_stay_under_eight_megabytes():
    assert 0 < sum(path.stat().st_size for path in shipped_folder().iterdir()) < 8_000_000


@pytest.mark.parametrize("name", [name for name in available_models() if name in LOGS and "seed" not in name])
def test_the_shipped_weights_give_the_recorded_replies(results, name):
    pytest.importorskip("torch")
    model, frame = find_model(f"lab/{name}"), results.frame()
    trials = frame[(frame["model"] == model.name) & ~frame["sealed"]].set_index("problem_id")["trial_id"]
    for prompt in islice(standard_test(model.recipe), 2):
        recorded = results.trial(trials[prompt.problem.problem_id])
        assert model.answer(Request.of(prompt, GENERATE), Channel()).text == recorded.call.reply.text


def test_a_horizon_lies_between_the_last_pass_and_the_first_failure(points):
    horizons = lab_horizons(points).set_index("model")
    breaking, lasting = horizons.loc["lab/hybrid-signed-general"], horizons.loc["lab/gdn-signed-aperiodic"]
    assert (breaking["status"], lasting["status"], lasting["multiple"]) == (FOUND, BEYOND, 250)
    assert 1 < breaking["multiple"] < 4


def test_a_summary_stops_at_the_first_failing_length_and_shows_the_spread_of_seeds(points):
    curves = points[(points["tier"] == "general") & (points["series"] == DESIGNS["gdn-signed"])]
    dips = ((curves["seed"] == 1) & (curves["length"] == 256)) | (curves["length"] == 2_560)
    assert "to length 640 at best, 64 at worst**: Memory that can flip" in holds_to(curves.assign(accuracy=1.0 - dips))
    assert "at no length" in holds_to(curves.assign(accuracy=0.5))


def test_a_users_model_is_labelled_with_what_differs_and_left_out_until_tested(results):
    usual = LOGS["gdn-signed-general"]
    longer = replace(usual, recipe=replace(usual.recipe, length=256))
    own = lab_points(results.frame(), {}, {"gdn-signed-general": longer, "untested": usual})
    assert score_table(own)["model"].tolist() == ["gdn-signed-general (trained to 256)"]
