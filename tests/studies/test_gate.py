"""The gate, on planted models and the loopback stand-in."""

import json
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import pytest

import statebench_core as sb
from statebench_core.analysis.paired.betting import Flips
from statebench_core.studies.gate.verdict import decide
from tests.models.stand_in import Script, StandIn, answer_as
from tests.planted import fading


@pytest.fixture
def recorded():
    return sb.gate(fading(100), record="gate.json", margin=0.2, version="1")


def against(model, **more):
    return sb.gate(model, against="gate.json", version="1", **more)


def test_a_recording_is_small_and_lies_where_two_in_three_are_right(recorded):
    row, file = recorded.table.iloc[0], json.loads(Path("gate.json").read_text())
    assert (row["verdict"], row["problems"]) == ("recorded", 150) and 0.5 < row["accuracy"] < 0.82
    assert len("".join(file["outcomes"])) == 150 and Path("gate.json").stat().st_size < 1_500
    assert sb.results().empty


def test_it_asks_anew_passes_the_same_model_and_fails_a_worse_one_under_the_same_name(recorded, open_page):
    asked = []
    same = against(fading(100, asked=asked)).table.iloc[0]
    assert same["verdict"] == "pass" and same["low"] > -0.2 and len(asked) == same["calls"] < 50
    worse = against(fading(15), junit="out/gate.xml")
    assert worse.table["verdict"].item() == "fail" and worse.table["high"].item() < 0
    assert "Right before, now wrong" in worse.listing
    assert ElementTree.parse("out/gate.xml").find(".//failure").get("message") == worse.answer
    assert sb.finding(worse.evidence.run.run_id).answer == worse.answer
    page = open_page("curves", view="Gates")
    assert len(page.get("vega_lite_chart")) == 1 and not page.error


def test_unreadable_replies_count_as_worse_and_failed_calls_never_pass(recorded):
    def mumbling(text):
        return "Hmm."

    def flaky(text):
        if len(text) % 3 == 0:
            raise OSError("down")
        return fading(100)(text)

    assert "had no readable answer" in (found := against(mumbling)).answer and found.exit_status == 3
    with pytest.warns(UserWarning):
        assert "calls failed" in (found := against(flaky)).answer and found.exit_status == 4


def test_a_model_that_is_never_good_enough_records_nothing():
    found = sb.gate("baseline/random", record="gate.json")
    assert found.exit_status == 4 and "Try an easier tier" in found.answer and not Path("gate.json").exists()


def test_exit_statuses_and_secrets_with_a_server(cli, monkeypatch):
    with StandIn() as server:
        flags = ["server/tiny", "--base-url", server.url, "--price", "1,1", "--yes"]
        recording = ["--record", "gate.json", "--margin", 0.3, "--max-length", 32, "--max-output-tokens", 200]
        recorded = cli("gate", *flags, *recording)
        assert recorded.code == 0 and "a small loss may not show" in recorded.err
        text = Path("gate.json").read_text()
        assert "127.0.0.1" not in text and json.loads(text)["cells"][0]["length"] == 32
        assert cli("gate", *flags, "--against", "gate.json", "--junit", "gate.xml").code == 0
        assert 'errors="0"' in Path("gate.xml").read_text()
        assert cli("gate", *flags, "--against", "missing.json", "--junit", "gate.xml").code == 2
        assert 'errors="1"' in Path("gate.xml").read_text()
        assert "would be lost" in cli("gate", *flags, "--against", "gate.json", "--junit", "gate.json").err
        assert "replaces" not in recorded.err
        assert "replaces gate.json" in cli("gate", *flags, *recording, "--dry-run").out
        for budget, advice in [(0.00001, "--max-output-tokens when you record"), (0.003, "ask everything anew")]:
            short = cli("gate", *flags, "--against", "gate.json", "--budget", budget)
            assert short.code == 4 and advice in short.err and "go on from here" not in short.err
        server.default = Script(answer_as("last-write"))
        assert cli("gate", *flags, "--against", "gate.json").code == 3
        server.default = Script(ending="cap")
        assert "were cut off" in cli("gate", *flags, "--against", "gate.json").err
        server.window = 250
        assert cli("gate", *flags, "--against", "gate.json").code in (2, 4)


@pytest.mark.parametrize(
    ("edit", "keywords", "message"),
    [
        (lambda text: text[:-40], {}, "is damaged"),
        (lambda text: text.replace("11", "10"), {}, "is damaged"),
        (lambda text: text.replace('gate": 1', 'gate": 2'), {}, "newer than this workbench"),
        (lambda text: "[]", {}, "is no gate file"),
        (str, {"stepwise": True}, "--stepwise is True here"),
        (str, {"seed": 3}, "--seed is 3 here"),
        (str, {"tiers": "aperiodic"}, "--tiers is"),
        (str, {"margin": 0.3}, "--margin is 0.3 here"),
    ],
)
def test_a_bad_file_or_other_settings_are_refused_before_any_call(edit, keywords, message):
    sb.gate("baseline/exact", record="gate.json", margin=0.5, max_length=16)
    Path("gate.json").write_text(edit(Path("gate.json").read_text()))
    asked = []
    with pytest.raises(sb.WorkbenchError, match=message):
        against(fading(100, asked=asked), **keywords)
    assert not asked


def test_a_missing_file_is_named_and_another_file_is_not_overwritten():
    with pytest.raises(sb.WorkbenchError, match="There is no gate file"):
        against(fading(100))
    Path("notes.json").write_text("{}")
    with pytest.raises(sb.WorkbenchError, match="would be lost"):
        sb.gate("baseline/exact", record="notes.json")


def test_a_verdict_never_disagrees_with_its_interval():
    rng, verdicts = Random(0), set()
    for drop in (0, 0.05, 0.3) * 8:
        verdict, flips = decide([(rng.random() < 0.67 - drop) - (rng.random() < 0.67) for _ in range(300)], 0.1)
        low, high = flips.interval(0.05)
        assert verdict == ("fail" if high < 0 else "pass" if low > -0.1 else "inconclusive")
        verdicts.add(verdict)
    assert len(verdicts) == 3 and Flips(0, 0, 0).interval(0.05) == (-1, 1)
