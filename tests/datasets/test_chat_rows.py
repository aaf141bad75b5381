"""Rows for fine-tuning."""

import json
import re
import shlex
from pathlib import Path

import pytest

import statebench_core as sb
from statebench_core.formats.tokens import estimate_tokens
from statebench_core.scoring.logs.checking import read_log
from tests.conftest import ROOT

GRID = sb.Grid(tiers="general", formats="shell", lengths=16, problems=3, sealed=True)


@pytest.mark.slow
@pytest.mark.parametrize("parquet", [False, True])
def test_chat_rows_load_hold_right_logs_and_keep_the_splits_apart(parquet, tmp_path):
    from datasets import load_dataset

    with pytest.warns(UserWarning, match="Train with max_length="):
        sb.build_dataset("out", GRID, train=20, validation=2, chat=True, stepwise=True, parquet=parquet)
    splits = load_dataset("out", "chat", cache_dir=str(tmp_path / "cache"))
    assert [split.column_names for split in splits.values()] == [["messages"]] * 3
    assert len({row["messages"][0]["content"] for split in splits.values() for row in split}) == 25
    for prompt, row in zip(GRID, splits["test"], strict=True):
        question, answer = row["messages"]
        assert question["content"].startswith(prompt.text()) and answer["role"] == "assistant"
        log = read_log(answer["content"], prompt.problem.trace, prompt.format)
        assert (len(log.checked), log.slips) == (len(prompt.problem.trace), [])
    assert len(sb.run("baseline/exact", sb.load_dataset("out"))) == 3


def test_a_log_needs_chat_rows():
    with pytest.raises(sb.WorkbenchError, match="Add --chat"):
        sb.build_dataset("out", GRID, stepwise=True)


def longest_row(folder):
    rows = [json.loads(line) for path in Path(folder, "chat").iterdir() for line in path.read_text().splitlines()]
    return max(sum(estimate_tokens(message["content"]) for message in row["messages"]) for row in rows)


def test_the_manuals_recipe_fits_the_usual_limit_and_the_build_says_so(cli):
    [recipe] = re.findall(r"^statebench (dataset build tuning .*)", (ROOT / "docs/data.md").read_text(), re.MULTILINE)
    said = cli(*shlex.split(recipe), "--workers", 1).err
    assert f"The longest chat row has about {longest_row('tuning'):,} tokens, which fits" in said


def test_a_build_names_the_limit_that_longer_rows_need(cli):
    flags = "--sealed --tiers general --formats sql --lengths 16,64 --problems 1 --chat --stepwise --workers 1"
    said = cli("dataset", "build", "out", *flags.split()).err
    assert f"about {longest_row('out'):,} tokens. TRL cuts rows at 1,024" in said
    assert int(re.search(r"max_length=(\d+)", said)[1]) > longest_row("out") > 1_024


def test_shards_with_rows_of_different_lengths_are_one_dataset():
    grid = sb.Grid(simple=True, tiers="general", lengths=[1, 8], problems=1)
    for shard in ("0/2", "1/2"):
        built = sb.build_dataset("out", grid, chat=True, shard=shard, workers=1)
    assert (len(built), built.warning()) == (2, "")
