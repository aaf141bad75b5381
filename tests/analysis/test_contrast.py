"""Comparing by any one part of the condition."""

import json

import pytest

import statebench_core as sb
from tests.models.asking import problems, run
from tests.models.stand_in import Script, right_answer

GRID = problems(8)


def needs_a_nudge(prompt):
    return right_answer(prompt) if prompt.endswith("Careful!") else "ANSWER: a = 1000"


@pytest.fixture
def nudged():
    for suffix in (None, "Careful!", "Quick!"):
        sb.run(needs_a_nudge, GRID, version="1", suffix=suffix, name=suffix or "plain")
    return sb.results()


@pytest.mark.parametrize(("by", "reference"), [("protocol", "plain"), ("suffix", "none")])
def test_each_side_is_tested_against_the_reference_alone_with_holms_correction(nudged, by, reference):
    table = sb.compare(nudged, by=by, reference=reference).table
    assert table["gap"].tolist() == table["accuracy"].tolist() == [0, 1, 0]
    assert "Careful!" in table[by][1]
    # Eight flips of eight, and two tests where all pairs would be three.
    assert table["p"][1:].tolist() == pytest.approx([2 * 2 / 2**8, 1])
    assert (table["low"][1:] > 0).tolist() == [True, False]


def test_with_no_reference_gaps_are_from_the_best(nudged):
    compared = sb.compare(nudged, by="protocol")
    assert compared.table["gap"].tolist() == [0, -1, -1]
    assert compared.table["high"][1:].lt(0).all()
    assert "This pools 8 problems; general; 5 variables; length 8; generate mode; integer-code" in compared.sentence
    assert "<img" in compared._repr_html_()


@pytest.mark.slow
def test_the_rest_of_the_condition_is_never_pooled(store):
    for model in ("baseline/exact", "baseline/first-write"):
        for filler in (0, 0.5):
            sb.run(model, problems(8, filler=filler))
    by_model = sb.compare(sb.results(), by="model", reference="baseline/first-write")
    assert by_model.table[["condition", "gap", "scored"]].to_numpy().tolist() == [
        [family, gap, 8] for family in ("no filler", "50% easy filler") for gap in (0, 1)
    ]
    assert by_model.chart().to_dict()["facet"]
    by_filler = sb.compare(sb.results(), by="filler", reference=0).table
    assert (by_filler["filler"].tolist(), by_filler["gap"].tolist()) == ([0, 0.5, 0, 0.5], [0] * 4)


def test_a_setting_of_the_model_can_be_compared_and_keeps_a_models_sides_apart(server, store):
    for effort, script in (("low", Script("No idea.")), ("high", Script())):
        server.default = script
        run("ollama/tiny", GRID, store, effort=effort)
    run("baseline/exact", GRID, store)
    table = sb.compare(sb.results(), by="effort", reference="low").table
    assert table[["effort", "gap"]].to_numpy().tolist() == [["low", 0], ["high", 1]]
    assert len(sb.compare(sb.results(), by="model").table) == 3
    with pytest.raises(sb.WorkbenchError, match=r"The reference stands for .*effort low and .*effort high"):
        sb.compare(sb.results(), by="model", reference="ollama/tiny")


@pytest.mark.slow
def test_the_command(nudged, cli):
    rows = cli("compare", "--by", "suffix", "--run", "plain", "--run", "Careful!", "--json").out.splitlines()
    assert [(row["suffix"], row["gap"]) for row in map(json.loads, rows)] == [("Careful!", 0), (None, -1)]
    headline = cli("compare", "--by", "format", "--samples", "--run", "headline", "--reference", "spreadsheet")
    assert "82 of 150 were right for python, and 37 of 150 for spreadsheet" in headline.err
    assert headline.out.splitlines()[2].split()[:3] == ["python", "55%", "30"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--by", "protocl"), "Did you mean 'protocol'"),
        (("--by", "model"), "Nothing to compare yet"),
        (("--by", "suffix", "--reference", "Carful!"), "Choose from default, Careful!, Quick!"),
    ],
)
def test_a_bad_comparison_names_the_way_out(nudged, cli, flags, message):
    finished = cli("compare", *flags)
    assert (finished.code, message in finished.err) == (2, True)


def test_an_empty_store_has_nothing_to_compare(cli):
    assert "Nothing to compare yet" in cli("compare", "--by", "protocol").err
