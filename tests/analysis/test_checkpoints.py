import json

import pandas as pd
import pytest

import statebench_core as sb
from statebench_core.analysis.curves import Layout, curve_points, outcome_mix, placed
from statebench_core.analysis.results import labelled


@pytest.fixture
def trials_of():
    """A baseline's trials, relabelled as those of each (model, revision, commit) with any other columns."""
    base = sb.run("baseline/exact", sb.Grid(tiers="general", lengths=8, problems=2))

    def make(*setups):
        parts = []
        for number, (model, revision, commit, *others) in enumerate(setups):
            columns = {"model": model, "revision": revision, "settings": json.dumps({"revision": commit})}
            parts.append(base.assign(**columns | dict(others), trial_id=base["trial_id"] + str(number)))
        return labelled(pd.concat(parts).assign(mode="likelihood"))

    return make


def lines(frame, axis):
    layout = Layout(axis, color="model")
    points = curve_points(placed(frame, layout), layout).sort_values("x")
    assert set(points["scored"]) == {2}
    return points.groupby("series")["tick"].agg(list).to_dict()


def test_revisions_run_in_the_order_of_training(trials_of):
    names = [None, "stage2-step100", "stage1-step10000", "stage1-step2000"]
    frame = trials_of(*[("hf/org/a", name, f"commit of {name}") for name in names])
    assert lines(frame, "revision") == {"a": ["stage1-step2000", "stage1-step10000", "stage2-step100", "main"]}
    assert list(outcome_mix(placed(frame, Layout("revision")))["tick"])[-1] == "main"


def test_the_sizes_of_a_family_make_one_line(trials_of):
    names = ["pythia-1.4b", "pythia-70m", "other-7B", "pythia-410m", "pythia-12b"]
    frame = trials_of(*[(f"hf/org/{name}", None, name) for name in names])
    assert lines(frame, "model") == {
        "other-…": ["other-7B"],
        "pythia-…": ["pythia-70m", "pythia-410m", "pythia-1.4b", "pythia-12b"],
    }


def test_unlike_results_are_neither_pooled_nor_joined(trials_of):
    frame = trials_of(
        ("hf/org/a", "step1", "c1"),
        ("hf/org/a", "step2", "c2", ("shots", 2)),
        ("hf/org/a", None, "c3"),
        ("hf/org/a", None, "c4"),
    )
    assert lines(frame, "revision") == {"a": ["step1", "main (c3)", "main (c4)"], "a · shots 2": ["step2"]}


@pytest.mark.slow
def test_the_axis_shows_the_names_in_order(trials_of):
    from statebench_core.views.downloads import chart_svg

    frame = trials_of(("hf/org/a", "step10000", "1"), ("hf/org/a", 'step2000"]', "2"))
    drawn = chart_svg(sb.curves(frame, x="revision"))
    assert drawn.index('>step2000"]<') < drawn.index(">step10000<")
