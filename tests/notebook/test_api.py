import _thread
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import pytest
from tqdm import tqdm

import statebench_core as sb


def test_importing_loads_nothing_heavy():
    code = "import sys, statebench_core.cli; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "statebench_core" in loaded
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


def test_a_priced_run_needs_a_budget():
    with pytest.raises(sb.WorkbenchError, match="budget="):
        sb.run(str.upper, sb.Grid(), version="1", price=(1, 1))


def test_a_problem_is_not_a_prompt():
    with pytest.raises(sb.WorkbenchError, match="render"):
        sb.run("baseline/exact", [sb.problem()])


def test_charts_of_large_results_stay_under_the_row_limit():
    frame = sb.run("baseline/last-write", sb.Grid(problems=2))
    large = pd.concat(frame.assign(trial_id=frame["trial_id"] + str(copy)) for copy in range(300))
    [rows] = sb.curves(large).to_dict()["datasets"].values()
    assert (len(large), len(rows)) == (7200, 12)


def test_compare_formats():
    finding = sb.compare_formats(sb.results("headline", samples=True))
    assert finding.accuracy["scored"].tolist() == [150, 150]
    assert "McNemar" in finding._repr_html_()


def test_explore_follows_its_controls():
    tier, row, view = sb.explore().children
    tier.value, row.children[2].value = "solvable", "cube-painting"
    assert "Repaint" in view.value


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
