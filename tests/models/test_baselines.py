"""The baselines form a ladder, from the prompt alone."""

from dataclasses import fields

import pytest

from statebench_core.formats.loading import BUILTIN_FORMATS
from statebench_core.models.base import Request
from statebench_core.models.baselines import LADDER
from statebench_core.problems.tiers import TIERS
from statebench_core.running.lookup import find_model
from tests.models.asking import problems, run


def outcomes(name, prompts, mode="generate"):
    return run(find_model(f"baseline/{name}"), prompts, mode=mode).outcomes


@pytest.mark.slow
@pytest.mark.parametrize(("rung", "name"), list(enumerate(LADDER)))
def test_each_baseline_solves_one_tier_more_in_every_format(rung, name):
    for height, tier in enumerate(TIERS):
        prompts = problems(tiers=tier, formats=BUILTIN_FORMATS, lengths=128, filler=0.25, filler_level="hard")
        assert outcomes(name, prompts) == {"correct" if height <= rung else "wrong": len(prompts)}, tier


@pytest.mark.parametrize("mode", ["choice", "likelihood"])
def test_the_nearest_option_is_picked(mode):
    assert outcomes("exact", problems(tiers=TIERS, formats=BUILTIN_FORMATS), mode) == {
        "correct": 4 * len(BUILTIN_FORMATS)
    }


def test_a_window_sees_only_the_last_lines():
    assert outcomes("window-1000", problems(5, lengths=64)) == {"correct": 5}
    assert outcomes("window-2", problems(5, lengths=64)) == {"wrong": 5}


@pytest.mark.slow
def test_guessing_is_seeded_and_near_chance():
    guessed = outcomes("random", problems(200), "choice")
    assert guessed == outcomes("random", problems(200), "choice")
    assert 25 <= guessed["correct"] <= 55
    assert outcomes("random", problems(formats=BUILTIN_FORMATS)) == {"wrong": len(BUILTIN_FORMATS)}


def test_a_model_is_given_neither_the_trace_nor_the_answer():
    given = {field.name for field in fields(Request)}
    assert given == {
        "mode",
        "messages",
        "output_cap",
        "refuses_replay",
        "prefix",
        "options",
        "format",
        "names",
        "preamble",
        "repeat",
        "temperature",
        "in_conversation",
        "unseen_tokens",
    }
