import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from statebench_core.datasets.read.dataset import Dataset
from statebench_core.formats.grid import Grid
from statebench_core.formats.tokens import estimate_tokens
from tests.datasets.ai2_rows import FORMATTERS, canonical, rendered, training, write
from tests.models.asking import until


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_sample_prints_the_problem_that_a_build_holds(cli):
    settings = ("--variables", 3, "--seed", 4, "--filler", 0.5, "--filler-level", "hard", "--strict")
    one = ("sample", "--tier", "Soluble", "--format", "python", "--length", 9, *settings)
    (row,) = lines(cli(*one, "--json").out)
    assert cli(*one).out == row["text"] + "\n"
    built = cli("dataset", "build", "set", "--formats", "python", "--lengths", 9, "--problems", 1, *settings)
    assert (built.code, built.out) == (0, "")
    assert row.items() <= json.loads(Path("set/rendered/python--solvable/test.jsonl").read_text()).items()


def test_fit_tokens_chooses_the_length(cli):
    (row,) = lines(cli("sample", "--fit-tokens", 1_000, "--json").out)
    assert cli("dataset", "build", "set", "--tiers", "general", "--problems", 1, "--fit-tokens", 1_000).code == 0
    built = json.loads(Path("set/rendered/integer-code--periodic/test.jsonl").read_text())
    assert built["prefix"] == row["prefix"]
    assert 950 < built["token_length"] <= 1_000


def test_the_preset_is_narrowed_by_grid_flags_and_keeps_ai2s_ids(cli):
    flags = ("--preset", "ai2-test", "--variables", 4, "--lengths", 16, "--problems", 1, "--tiers", "periodic")
    assert cli("dataset", "build", "set", *flags, "--parquet", "--shard", "2/2").code == 0
    assert [entry.problem_id for entry in Dataset("set").entries] == ["c8084ba4aea26dd72308e4f3"]


def test_check_exits_with_one_if_an_answer_is_wrong(cli):
    good = cli("dataset", "check", write(Path("good.jsonl"), [canonical(), rendered()]))
    assert (good.code, good.out) == (0, "Checked 2 rows (1 canonical, 1 rendered): every answer is right.\n")
    bad = cli("dataset", "check", write(Path("bad.jsonl"), [rendered(), canonical() | {"final_state": [1, 1, 1]}]))
    assert bad.code == 1
    assert bad.out.startswith("bad.jsonl, line 2 (one-periodic): the answer is [1, 1, 1]")


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["generate", "choice", "likelihood"])
def test_ai2s_rows_run_like_our_own(cli, store, mode):
    rows = [rendered(name, filler=filler) for name in FORMATTERS for filler in (False, True)]
    rows += [
        training(name) | {"example_id": "bare", "source_example_id": "bare"}
        for name in FORMATTERS
        if mode == "generate"
    ]
    assert cli("run", "baseline/exact", "--dataset", write(Path("rows.jsonl"), rows), "--mode", mode).code == 0
    trials = list(store.trials())
    assert [(trial.format.name, trial.prompt().prefix, trial.outcome) for trial in trials] == [
        (f"ai2:{row['formatter']}", row["prefix"], "correct") for row in rows
    ]


def test_audit_takes_a_grid_or_a_dataset(cli):
    flags = ("--tiers", "solvable", "--lengths", 32, "--problems", 20)
    cli("dataset", "build", "set", *flags)
    report = lines(cli("audit", *flags, "--json").out)
    assert report == lines(cli("audit", "--dataset", "set", "--json").out)
    assert next(row for row in report if row["guesser"] == "last-two-lines")["beats_chance"]
    assert "20.0%" in cli("audit", *flags).out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sample --length 2", "Length must be 3 or more"),
        ("sample --format cubes", "Unknown format"),
        ("sample --format cube-painting --values 500", "Ask for fewer"),
        ("dataset build set --lengths 8;16", "whole numbers with commas"),
        ("dataset build set --tiers ,", "No tiers are chosen"),
        ("dataset build set --shard 3/2", "--shard takes"),
        ("dataset build set --workers 0", "Workers must be"),
        ("dataset build set --train -1", "training size"),
        ("dataset build set --fit-tokens 500 --lengths 8", "Drop --lengths"),
        ("dataset build set --preset ai2", "Unknown preset"),
        ("dataset build set --preset ai2-test --seed 1", "--seed cannot change the preset"),
        ("dataset build set --preset ai2-test --train 5", "is a test set"),
        ("dataset check nowhere", "no file or folder"),
        ("audit --dataset set --strict", "--strict cannot change a dataset"),
        ("audit --split train", "Add --dataset"),
        ("audit --variables 2 --values 2 --problems 1", "has options"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(cli, command, message):
    finished = cli(*command.split())
    assert (finished.code, finished.out, finished.err.count("\n")) == (2, "", 1)
    assert message in finished.err
    assert not Path("set").exists()


def test_a_repeated_flag_adds_to_its_list_and_the_plan_shows_the_grid(cli):
    flags = ("--tiers", "general", "--tiers", "solvable,aperiodic", "--lengths", "16,384", "--lengths", 8)
    plan = cli("run", "baseline/exact", *flags, "--problems", 1, "--dry-run").out
    assert "--tiers general,solvable,aperiodic --formats integer-code --variables 5 --lengths 8,16,384" in plan


@pytest.mark.parametrize("length", ["4,096", "64,000"])
def test_a_thousands_separator_is_not_taken_for_two_lengths(cli, length):
    finished = cli("run", "baseline/exact", "--lengths", length, "--dry-run")
    assert (finished.code, "Write 4096, not 4,096" in finished.err) == (2, True)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="signals a process group")
def test_an_impatient_ctrl_c_ends_a_build_on_several_workers():
    flags = ["dataset", "build", "set", "--lengths", "2000", "--problems", "50000", "--workers", "2"]
    with subprocess.Popen([sys.executable, "-m", "statebench_core", *flags], start_new_session=True) as build:
        try:
            until(lambda: any(Path().glob(".set.partial/work/draft/canonical")))
            for _ in range(2):
                os.killpg(build.pid, signal.SIGINT)
                time.sleep(0.05)
            assert build.wait(120) != 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(build.pid, signal.SIGKILL)
    assert not Path("set").exists()


@pytest.mark.slow
@pytest.mark.parametrize("file_type", [(), ("--parquet",)])
def test_a_sealed_dataset_holds_the_problems_of_its_grid(cli, file_type):
    assert cli("dataset", "build", "set", "--sealed", "--problems", 2, "--train", 1, *file_type).code == 0
    assert cli("dataset", "check", "set").code == 0

    def facts(prompts):
        problems = [prompt.problem for prompt in prompts]
        return sorted((each.problem_id, each.tier, each.family.label, each.answer, each.options) for each in problems)

    expected = facts(Grid(sealed=True, problems=2))
    assert facts(Dataset("set")) == facts(Dataset(next(Path("set/canonical").glob("test*")))) == expected


@pytest.mark.parametrize("command", [("sample", "--length", 8), ("run", "baseline/exact", "--lengths", "8,64")])
def test_a_length_too_short_to_seal_is_refused_at_once(cli, command):
    refused = cli(*command, "--sealed")
    assert refused.code == 2
    assert "length 16 or more (not 8)" in " ".join(refused.err.split())


def test_a_sealed_problem_can_be_fitted_to_a_number_of_tokens(cli):
    (row,) = lines(cli("sample", "--sealed", "--fit-tokens", 1_000, "--json").out)
    assert 950 < estimate_tokens(row["prefix"]) <= 1_000
    assert "of length 16, takes" in " ".join(cli("sample", "--sealed", "--fit-tokens", 20).err.split())
