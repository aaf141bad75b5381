"""Whatever the command line does, Python does, with the same result."""

import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import statebench_core as sb
from statebench_core.running.run_settings import RunSettings
from statebench_core.settings import offered

ROOT = Path(__file__).parents[2]


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("flags", "grid", "options"),
    [
        ("--lengths 8 --problems 2 --train 1", {"lengths": 8, "problems": 2}, {"train": 1}),
        ("--problems 2 --fit-tokens 300 --shard 1/2", {"problems": 2}, {"fit_tokens": 300, "shard": "1/2"}),
        (
            "--preset ai2-test --variables 4 --lengths 8,16 --problems 1 --filler 0",
            {"preset": "ai2-test", "variables": 4, "lengths": np.array([8, 16]), "problems": 1, "filler": 0},
            {},
        ),
    ],
)
def test_both_ways_in_build_the_same_dataset(cli, flags, grid, options):
    assert cli("dataset", "build", "typed", "--workers", 1, *flags.split()).code == 0
    dataset = sb.build_dataset("called", sb.Grid(**grid), workers=1, **options)
    assert files_in("called") == files_in("typed")
    assert len(dataset) >= 4


def test_a_preset_is_narrowed_only_by_what_is_given():
    assert len(sb.Grid(preset="ai2-test")) == 4 * 4_080
    narrow = sb.Grid(preset="ai2-test", tiers="general", variables=4, lengths=16, problems=2, filler=0, strict=False)
    assert [prompt.problem.length for prompt in narrow] == [16, 16]
    assert sb.run("baseline/exact", narrow)["correct"].tolist() == [1, 1]
    assert isinstance(sb.Grid(preset=None), sb.Grid)
    for given, message in (({"variables": 5}, "no variables of 5"), ({"seed": 0}, "--seed cannot change the preset")):
        with pytest.raises(sb.WorkbenchError, match=message):
            sb.Grid(preset="ai2-test", **given)


def test_a_dataset_is_filtered_and_checked():
    sb.build_dataset("set", sb.Grid(lengths=[8, 16], problems=3), train=1, workers=1)
    kept = sb.load_dataset("set", tiers="periodic", lengths=[16], problems=2)
    assert [(prompt.problem.tier, prompt.problem.length) for prompt in kept] == [("general", 16)] * 2
    assert len(sb.load_dataset("set", split="train")) == 8
    with pytest.raises(sb.WorkbenchError, match="Lengths must be a whole number"):
        sb.load_dataset("set", lengths="8,16")

    assert (sb.check_dataset("set").rows, sb.check_dataset("set").faults) == (64, [])
    path = Path("set/canonical/train.jsonl")
    first, *rest = path.read_text().splitlines()
    path.write_text("\n".join([json.dumps(json.loads(first) | {"final_state": [0] * 6}), *rest]))
    [fault] = sb.check_dataset("set").faults
    assert "canonical/train.jsonl" in fault


def test_the_audit_is_the_commands(cli):
    printed = cli("audit", "--tiers", "general", "--lengths", 8, "--problems", 5, "--last-lines", 2, "--json").out
    table = sb.audit(sb.Grid(tiers="general", lengths=8, problems=5), last_lines=2)
    assert len(table) > 1
    assert table.to_json(orient="records", lines=True, double_precision=15) == printed


def test_runs_travel_between_stores_and_into_a_report():
    assert sb.runs().empty
    mine = sb.run("baseline/last-write", sb.Grid(lengths=8, problems=2), name="mine")
    sb.run("baseline/exact", sb.Grid(lengths=8, problems=1))
    path = sb.export_results("mine.csv", "mine")
    assert [sb.import_results(path, store="other.sqlite").added for _ in range(2)] == [8, 0]
    assert sb.runs(store="other.sqlite")[["name", "trials", "origin"]].to_numpy().tolist() == [["mine", 8, "imported"]]
    pd.testing.assert_frame_equal(sb.results(store="other.sqlite").drop(columns="origin"), mine.drop(columns="origin"))
    assert "headline" in set(sb.runs(samples=True)["name"])


@pytest.mark.slow
def test_the_report_is_of_the_store_that_is_named():
    sb.run("baseline/last-write", sb.Grid(lengths=8, problems=2), store="other.sqlite")
    text = sb.report("out.html", store="other.sqlite").read_text(encoding="utf-8")
    assert "last-write" in text


def test_a_reply_from_elsewhere_is_scored_as_in_a_run():
    prompt = sb.render(sb.problem(variables=3, length=8))
    right = prompt.choices.index(prompt.completion)
    assert sb.score(prompt, f"ANSWER: {prompt.completion}").correct
    assert sb.score(prompt, f"ANSWER: {prompt.choices[right - 1]}").outcome == "wrong"
    assert sb.score(prompt, "I cannot say.").outcome == "unparsed"
    assert sb.score(prompt, f"ANSWER: {'ABCDE'[right]}", mode="choice").correct
    # The lowest total, and the highest for each token.
    assert sb.score(prompt, [(-9.0, 9) if n == right else (-4.0, 2) for n in range(5)], mode="likelihood").correct
    for reply, mode in (
        (None, "generate"),
        ("A", "likelihood"),
        ([-1.0] * 5, "likelihood"),
        ([(-1, 0)] * 5, "likelihood"),
    ):
        with pytest.raises(sb.WorkbenchError, match="the reply is"):
            sb.score(prompt, reply, mode=mode)


def test_a_name_that_the_program_never_had_makes_a_reply_wrong():
    prompt = sb.render(sb.problem(newcomers=2, length=32), "python")
    assert sb.score(prompt, f"ANSWER: {prompt.completion}").correct
    answer = "; ".join(
        f"{name} = {prompt.format.spell(value)}"
        for name, value in zip(prompt.names, prompt.problem.answer, strict=True)
    )
    assert sb.score(prompt, f"ANSWER: {answer}; ghost = 3").outcome == "wrong"


@pytest.mark.slow
def test_a_network_is_trained_saved_and_tested():
    pytest.importorskip("torch")
    trained = sb.train("transformer-nope", "r-trivial", name="tiny", steps=2, length=8, width=12, problems=1)
    assert trained.model == "lab/tiny"
    assert set(trained.results["model"]) == {"lab/tiny"}
    with pytest.raises(sb.WorkbenchError, match="already a model called lab/tiny"):
        sb.train(name="tiny")


def test_help_shows_every_setting():
    assert {field.name for field in offered(RunSettings)} < set(inspect.signature(sb.run).parameters)


@pytest.mark.slow
def test_a_type_checker_sees_every_keyword(tmp_path):
    lines = [
        "import statebench_core as sb",
        "sb.run(model='baseline/exact', prompts=sb.Grid(), mode='choice', suffix='x', budget=1, store='s').shape",
        "sb.run('baseline/exact', sb.Grid(), concurency=2)",
        "sb.plan('baseline/exact', sb.Grid(), repeats='2')",
    ]
    (tmp_path / "use.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", tmp_path / "use.py"]
    errors = [
        line
        for line in subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
        if "use.py" in line and "error" in line
    ]
    assert len(errors) == 2
    assert 'did you mean "concurrency"' in errors[0]
    assert 'Argument "repeats"' in errors[1]
