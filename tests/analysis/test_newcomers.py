"""Newcomers from end to end: runs, scores, diagnosis, curves, datasets and exchange."""

import json
from pathlib import Path

import pytest

import statebench_core as sb
from statebench_core.analysis.curves import Layout, curve_points, placed
from statebench_core.analysis.diagnosis import cause_totals, diagnose
from statebench_core.analysis.drift import scored_turns
from statebench_core.analysis.results import read_frame
from statebench_core.datasets.read.dataset import Dataset
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.grid import Grid
from statebench_core.models.base import Reply
from statebench_core.scoring.score import AnswerKey, score
from statebench_core.store.store import Store
from tests.helpers import record

SMALL = {"newcomers": 3, "lengths": 24, "problems": 2}
KINDS = [{}, {"sealed": True}, {"upfront": True, "strict": True}]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["generate", "choice", "likelihood"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_exact_baseline_is_always_right(store, kind, mode):
    grid = Grid(**SMALL | kind | {"problems": 1}, formats=sb.FORMATS, filler=0.2, filler_level="hard")
    assert record(store, "baseline/exact", grid, mode=mode).outcomes == {"correct": len(grid)}


@pytest.mark.parametrize("format", sb.FORMATS)
def test_two_hundred_entities_are_read_in_any_order(format):
    prompt = sb.render(sb.problem(newcomers=195, length=400), format)
    key = AnswerKey(prompt.format, prompt.names, prompt.problem.answer, (), lists_names=False)
    pairs = list(map("{} = {}".format, prompt.names, key.spelled(key.answer)))
    assert score(Reply("ANSWER: " + "; ".join(sorted(pairs))), key, GENERATE).outcome == "correct"


@pytest.mark.parametrize(
    ("ending", "strangers"),
    [
        ("; Zoe = attic", ["Zoe"]),
        (", **Mr Smith** = the attic.", ["Mr Smith"]),
        ("\nZoe is in the attic. Aaron is in the garden.", ["Zoe", "Aaron"]),
        ("; Zoe = nowhere", []),
        ("; ada = kitchen", []),
        ("\n\nHad she come, Zoe = attic", []),
    ],
)
def test_an_invented_entity_makes_an_answer_wrong_if_no_names_were_listed(ending, strangers):
    format, reply = (
        sb.render(sb.problem(), "people-in-rooms").format,
        Reply(f"ANSWER: Ada = kitchen; Guest = garden{ending}"),
    )
    listed, unlisted = (
        score(reply, AnswerKey(format, ("Ada", "Guest"), (0, 1), (), lists), GENERATE) for lists in (True, False)
    )
    assert listed.outcome == "correct"
    assert [name for name, _ in unlisted.strangers] == strangers
    assert (unlisted.outcome == "wrong", unlisted.variable_accuracy) == (bool(strangers), 2 / (2 + len(strangers)))


def test_the_control_shows_what_arriving_late_costs(store):
    for upfront in (False, True):
        record(store, "baseline/opening-cast", Grid(**SMALL, upfront=upfront))
    frame = read_frame(store)
    assert set(frame["variables"]) == {5}
    assert sb.compare(frame, by="upfront").table.set_index("upfront")["accuracy"].to_dict() == {False: 0, True: 1}


def test_diagnosis_finds_the_forgotten_and_the_invented(store):
    record(store, "baseline/opening-cast", Grid(**SMALL, tiers="aperiodic"))

    def invents(prompt):
        return "ANSWER: zed = 4"

    record(store, invents, Grid(**SMALL | {"problems": 1}, tiers="aperiodic"))
    *trials, invented = store.trials()
    for trial in trials:
        newcomers = {trial.key.names[register] for register in trial.prompt().problem.trace.newcomers}
        assert {(mistake.name, mistake.cause) for mistake in diagnose(trial)} == {
            (name, "forgot an entity") for name in newcomers
        }
    totals = cause_totals([invented]).set_index("cause")["observed"]
    assert (totals["forgot an entity"], totals["invented one"]) == (9, 1)
    assert "zed never appears" in invented._repr_html_()


@pytest.mark.slow
def test_accuracy_is_drawn_against_the_time_of_arrival(store):
    for upfront in (False, True):
        record(store, "baseline/opening-cast", Grid(tiers="aperiodic", newcomers=8, lengths=200, upfront=upfront))
    layout = Layout("arrival")
    points = curve_points(placed(read_frame(store), layout), layout)
    assert points.pivot(index="variant", columns="x", values="accuracy").to_dict("index") == {
        "8 newcomers": {0: 1, 0.25: 0, 0.5: 0, 0.75: 0, 1: 0},
        "8 newcomers upfront": {0: 1, 0.25: 1, 0.5: 1, 0.75: 1, 1: 1},
    }
    assert "20 attempted" in json.dumps(sb.curves(read_frame(store), x="arrival").to_dict())
    with pytest.raises(sb.WorkbenchError, match="has newcomers"):
        sb.curves(sb.results("headline", samples=True), x="arrival")


@pytest.mark.parametrize("kind", KINDS)
def test_a_conversation_names_nobody_and_asks_only_for_those_who_have_arrived(store, kind):
    record(store, "baseline/exact", Grid(**SMALL | kind, formats="people-in-rooms"), turns=4, shots=1)
    for trial in store.trials():
        turns = scored_turns(trial)
        assert [scored.score.outcome for scored in turns] == ["correct"] * 4
        assert all("<name> = <value>" in scored.turn.text for scored in turns)
        assert len(turns[0].turn.names) <= len(turns[-1].turn.names) == 9


def test_a_grown_format_keeps_its_label(store):
    record(store, "baseline/exact", Grid(variables=[5, 40], lengths=8, problems=1))
    assert set(read_frame(store)["format"]) == {"integer-code"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_datasets_and_exports_keep_the_newcomers(cli, store, kind):
    flags = ["--newcomers", 3, "--lengths", 24, "--problems", 2, *(f"--{name}" for name in kind)]
    assert cli("dataset", "build", "set", *flags, "--formats", "people-in-rooms", "--train", 1).code == 0
    assert cli("dataset", "check", "set").code == 0

    def facts(prompts):
        problems = [prompt.problem for prompt in prompts]
        return sorted((each.tier, each.family.label, each.options, each.arrival_shares) for each in problems)

    grid = Grid(**SMALL | kind, formats="people-in-rooms")
    assert facts(Dataset("set")) == facts(Dataset(next(Path("set/canonical").glob("test*")))) == facts(grid)
    assert {prompt.text() for prompt in Dataset("set")} == {prompt.text() for prompt in grid}

    record(store, "baseline/opening-cast", Dataset("set"))
    record(store, "baseline/last-write", grid)
    assert cli("export", "runs.csv").code == 0
    sb.import_results("runs.csv", store="other.sqlite")
    with Store("other.sqlite") as other:
        ours, theirs = (
            each.table().drop(columns="origin").set_index("trial_id").sort_index() for each in (store, other)
        )
    assert ours.equals(theirs)
