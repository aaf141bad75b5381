"""Rows for fine-tuning."""

import pytest

import statebench_core as sb
from statebench_core.scoring.logs.checking import read_log

GRID = sb.Grid(tiers="general", formats="shell", lengths=16, problems=3, sealed=True)


@pytest.mark.slow
@pytest.mark.parametrize("parquet", [False, True])
def test_chat_rows_load_hold_right_logs_and_keep_the_splits_apart(parquet, tmp_path):
    from datasets import load_dataset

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
