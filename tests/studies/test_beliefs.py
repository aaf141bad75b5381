"""Belief maps of models whose beliefs are known: algorithms, and functions that follow one."""

import json
from dataclasses import replace

import pytest

import statebench_core as sb
from statebench_core.analysis.results import Results
from statebench_core.formats.variants.cuts import ASKED_STATEMENTS, READ_STATEMENTS, cut_prompts
from statebench_core.models.beliefs import read_beliefs
from statebench_core.store.store import Store
from statebench_core.studies.beliefs.atlas import Atlas

LATE_ARRIVAL = "a = 1\nb = 2\na = 3\nb = a\nc = 7\na = 4"


def rows(found):
    return list(found.table[["line", "variable", "truth", "top", "probability"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("mode", [None, "generate"])
def test_a_model_that_ignores_copies_loses_track_at_the_first(mode):
    found = sb.beliefs("baseline/last-write", sb.parse_program(LATE_ARRIVAL), mode=mode)
    assert rows(found) == [
        (1, "a", "1", "1", 1),
        *[(2, "a", "1", "1", 1), (2, "b", "2", "2", 1)],
        *[(3, "a", "3", "3", 1), (3, "b", "2", "2", 1)],
        *[(4, "a", "3", "3", 1), (4, "b", "3", "2", 0)],
        *[(5, "a", "3", "3", 1), (5, "b", "3", "2", 0), (5, "c", "7", "7", 1)],
        *[(6, "a", "4", "4", 1), (6, "b", "3", "2", 0), (6, "c", "7", "7", 1)],
    ]
    assert "last-write (algorithm) as " in found.sentence
    assert "right in 10 of 13 cells. It is first wrong at line 4" in found.sentence
    assert "it gives 2 for b, which is really 3" in found.sentence


@pytest.mark.parametrize("mode", [None, "generate"])
@pytest.mark.parametrize("format", sb.FORMATS)
def test_the_exact_algorithm_holds_the_true_state_after_every_statement(format, mode):
    prompt = sb.render(sb.problem("solvable", variables=3, length=6, filler=0.4, filler_level="hard"), format)
    trace = prompt.problem.trace
    assert rows(sb.beliefs("baseline/exact", prompt, mode=mode)) == [
        (line, name, prompt.format.spell(value), prompt.format.spell(value), 1)
        for line in range(1, len(trace) + 1)
        for name, value in zip(prompt.names, trace.state_after(line), strict=True)
        if value is not None
    ]


@pytest.mark.parametrize("mode", [None, "generate"])
def test_newcomers_are_asked_for_once_they_arrive_and_twins_are_kept_apart(mode, store):
    late, upfront = (sb.problem(variables=2, length=9, newcomers=2, upfront=twin) for twin in (False, True))
    found = sb.beliefs("baseline/exact", [sb.render(twin, "people-in-rooms") for twin in (late, upfront)], mode=mode)
    for (_, cells), twin in zip(found.table.groupby("format", sort=False), (late, upfront), strict=True):
        assert sorted(cells.groupby("variable")["line"].min()) == sorted(twin.trace.first_writes + 1)
        assert (cells["probability"] == 1).all()
    assert Atlas(store.trials()).table.equals(found.table)


@pytest.mark.parametrize("format", sb.FORMATS)
def test_cuts_are_the_same_text_cut_short(format):
    prompt = sb.render(sb.problem("solvable", filler=0.3), format)
    whole, *cuts = cut_prompts(prompt)
    assert whole.text() == prompt.text()
    for cut in cuts:
        assert cut.prefix.endswith(prompt.format.cue)
        assert prompt.prefix.startswith(cut.prefix.removesuffix(prompt.format.cue).rstrip())


@pytest.mark.parametrize(("mode", "lines"), [(None, READ_STATEMENTS), ("generate", ASKED_STATEMENTS)])
def test_a_long_program_is_sampled_from_its_first_line_to_its_last(mode, lines):
    found = sb.beliefs("baseline/window-16", sb.render(sb.problem("r-trivial", length=2_000)), mode=mode)
    asked = found.table["line"].unique()
    assert (len(asked), asked[0], asked[-1]) == (lines, 1, 2_006)
    assert f"at {lines} of the 2,006 statements" in found.sentence


def test_a_function_is_asked_about_each_cut_once_and_its_silence_is_no_belief():
    asked = []

    def stubborn(text):
        asked.append(text)
        return "No idea." if "c = 7" in text or "c <- 7" in text else "ANSWER: a = 1; b = 2"

    for _ in range(2):
        found = sb.beliefs(stubborn, sb.parse_program(LATE_ARRIVAL), version="1")
    assert len(asked) == 6
    assert found.table["line"].max() == 4
    assert "first wrong at line 3" in found.sentence
    assert "no readable answer: 2" in found.sentence


def test_repeats_give_the_share_of_right_answers():
    found = sb.beliefs("baseline/random", sb.parse_program("a = 1\nb = 0\na = b"), mode="generate", repeats=40)
    assert found.table["probability"].between(0.25, 0.75).all()


@pytest.mark.slow
def test_a_paid_map_is_priced_before_any_call(cli, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    refused = cli("beliefs", "openai/gpt-6-sol", "--length", 4, "--price", "2,10")
    assert (refused.code, "New calls: 10" in refused.err, "at most $" in refused.err) == (2, True, True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mode": "choice"}, "cannot be made in the choice mode"),
        ({"turns": 2}, "--turns"),
        ({"mode": "generate", "shots": 1}, "--shots"),
    ],
)
def test_what_makes_no_map_is_refused(settings, message):
    with pytest.raises(sb.WorkbenchError, match=message):
        sb.beliefs("baseline/exact", sb.render(sb.problem()), **settings)


@pytest.mark.slow
def test_the_summary_tells_apart_what_each_algorithm_follows():
    def survives(model, **grid):
        found = sb.beliefs(model, sb.Grid(**{"lengths": 12, "problems": 8} | grid))
        assert (found.survival["problems"] <= 8).all()
        assert found.chart().to_dict()
        return found.survival.set_index("event")

    copies = survives("baseline/last-write", tiers="general", filler=0.3)
    assert copies.loc[["a constant", "a filler line", "4 untouched lines"], "survives"].tolist() == [1, 1, 1]
    assert copies.loc["a copy", "high"] < 0.5
    # With no variance to go by, each problem counts once, however many cells it has.
    assert copies.loc["a constant", "low"] == pytest.approx(0.676, abs=0.001)
    assert survives("baseline/accumulate", tiers="solvable").loc["an addition", "survives"] == 1
    assert survives("baseline/last-write", tiers="solvable").loc["an addition", "survives"] < 0.2
    window = survives("baseline/window-4", tiers="aperiodic")
    assert window.loc[["2 untouched lines", "4 untouched lines"], "survives"].tolist() == [1, 0]


@pytest.mark.slow
@pytest.mark.parametrize("mode", [None, "generate"])
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_maps_are_in_no_results_and_come_back_from_an_export(mode, ending, store, tmp_path):
    prompts = [sb.render(sb.problem(length=6), format) for format in ("python", "cube-painting")]
    found = sb.beliefs("baseline/last-write", prompts, mode=mode)
    assert sb.results().empty
    assert Results(store, samples=False).frame().empty

    sb.export_results(tmp_path / f"maps.{ending}")
    sb.import_results(tmp_path / f"maps.{ending}", store=tmp_path / "other.sqlite")
    with Store(tmp_path / "other.sqlite") as other:
        assert Atlas(other.trials()).table.equals(found.table)
        assert next(other.trials())._repr_html_()


@pytest.mark.parametrize("reply", ['[1,[["5",1.0]]]\n[2,[["5"', '[9,[["5",1]]]\nANSWER:', '[1,[["5",7]]]\nANSWER:', ""])
def test_a_damaged_map_is_named_as_such(reply):
    with pytest.raises(sb.WorkbenchError, match="damaged"):
        read_beliefs(reply, lines=2, registers=1)


def test_the_command_prints_maps_side_by_side_or_their_summary(cli):
    words = ["beliefs", "baseline/last-write", "--format", "python,spreadsheet", "--variables", 2, "--length", 3]
    cells = list(map(json.loads, cli(*words, "--json").out.splitlines()))
    assert [cell["format"] for cell in cells] == ["python"] * 15 + ["spreadsheet"] * 15
    shown = cli(*words)
    assert ("New calls: 0" in shown.err, "✗" in shown.out, "into cell A1." in shown.out) == (True, True, True)
    assert "survives a copy" in cli(*words, "--problems", 4).err


@pytest.mark.slow
def test_text_in_a_format_stays_text_in_the_picture():
    prompt = sb.render(sb.problem(length=3))
    marked = replace(prompt.format, constant="<b>{target}</b> 'is' {value};")
    html = sb.beliefs("baseline/first-write", sb.render(prompt, replace(marked, copy="<b>{target}</b> {source};")))
    assert "<b>" not in html._repr_html_()


@pytest.mark.slow
def test_a_lab_network_gives_its_own_probabilities():
    pytest.importorskip("torch")
    from statebench_core.lab.model import LabModel

    recipe = LabModel("gdn-signed-general").recipe
    prompt = sb.render(sb.problem(variables=recipe.variables, values=recipe.values, length=5_000))
    table = sb.beliefs("lab/gdn-signed-general", prompt).table
    assert table["probability"].nunique() > 20
    assert (table["top"] == table["truth"])[table["probability"] > 0.5].all()
    reply = sb.trial(sb.run("lab/gdn-signed-general", prompt)["trial_id"].item()).score.reading
    assert tuple(table.loc[table["line"] == table["line"].max(), "top"]) == reply
