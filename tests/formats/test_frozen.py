"""Stored results rebuild their prompts from a recipe, so these bytes must never change.

A failure here means that recorded runs no longer open. Mend the code, not the fixture.
"""

import json
import lzma
from pathlib import Path

import pytest

from statebench_core.datasets.schema import example_id, problem_instance_id
from statebench_core.formats.loading import load_format
from statebench_core.formats.prompt import render
from statebench_core.hashing import digest
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec

# Each case has a problem's settings, its facts, and every text that each built-in format makes of it.
# A longer text than this is kept as its hash.
LONGEST_KEPT = 600
FROZEN = json.loads(lzma.decompress((Path(__file__).parents[1] / "fixtures" / "released-prompts.json.xz").read_bytes()))


@pytest.mark.parametrize("name", FROZEN["definitions"])
def test_definitions_and_prompts_stay_the_same(name):
    format = load_format(name)
    assert [format.fingerprint, json.loads(format.definition)] == FROZEN["definitions"][name]
    for case in FROZEN["cases"]:
        prompt = render(make_problem(Spec.from_flat(case["spec"])), format)
        modes = [mode for mode in ("generate", "choice", "likelihood") if prompt.choices or mode == "generate"]
        texts = [prompt.completion, *prompt.choices, *map(prompt.text, modes)]
        for text, released in zip(texts, case["texts"][name], strict=True):
            assert (text if len(text) <= LONGEST_KEPT else digest(text)) == released, case["spec"]


def test_ids_answers_options_and_metrics_stay_the_same():
    for case in FROZEN["cases"]:
        problem = make_problem(Spec.from_flat(case["spec"]))
        facts = vars(problem.metrics) | {
            "problem_id": problem.problem_id,
            "example_id": example_id(problem.problem_id, problem.tier, problem.family),
            "instance_id": problem_instance_id(problem),
            "answer": problem.answer,
            "options": problem.options,
        }
        assert json.loads(json.dumps(facts)) == case["facts"], case["spec"]
