"""Stored results rebuild their prompts from a recipe, so these bytes must never change.

A failure here means that recorded runs no longer open. Mend the code, not the hash.
"""

from itertools import product

import pytest

from statebench_core.datasets.schema import example_id, problem_instance_id
from statebench_core.formats.loading import BUILTIN_FORMATS, load_format
from statebench_core.formats.prompt import MODES, render
from statebench_core.hashing import digest
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS
from statebench_core.store.export import EXPORT_COLUMNS

SIZES = [(2, 3, 2), (2, 9, 100), (3, 20, 3), (4, 8, 100), (5, 16, 100), (5, 64, 8), (8, 300, 5), (26, 100, 100)]
FILLERS = [(0, None), (0.25, "easy"), (0.5, "medium"), (0.9, "hard")]
SPECS = [
    Spec(tier, variables, length, values, 7, index, *FILLERS[index], strict=strict)
    for (variables, length, values), index in product(SIZES, range(len(FILLERS)))
    for tier, strict in [*product(TIERS, [False]), ("solvable", True)]
]
FINGERPRINTS_AND_PROMPTS = {
    "integer-code": ("22feba1e9387", "46b2c13a2a74615dce816d98"),
    "python": ("7d614cbb9328", "308c6d8e03643dc551986ed3"),
    "spreadsheet": ("bcaa8aaf52a2", "f67eab8d9a20954f2e40750b"),
    "cube-painting": ("f5d503575991", "2622df7f6437804992dafc46"),
    "status-lights": ("c7bc3f79ed4d", "7ac569da1c3d18333174c66c"),
    "people-in-rooms": ("269670c56edc", "e8d6f05f0cf2e2f8b6542a9c"),
    "magic-numbers": ("570184e5d223", "953f16ba39fbcb78d973b181"),
}


def prompts_hash(name):
    texts = []
    for spec in SPECS:
        prompt = render(make_problem(spec), load_format(name))
        texts += [prompt.completion, *prompt.choices, *map(prompt.text, MODES if prompt.choices else MODES[:1])]
    return digest(*texts)


def problems_hash():
    facts = []
    for problem in map(make_problem, SPECS):
        ids = problem.problem_id, example_id(problem.problem_id, problem.tier, problem.strict)
        facts += [*ids, problem_instance_id(problem), problem.answer, problem.options, vars(problem.metrics)]
    return digest(*facts)


@pytest.mark.parametrize("name", BUILTIN_FORMATS)
def test_definitions_and_prompts_stay_the_same(name):
    assert (load_format(name).fingerprint, prompts_hash(name)) == FINGERPRINTS_AND_PROMPTS[name]


def test_ids_answers_options_and_metrics_stay_the_same():
    assert problems_hash() == "80a515ef8d2efaf8b0e3fa39"


def test_export_columns_stay_the_same():
    assert digest(*(f"{name}: {kind.__name__}" for name, kind in EXPORT_COLUMNS.items())) == "4c9227bbe334a1d60ef467cf"
