"""Format anatomy, on models whose weakness is known because it was planted."""

import json
from dataclasses import replace
from itertools import chain, permutations
from random import Random

import pytest

import statebench_core as sb
from statebench_core.analysis.results import Results
from statebench_core.formats.loading import load_format
from statebench_core.formats.parsing import parse_prompt
from statebench_core.formats.variants.mixtures import PARTS, Mixer
from statebench_core.problems.family import Family
from statebench_core.studies.anatomy.study import Anatomy
from statebench_core.teaching.format_runs import reported_comparisons

PYTHON, SPREADSHEET = map(load_format, ("python", "spreadsheet"))


def grid(problems=24, **settings):
    return sb.Grid(**{"tiers": "r-trivial", "variables": 3, "lengths": 4, "problems": problems} | settings)


def planted(problems, is_wrong, first=PYTHON, second=SPREADSHEET, **settings):
    """The anatomy of a model that is right unless `is_wrong(text)`."""
    answers = {prompt.text(): prompt.completion for prompt in Anatomy(first, second, problems).walks}

    def model(text):
        return "I cannot tell." if is_wrong(text) else f"ANSWER: {answers[text]}"

    return sb.anatomy(model, first, second, problems, version="1", store=":memory:", **settings)


def effects(found):
    return dict(zip(found.table["part"], found.table["effect"], strict=True))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "sign"),
    [("statements", "Type "), ("names", "cell A1"), ("instruction", "Make these"), ("answer", "After the last edit")],
)
def test_a_planted_weakness_gets_all_the_blame(part, sign):
    found = planted(grid(), lambda text: sign in text)
    assert effects(found) == dict.fromkeys(["instruction", "names", "statements", "layout", "answer"], 0) | {part: -1}
    assert found.table.loc[found.table["high"] < 0, "part"].tolist() == [part]
    assert "24 of 24 were right for python, and 0 of 24 for spreadsheet" in found.sentence
    assert f"Changing the {part} carries −100" in found.sentence
    assert found.effects.guilty == (part, SPREADSHEET)


def test_the_way_back_has_the_opposite_sign_and_blames_the_same_format():
    found = planted(grid(), lambda text: "Type " in text, SPREADSHEET, PYTHON)
    assert effects(found)["statements"] == 1
    assert found.effects.guilty == ("statements", SPREADSHEET)


@pytest.mark.slow
def test_two_parts_that_harm_only_together_share_the_blame():
    found = planted(grid(120), lambda text: "Type " in text and "cell A1" in text)
    blamed = found.table.set_index("part").loc[["names", "statements"]]
    assert ((blamed["low"] < -0.5) & (blamed["high"] > -0.5) & (blamed["high"] < 0)).all()
    assert blamed["effect"].sum() == pytest.approx(-1)


@pytest.mark.slow
def test_noise_is_seldom_blamed_on_a_part_and_always_adds_up_to_the_gap():
    blamed = 0
    for seed in range(10):
        found = planted(grid(16), lambda text, seed=seed: Random(f"{seed}{text}").random() < 0.5)
        assert found.table["effect"].sum() == pytest.approx(found.effects.gap)
        leaves_out_zero = (found.table["low"] > 0) | (found.table["high"] < 0)
        assert leaves_out_zero.any() == ("carries" in found.sentence)
        blamed += leaves_out_zero.any()
    assert blamed <= 1


@pytest.mark.parametrize(("tier", "filler"), [("general", 0), ("solvable", 0.3)])
@pytest.mark.parametrize("first", ["integer-code", "people-in-rooms"])
@pytest.mark.slow
def test_every_mixture_of_the_built_in_formats_reads_back(first, tier, filler):
    problem = sb.problem(tier, filler=filler, filler_level="hard")
    for second in set(sb.FORMATS) - {first}:
        mixer = Mixer(load_format(first), load_format(second), [tier], problem.family)
        for number in range(12):
            order, formats = mixer.walk(str(number), tier)
            assert len(formats) == len(order) + 1 <= 7
            for prompt in (sb.render(problem, format) for format in formats):
                assert parse_prompt(prompt.prefix, prompt.format).final_state == problem.answer


def test_every_order_of_the_parts_is_taken():
    mixer = Mixer(PYTHON, replace(PYTHON, instruction="Go.", cue="End:", separator=" "), ["general"], Family())
    assert {tuple(mixer.walk(str(number), "general")[0]) for number in range(60)} == set(permutations(mixer.groups))


def test_the_parts_cover_every_key_once():
    keys = list(chain(*PARTS.values()))
    assert len(keys) == len(set(keys))
    assert set(json.loads(load_format("cube-painting").definition)) - {"name"} <= set(keys)


@pytest.mark.slow
def test_parts_move_together_only_where_a_mixture_would_be_ambiguous():
    # "Walks forward 5 in the cycle" says nothing of where numbers wrap around.
    with_sums = sb.anatomy("baseline/exact", "python", "people-in-rooms", grid(3, tiers="solvable"))
    assert "values + statements" in effects(with_sums)
    assert "The values and statements move together" in with_sums.sentence
    assert "No part has an effect" in with_sums.sentence
    without = sb.anatomy("baseline/exact", "python", "people-in-rooms", grid(3), mode="choice")
    assert list(effects(without).items()) == [(part, 0) for part in PARTS]


def test_formats_that_differ_only_in_what_goes_unused_are_refused():
    with pytest.raises(sb.WorkbenchError, match="word these problems alike"):
        sb.anatomy("baseline/exact", PYTHON, replace(PYTHON, name="other", hard="# {target} was {value}"), grid())


@pytest.mark.slow
def test_an_edited_format_that_kept_its_name_is_told_apart():
    edited = replace(SPREADSHEET, constant="Into {target} type {value}.")
    found = planted(grid(), lambda text: "Type " in text, SPREADSHEET, edited)
    assert effects(found) == {"statements": 1}
    assert found.table[["first", "second"]].iloc[0].str.startswith(("Type", "Into")).all()
    assert "spreadsheet (second)" in found._repr_html_()


def test_a_budget_stops_it_with_whole_walks_that_still_add_up():
    with pytest.warns(UserWarning, match="budget"):
        found = planted(grid(), lambda text: "Type " in text, price=(100, 0), budget=1.0)
    assert 0 < found.table["problems"].iloc[0] < 24
    assert found.table["effect"].sum() == -1


@pytest.mark.slow
def test_mixtures_are_stored_and_exported_but_are_in_no_results(cli, store, tmp_path):
    words = ["anatomy", "baseline/last-write", "--formats", "python,spreadsheet", "--lengths", 4, "--problems", 3]
    assert "New calls: 72" in cli(*words, "--dry-run").out
    rows = list(map(json.loads, cli(*words, "--json").out.splitlines()))
    assert [(row["part"], row["effect"]) for row in rows] == [(part, 0) for part in PARTS if part != "values"]
    assert all(row["low"] < 0 < row["high"] for row in rows)
    again = cli(*words)
    assert "New calls: 0" in again.err
    assert "→ Make these edits" in again.out

    assert sb.results()["format"].value_counts().to_dict() == {"python": 12, "spreadsheet": 12}
    [comparison] = reported_comparisons(Results(store, samples=False)).values()
    assert sorted(comparison.formats) == ["python", "spreadsheet"]

    sb.export_results(tmp_path / "anatomy.csv")
    sb.import_results(tmp_path / "anatomy.csv", store=tmp_path / "other.sqlite")
    study = Anatomy(PYTHON, SPREADSHEET, sb.Grid(lengths=4, problems=3))
    assert sb.plan("baseline/last-write", list(study.walks), store=tmp_path / "other.sqlite").cached == 72


@pytest.mark.parametrize("formats", ["python", "python,python", "python,spreadsheet,integer-code"])
def test_the_command_wants_two_formats(cli, formats):
    finished = cli("anatomy", "baseline/exact", "--formats", formats)
    assert (finished.code, "two different formats" in finished.err) == (2, True)


@pytest.mark.slow
def test_the_wording_of_an_arrival_is_among_the_statements():
    second = replace(SPREADSHEET, arrival="Open {target} with {value}.", cue="At last:")
    found = planted(grid(12, newcomers=2), lambda text: "Open " in text, SPREADSHEET, second)
    assert effects(found) == {"statements": -1, "answer": 0}
    assert found.table["second"][0].startswith("Open cell")
    assert "2 newcomers" in found.sentence
