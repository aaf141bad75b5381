import _thread
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tqdm import tqdm

import statebench_core as sb


def test_importing_loads_nothing_heavy():
    code = "import sys, statebench_core.cli; from statebench_core import *; problem(); print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "statebench_core.running.runner" in loaded
    assert not loaded & {
        "pandas",
        "altair",
        "torch",
        "streamlit",
        "scipy",
        "pyarrow",
        "openai",
        "anthropic",
        "ipywidgets",
        "pydantic",
    }


def test_objects_display_themselves():
    problem = sb.problem("Soluble", variables=3, length=8)
    prompt = sb.render(problem, "spreadsheet")
    [trial_id] = sb.run("baseline/exact", prompt)["trial_id"]
    assert "solvable" in problem._repr_html_()
    assert "Increase" in prompt._repr_html_()
    assert "Cached calls" in sb.plan("baseline/exact", prompt)._repr_html_()
    assert "✓ correct" in sb.trial(trial_id)._repr_html_()
    assert "The final value of cell A1 depends on" in sb.step_through(prompt, follow="cell A1")._repr_html_()


def test_a_function_is_a_model_and_its_version_keys_its_replies():
    asked = []

    def parrot(prompt):
        asked.append(prompt)
        return "ANSWER: A"

    grid = sb.Grid(tiers="general", lengths=8, problems=4)
    for version in ("1", "1", "2"):
        frame = sb.run(parrot, grid, mode="choice", version=version)
    assert len(asked) == 8
    assert frame["correct"].sum() == sum(prompt.problem.correct_option == 0 for prompt in grid)
    assert sb.results()["setup"].nunique() == 2
    with pytest.raises(sb.WorkbenchError, match="version"):
        sb.run(parrot, grid)


def test_an_interrupt_keeps_what_has_arrived():
    asked = []

    def slow(prompt):
        asked.append(prompt)
        if len(asked) == 3:
            _thread.interrupt_main()
        time.sleep(0.3 * (len(asked) >= 3))
        return "ANSWER: a = 1"

    grid = sb.Grid(problems=20)
    with pytest.warns(UserWarning, match="Run again"):
        frame = sb.run(slow, grid, version="1")
    assert 2 <= len(frame) < len(grid)
    assert sb.plan(slow, grid, version="1").cached >= len(frame)


class Speaker:
    def __init__(self, reply):
        self.reply = reply

    def generate(self, prompt):
        return self.reply


@pytest.mark.filterwarnings("error::UserWarning")
def test_another_function_under_the_same_name_and_version_is_warned_of():
    first, second, grid = Speaker("A"), Speaker("B"), sb.Grid(problems=1)
    for _ in range(2):
        sb.run(first.generate, grid, version="1")
    with pytest.warns(UserWarning, match="stored by another function or object") as caught:
        sb.run(second.generate, grid, version="1")
    assert caught[0].filename == __file__


def test_versions_are_labelled_as_given():
    for version in ("fewshot-3", "fewshot-5"):
        sb.run(str.upper, sb.Grid(problems=1), version=version)
    assert set(sb.results()["setup"]) == {f"function/upper · revision fewshot-{shots}" for shots in (3, 5)}


def test_numpy_integers_are_taken_and_no_progress_is_written_off_a_terminal(capfd):
    grid = sb.Grid(tiers="general", lengths=np.array([8]), problems=np.int64(2))
    assert len(sb.run("baseline/exact", grid, repeats=np.int32(2), concurrency=np.int64(2))) == 4
    assert capfd.readouterr().err == ""


def test_a_function_can_be_given_a_time_limit():
    def stuck(prompt):
        time.sleep(60)

    with pytest.warns(UserWarning, match="longer than the timeout of 0.05 s"):
        assert sb.run(stuck, sb.render(sb.problem()), version="1", timeout=0.05)["outcome"].item() == "error"


@pytest.mark.parametrize(
    ("function", "keywords", "message"),
    [
        (sys.exit, {}, "tried to end the program"),
        (str.upper, {"concurency": 2}, "Unknown keyword 'concurency'. Did you mean 'concurrency'"),
        (str.upper, {"effort": "low"}, "`effort` does not apply to a function"),
    ],
)
def test_a_misuse_is_named(function, keywords, message):
    with pytest.raises(sb.WorkbenchError, match=message):
        sb.run(function, sb.Grid(problems=1), version="1", **keywords)


def test_calls_close_their_stores():
    frame = sb.run("baseline/exact", sb.Grid(problems=1))
    sb.plan("baseline/exact", sb.Grid(problems=1))
    sb.trial(sb.results()["trial_id"][0])
    # SQLite removes its log when the last connection closes.
    assert (len(frame), [path.name for path in Path("home").iterdir()]) == (12, ["store.sqlite"])


def test_typed_programs_can_be_compared_across_formats():
    typed = [sb.parse_program(f"x = 1; y = {value}; x, y = y, x") for value in (2, 3)]
    frame = sb.run("baseline/exact", [sb.render(each, name) for each in typed for name in ("python", "spreadsheet")])
    assert sb.compare_formats(frame).accuracy["right"].tolist() == [2, 2]


@pytest.mark.slow
def test_a_name_outside_the_terminals_code_page_is_listed():
    sb.run("baseline/exact", sb.Grid(problems=1), name="实验 → 1")
    command, environment = (
        [sys.executable, "-m", "statebench_core", "runs"],
        os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert subprocess.check_output(command, env=environment).endswith(b"\\u5b9e\\u9a8c \\u2192 1\n")


def test_a_priced_run_needs_a_budget():
    with pytest.raises(sb.WorkbenchError, match="budget="):
        sb.run(str.upper, sb.Grid(), version="1", price=(1, 1))


def test_a_problem_is_not_a_prompt():
    with pytest.raises(sb.WorkbenchError, match="render"):
        sb.run("baseline/exact", [sb.problem()])


@pytest.mark.slow
def test_charts_of_large_results_stay_under_the_row_limit():
    frame = sb.run("baseline/last-write", sb.Grid(problems=2))
    large = pd.concat(frame.assign(trial_id=frame["trial_id"] + str(copy)) for copy in range(300))
    [rows] = sb.curves(large).to_dict()["datasets"].values()
    assert (len(large), len(rows)) == (7200, 12)


def test_compare_formats():
    finding = sb.compare_formats(sb.results("headline", samples=True))
    assert finding.accuracy["scored"].tolist() == [150, 150]
    assert "McNemar" in finding._repr_html_()


def test_a_run_ends_when_progress_bars_are_switched_off(monkeypatch):
    monkeypatch.setattr("tqdm.auto.tqdm", partial(tqdm, disable=True))
    assert len(sb.run("baseline/exact", sb.Grid(problems=1))) == 12


@pytest.mark.parametrize("nameless", [lambda prompt: "A", partial(str.upper)])
def test_functions_that_would_share_their_stored_replies_are_turned_down(nameless):
    with pytest.raises(sb.WorkbenchError, match="function's name"):
        sb.run(nameless, sb.Grid(problems=1), version="1")


def test_a_problem_and_its_prompt_can_stand_in_for_each_other():
    problem = sb.problem()
    assert sb.render(sb.render(problem), "python").prefix == sb.render(problem, "python").prefix
    assert sb.step_through(problem)._repr_html_() == sb.step_through(sb.render(problem))._repr_html_()
