"""The formats from real work mean what they say: bash, SQLite and a JSON reader reach the right answer."""

import json
import sqlite3
import subprocess

import pytest

import statebench_core as sb

FAMILIES = [{}, {"sealed": True, "newcomers": 2, "filler": 0.3, "filler_level": "hard"}]


def prompts(format, family):
    return sb.Grid(formats=format, lengths=24, problems=2, **family)


@pytest.mark.parametrize("family", FAMILIES)
def test_bash_agrees_with_the_right_option_and_no_other(family, tmp_path):
    for prompt in prompts("shell", family):
        for choice in prompt.choices:
            ran = subprocess.run(["bash", "-ec", f"{prompt.prefix}\n{choice}"], cwd=tmp_path)
            assert (ran.returncode == 0) == (choice == prompt.completion)


@pytest.mark.parametrize("family", FAMILIES)
def test_sqlite_reaches_the_answer(family):
    for prompt in prompts("sql", family):
        database = sqlite3.connect(":memory:")
        database.executescript(f"CREATE TABLE stock ({', '.join(prompt.names)}); INSERT INTO stock DEFAULT VALUES;")
        database.executescript(prompt.prefix)
        assert database.execute("SELECT * FROM stock").fetchall() == [prompt.problem.answer]
        database.close()


@pytest.mark.parametrize("family", FAMILIES)
def test_the_tool_log_is_json_and_its_successful_calls_reach_the_answer(family):
    for prompt in prompts("tool-calls", family):
        lines, store = list(map(json.loads, prompt.prefix.split("\n\n")[1].split("\n"))), {}
        for call, outcome in zip(lines[::2], lines[1::2], strict=True):
            given = call["arguments"]
            if "error" in outcome:
                continue
            if call["tool"] == "copy":
                store[given["to"]] = store[given["from"]]
            else:
                store[given["key"]] = (
                    given["value"]
                    if call["tool"] == "set"
                    else (store[given["key"]] + given["amount"]) % given["modulo"]
                )
        assert tuple(map(store.get, prompt.names)) == prompt.problem.answer
