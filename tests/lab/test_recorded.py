"""The shipped results are complete, and are what the shipped code and weights give."""

from dataclasses import replace
from itertools import islice, product

import pytest

from statebench_core.analysis.lab import NOT_RUN, lab_points, score_table
from statebench_core.analysis.results import Results
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.lab.checkpoints import read_logs, shipped_folder
from statebench_core.lab.curriculum import standard_test
from statebench_core.lab.recipe import ARCHITECTURES, Recipe
from statebench_core.models.base import Channel, Request
from statebench_core.problems.tiers import TIERS
from statebench_core.running.lookup import find_model
from statebench_core.views.lab_notes import holds_to


@pytest.fixture(scope="module")
def logs():
    return read_logs(shipped_folder())


@pytest.fixture(scope="module")
def results():
    return Results(None)


@pytest.fixture(scope="module")
def points(results, logs):
    return lab_points(results.frame(), logs, {})


def test_every_cell_has_fifty_problems_and_general_has_three_seeds(points):
    seeds = points.groupby(["series", "tier"])["seed"].nunique().to_dict()
    assert seeds == {cell: 3 if cell[1] == "general" else 1 for cell in product(ARCHITECTURES, TIERS)}
    too_costly = (points["length"] == 16_000) & ~points["series"].str.startswith("gdn")
    assert set(points.loc[too_costly, "score"]) == {NOT_RUN}
    assert set(points.loc[~too_costly, "scored"]) == {50}


def test_the_recorded_recipes_are_the_defaults(logs):
    for recipe in (log.recipe for log in logs.values()):
        assert recipe == Recipe.of(recipe.architecture, recipe.tier, seed=recipe.seed)


def test_the_checkpoints_stay_under_five_megabytes():
    assert 0 < sum(path.stat().st_size for path in shipped_folder().iterdir()) < 5_000_000


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_shipped_weights_give_the_recorded_replies(results, logs, architecture):
    pytest.importorskip("torch")
    model, frame = find_model(f"lab/{architecture}-general"), results.frame()
    trials = frame[frame["model"] == model.name].set_index("problem_id")["trial_id"]
    for prompt in islice(standard_test(model.recipe), 2):
        recorded = results.trial(trials[prompt.problem.problem_id])
        assert model.answer(Request.of(prompt, GENERATE), Channel()).text == recorded.call.reply.text


def test_a_summary_stops_at_the_first_failing_length_and_shows_the_spread_of_seeds(points):
    curves = points[(points["tier"] == "general") & (points["series"] == "gdn-signed")]
    dips = ((curves["seed"] == 1) & (curves["length"] == 256)) | (curves["length"] == 2_560)
    assert "to length 640 at best, 64 at worst**: gdn-signed" in holds_to(curves.assign(accuracy=1.0 - dips))
    assert "at no length" in holds_to(curves.assign(accuracy=0.5))


def test_a_users_model_is_labelled_with_what_differs_and_left_out_until_tested(results, logs):
    usual = logs["gdn-signed-general"]
    longer = replace(usual, recipe=replace(usual.recipe, length=256))
    own = lab_points(results.frame(), {}, {"gdn-signed-general": longer, "untested": usual})
    assert score_table(own)["model"].tolist() == ["gdn-signed-general (trained to 256)"]
