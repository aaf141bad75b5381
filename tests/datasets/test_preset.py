"""The ids and numbers here are facts about the output of Ai2's generator."""

from collections import Counter

import pytest

from statebench_core.datasets.ai2.test_set import BUCKETS, published_sources, select_published
from statebench_core.datasets.schema import example_id, problem_instance_id
from statebench_core.errors import WorkbenchError
from statebench_core.formats.loading import load_format
from statebench_core.formats.prompt import render
from statebench_core.problems.problem import make_problem


def published(condition, variables, sample, tier="general"):
    return make_problem(published_sources(condition, variables)[sample].spec.in_tier(tier))


@pytest.mark.parametrize(
    ("where", "tier", "instance", "answer", "dependencies", "coverage"),
    [
        ((0, 2, 0), "r-trivial", "e863fd91f27fc11ea3dc", (84, 81, 43), (0, 0), 0.076923),
        ((0, 2, 0), "aperiodic", "42c56d8f834094dcbcf5", (40, 85, 85), (0, 0), 0.076923),
        ((0, 2, 0), "solvable", "f1a2fafd2925b00d799e", (40, 85, 85), (9, 5), 0.727273),
        ((0, 2, 0), "general", "cc33512abe470c0b0329", (40, 85, 85), (6, 13), 0.692308),
        ((1, 4, 0), "solvable", "57d6741fa08011948a80", (53, 69, 49, 60, 69), (2, 3, 3, 2), 0.979167),
        ((1, 4, 0), "general", "c2fd4bf58c6fd96a257f", (53, 69, 49, 60, 69), (3, 5, 4, 3), 0.964286),
    ],
)
def test_published_problems_are_rebuilt_exactly(where, tier, instance, answer, dependencies, coverage):
    problem = published(*where, tier)
    assert (problem_instance_id(problem), problem.answer) == (instance, answer)
    assert (problem.metrics.dependency_lengths, round(problem.metrics.coverage, 6)) == (dependencies, coverage)


def test_the_ids_are_ai2s():
    assert published(0, 2, 0).problem_id == "b8373cd78a81b06f570006e6"
    assert published(1, 4, 0).problem_id == "c8084ba4aea26dd72308e4f3"
    assert example_id("87aff9c8d37be6db3328923a", "r-trivial") == "2bdec704a2289a2fb6a66eee"


def test_condition_three_follows_its_description():
    problem = published(3, 4, 0)
    assert (problem.problem_id, problem_instance_id(problem)) == ("e7652b4c8a7792ee3f8dccc2", "02afcf1bdc3f9f858536")
    assert (problem.length, problem.family.filler, problem.family.filler_level) == (256, 0.25, "hard")


@pytest.mark.parametrize(
    ("tier", "updates"),
    [
        ("general", "TMP <- c; c <- 45; TMP <- d; d <- b; b <- TMP; TMP <- c; c <- a; a <- TMP;"),
        ("solvable", "TMP <- (TMP + 57) mod 100; c <- 45; TMP <- (TMP + 87) mod 100; d <- (d + 88) mod 100;"),
        ("aperiodic", "TMP <- 86; c <- 45; TMP <- 73; d <- 61;"),
        ("r-trivial", "TMP <- 29; c <- 86; TMP <- 29; d <- 73;"),
    ],
)
def test_integer_code_has_ai2s_line_shapes(tier, updates):
    prompt = render(published(1, 4, 1, tier), load_format("integer-code"))
    assert f"\n\nd <- 73; c <- 86; a <- 64; b <- 61; TMP <- 29; {updates}" in prompt.prefix
    assert prompt.completion.startswith("a ?= 64; b ?= 61;" if tier == "r-trivial" else "a ?= 45; b ?= 73;")


def test_the_whole_set_has_the_published_shape():
    assert len({source.spec.problem_id for source in select_published()}) == 4_080
    lengths = Counter(source.bucket for source in published_sources(1, 8))
    assert [lengths[bucket] for bucket in BUCKETS] == [25] * 4 + [24] * 10
    assert (
        len({(source.spec.family.filler, source.spec.family.filler_level) for source in published_sources(0, 8)}) == 13
    )


def test_narrowing():
    chosen = select_published(variables=[4], lengths=[32], problems=2)
    assert [(source.spec.variables, source.spec.length) for source in chosen] == [(4, 32)] * 6
    with pytest.raises(WorkbenchError, match=r"no variables of 5. Choose from 2, 4, 8, 16"):
        select_published(variables=[5])
    with pytest.raises(WorkbenchError, match="No published problem has that filler"):
        select_published(lengths=[8], filler=0.9)
