import re

import pandas as pd
import pytest

from statebench_core.analysis.accuracy import accuracy_by, counts_text, shortcut_advice
from statebench_core.analysis.curves import Layout, curve_points, placed, pooling_note
from statebench_core.analysis.paired.comparison import FormatComparison, compare_models
from statebench_core.analysis.results import Results, labelled, read_frame
from statebench_core.analysis.statistics import wilson
from statebench_core.errors import WorkbenchError
from statebench_core.formats.grid import Grid
from statebench_core.store.recorded import bundled_runs
from statebench_core.teaching.format_runs import reported_comparisons
from tests.helpers import record

GENERAL = Grid(tiers="general", lengths=8, problems=20)


def test_independent_trials_get_the_plain_wilson_interval(store):
    record(store, "baseline/last-write", GENERAL, mode="choice")
    [cell] = accuracy_by(read_frame(store), ["tier"]).itertuples()
    assert 0 < cell.right < 20
    assert (cell.low, cell.high) == pytest.approx(wilson(cell.right / 20, 20))


@pytest.mark.parametrize("metric", ["exact", "per-variable"])
def test_copying_every_row_does_not_narrow_the_interval(store, metric):
    record(store, "baseline/last-write", GENERAL, mode="choice")
    frame = read_frame(store)
    once, thrice = (accuracy_by(pd.concat([frame] * copies), ["tier"], metric) for copies in (1, 3))
    assert thrice[["low", "high"]].to_numpy() == pytest.approx(once[["low", "high"]].to_numpy())


def test_formats_that_always_agree_count_as_one(store):
    record(
        store, "baseline/last-write", Grid(tiers="general", lengths=128, problems=20, formats=["python", "spreadsheet"])
    )
    trials = placed(read_frame(store), Layout())
    [point] = curve_points(trials, Layout()).itertuples()
    assert (point.scored, point.high) == (40, pytest.approx(wilson(0, 20)[1]))
    assert "2 formats" in pooling_note(trials)


def test_errors_are_counted_beside_the_score_and_left_out_of_pairs(store):
    failing = {prompt.text() for prompt in list(GENERAL)[:5]}
    record(store, lambda prompt: "" if prompt in failing else "No idea.", GENERAL)
    record(store, "baseline/exact", GENERAL)
    frame = read_frame(store)
    assert counts_text(frame) == "40 attempted, 35 scored (15 unparsed), 0 too long, 5 errors"
    gap = compare_models(frame, "exact (algorithm)", "function/lambda").widest
    assert (gap.pairs, gap.reference.right, gap.side.right, gap.side.outcomes["error"]) == (15, 15, 0, 5)


def test_modes_filler_and_strictness_are_never_pooled(store):
    for mode, settings in [
        ("generate", {}),
        ("choice", {}),
        ("generate", {"filler": 0.5}),
        ("generate", {"strict": True}),
    ]:
        record(store, "baseline/exact", Grid(tiers="solvable", lengths=8, problems=2, **settings), mode=mode)
    points = curve_points(placed(read_frame(store), Layout()), Layout())
    assert points["scored"].tolist() == [2, 2, 2, 2]
    assert sorted(points["chance"].round(6)) == [0, 0, 0, 0.2]


def test_settings_that_differ_are_named(store):
    record(store, "baseline/exact", Grid(tiers="general", lengths=8, problems=3))
    frame = read_frame(store).assign(model="openai/m", settings=['{"cap":9}', '{"cap":9,"effort":"low"}', '{"cap":9}'])
    assert labelled(frame)["setup"].tolist()[:2] == ["openai/m · effort default", "openai/m · effort low"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "mode", "is_beaten"),
    [
        ({"tiers": "solvable", "lengths": 1024}, "choice", True),
        ({"tiers": "general", "lengths": 8}, "likelihood", True),
        ({"tiers": "general", "lengths": 1024, "variables": 4}, "choice", True),
        ({"tiers": "solvable", "lengths": 1024, "strict": True}, "choice", False),
        ({"tiers": "general", "lengths": 1024}, "choice", False),
        ({"tiers": "solvable", "lengths": 1024}, "generate", True),
        ({"tiers": "aperiodic", "lengths": 1024}, "generate", True),
        ({"tiers": "general", "lengths": 1024}, "generate", False),
        ({"tiers": "aperiodic", "lengths": 8}, "choice", True),
        ({"tiers": ["aperiodic", "solvable", "general"], "sealed": True, "lengths": 16}, "choice", False),
        ({"tiers": ["aperiodic", "solvable", "general"], "sealed": True, "lengths": 16}, "generate", False),
    ],
)
def test_the_best_shortcut_is_given_only_where_it_beats_chance(store, settings, mode, is_beaten):
    record(store, "baseline/random", Grid(**settings, problems=30), mode=mode)
    assert bool(shortcut_advice(accuracy_by(read_frame(store), ["tier"]))) == is_beaten


def test_no_gap_says_how_many_problems_it_would_take(store):
    record(store, "baseline/random", Grid(tiers="general", lengths=8, formats=["python", "spreadsheet"]), mode="choice")
    sentence = FormatComparison(read_frame(store)).sentence
    assert "does not rule out a difference" in sentence
    assert "takes about" in sentence


def test_formats_on_different_problems_cannot_be_compared(store):
    for seed, format in enumerate(["python", "spreadsheet"]):
        record(store, "baseline/exact", Grid(formats=format, seed=seed, problems=1))
    with pytest.raises(WorkbenchError, match="same problems"):
        FormatComparison(read_frame(store))


@pytest.mark.slow
def test_a_trial_in_two_runs_or_also_recorded_counts_once(store):
    grid = Grid(tiers="general", lengths=8, seed=1, problems=2)
    recorded = len(Results(None).frame())
    record(store, "baseline/exact", grid)
    record(store, "baseline/exact", list(grid)[:1])
    frame = Results(store).frame()
    assert (len(store.runs()), len(frame), (frame["origin"] == "yours").sum()) == (2, recorded, 2)


def test_recorded_runs_never_answer_a_live_run(store):
    trial = next(trial for trial in bundled_runs().trials() if trial.model == "baseline/exact")
    assert record(store, trial.model, [trial.prompt()]).plan.new == 1


def test_formats_from_separate_runs_are_compared_despite_a_stray_question(store):
    for format in ("python", "spreadsheet"):
        record(store, "baseline/exact", Grid(tiers="general", lengths=8, formats=format))
    record(store, "baseline/exact", Grid(tiers="general", lengths=9, formats="cube-painting", problems=1))
    [comparison] = reported_comparisons(Results(store, samples=False)).values()
    assert (comparison.formats, len(comparison)) == (["python", "spreadsheet"], 10)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"tiers": "solvable", "lengths": 1024}, "gap-and-offset.* on solvable at length 1,024.* On sealed"),
        ({"tiers": "solvable", "lengths": 8, "strict": True}, "on strict solvable at length 8"),
        ({"tiers": "general", "lengths": 1024, "variables": 4}, "paired-swaps.* on general at length 1,024"),
        ({"tiers": ["r-trivial", "general"], "lengths": 8}, "on general at length 8"),
        ({"sealed": True, "lengths": 16}, "order-blind.* 100% on sealed r-trivial .* never matters"),
    ],
)
def test_the_advice_fits_the_guesser_that_it_names(store, settings, advice):
    record(store, "baseline/random", Grid(**settings, problems=30), mode="choice")
    assert re.search(advice, shortcut_advice(accuracy_by(read_frame(store), ["tier"])))
