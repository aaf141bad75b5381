"""Simple problems have no scratch variable, and keep their id at every length."""

import json
from collections import defaultdict
from itertools import permutations
from pathlib import Path

import pytest

import statebench_core as sb
from statebench_core.datasets.build.lm_eval.statebench_tasks import score_strictly
from statebench_core.datasets.build.splits import Splits
from statebench_core.formats.asking.examples import solution
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.harnesses.rows import prompt_of, row_of
from statebench_core.problems.problem import make_problem
from statebench_core.problems.tiers import TIERS

GRID = sb.Grid(simple=True, formats=["python", "people-in-rooms"], lengths=[1, 2, 8], problems=2)


def described(prompts):
    return sorted((each.problem.problem_id, each.prefix, each.choices, each.problem.family.label) for each in prompts)


@pytest.mark.parametrize("parquet", [False, True])
def test_rendered_and_canonical_rows_give_back_every_length_of_the_grid(parquet):
    built = sb.build_dataset("out", GRID, train=2, parquet=parquet, workers=1)
    assert described(built) == described(GRID)
    assert described(sb.load_dataset("out/canonical", formats=["python", "people-in-rooms"])) == described(GRID)
    assert not sb.check_dataset("out").faults


def test_rows_name_no_scratch_variable_and_each_length_has_its_own_id():
    sb.build_dataset("out", GRID, workers=1)
    for name in ("canonical", "rendered/python--periodic"):
        rows = list(map(json.loads, Path("out", name, "test.jsonl").read_text().splitlines()))
        assert {row["temporary_variable"] for row in rows} == {None}
        assert len({row["example_id"] for row in rows}) == len(rows)
        assert len({row["source_example_id"] for row in rows}) == 2


def test_a_run_on_the_dataset_is_a_run_on_the_grid(cli):
    assert cli("dataset", "build", "out", "--simple", "--problems", 2, "--workers", 1).code == 0
    assert cli("run", "baseline/exact", "--dataset", "out").code == 0
    results, grid = sb.results(), sb.Grid(simple=True, problems=2)
    assert len(results) == len(grid) and results["simple"].all() and results["correct"].all()
    assert sb.plan("baseline/exact", grid).cached == len(grid)


def test_no_program_begins_with_one_of_another_split_even_where_there_are_few():
    grid = sb.Grid(simple=True, variables=3, values=5, lengths=[1, 2, 6], problems=12)
    programs, lengths = defaultdict(set), defaultdict(list)
    for split, source in Splits(grid, validation=6, train=60):
        lengths[split, source.spec.problem_id].append(source.spec.length)
        programs[split] |= {tuple(make_problem(source.spec.in_tier(tier)).trace.lines()) for tier in TIERS}
    assert len(lengths) == 78 and all(each == [1, 2, 6] for each in lengths.values())
    for one, other in permutations(programs.values(), 2):
        assert one.isdisjoint(program[:end] for program in other for end in range(len(program) + 1))


def test_a_prompt_comes_back_from_a_harness_as_it_went():
    prompts = list(sb.Grid(simple=True, formats=BUILTIN_FORMATS, lengths=[1, 4], problems=1, filler=0.25))
    assert described(prompt_of(row_of(prompt)) for prompt in prompts) == described(prompts)


@pytest.mark.slow
def test_the_harnesss_task_files_and_the_datasets_library_load_them(tmp_path):
    from runpy import run_path

    import yaml
    from datasets import load_dataset

    sb.build_dataset("out", GRID, lm_eval=True, workers=1)
    assert len(load_dataset("out", "canonical", cache_dir=str(tmp_path / "cache"))["test"]) == 24
    task = Path("out/lm-eval/statebench_generate_python_general.yaml").read_text()
    arguments = yaml.safe_load(task.replace("!function ", ""))["dataset_kwargs"]
    tasks = run_path("out/lm-eval/statebench_tasks.py")
    prompts = GRID.changed(tiers="general", formats="python")
    for doc, prompt in zip(tasks["load"](**arguments)["test"], prompts, strict=True):
        assert tasks["message"](doc) == prompt.text() and prompt_of(doc).problem.family.simple
        assert score_strictly(doc, [solution(prompt, GENERATE)]) == {"strict_match": 1}
