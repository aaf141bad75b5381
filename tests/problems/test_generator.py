from collections import Counter
from dataclasses import replace
from math import exp, floor, log
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench_core.errors import WorkbenchError
from statebench_core.problems.generation.published import generate_source
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import MAX_LENGTH, Spec
from statebench_core.problems.tiers import TIERS, classify, parse_tier
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Trace, unpack
from tests.helpers import flat_spec

specs = st.builds(
    Spec,
    variables=st.integers(2, 26),
    length=st.integers(3, 200),
    values=st.sampled_from([2, 3, 5, 8, 100, 10_000]),
    seed=st.integers(0, 1_000),
)


def plain_source(rng, variables, values, length):
    """Ai2's procedure with no shortcuts: one `choice` from an ascending list for each draw."""

    def best(candidates, key):
        return [item for item in candidates if key(item) == min(map(key, candidates))]

    rng.randint(length, length)
    resets = min(64, floor(exp(rng.uniform(log(1), log(65)))), length - 3)
    swaps, padding = divmod(length - resets, 3)
    state = (rng.sample(range(values), min(variables, values)) * variables)[:variables]
    rng.shuffle(state)
    initial, order = [*state, rng.randrange(values)], list(range(variables + 1))
    rng.shuffle(order)
    lines = [(CONSTANT, register, initial[register]) for register in order]
    everyone, swapped, times_reset, pairs = range(variables), Counter(), Counter(), []
    for _ in range(swaps):
        left = rng.choice(best(everyone, swapped.__getitem__))
        right = rng.choice(best([other for other in everyone if other != left], swapped.__getitem__))
        pairs.append((left, right))
        swapped.update((left, right))
    lines += [(COPY, variables, rng.randrange(variables)) for _ in range(padding)]
    cutoff = max(1, min(swaps, round(0.8 * swaps)))
    for position, (left, right) in enumerate(pairs):
        for _ in range(sum(reset * cutoff // resets == position for reset in range(resets))):
            target = rng.choice(best(everyone, lambda variable: (-swapped[variable], times_reset[variable])))
            free = [value for value in range(values) if value not in state]
            state[target] = rng.choice(free or [value for value in range(values) if value != state[target]])
            times_reset[target] += 1
            lines.append((CONSTANT, target, state[target]))
        lines += [(COPY, variables, left), (COPY, left, right), (COPY, right, variables)]
        state[left], state[right] = state[right], state[left]
        swapped.subtract((left, right))
    return lines


@given(specs)
def test_the_generator_draws_exactly_as_the_plain_procedure_does(spec):
    size = spec.variables, min(spec.values, 100), spec.length
    assert list(generate_source(Random(spec.seed), *size).lines()) == plain_source(Random(spec.seed), *size)


def test_no_resets_gives_pure_swaps():
    trace = generate_source(Random(0), 5, 100, 30, resets=(0, 0))
    assert set(trace.kinds[6:]) == {COPY}
    assert sorted(trace.final_state[:5]) == sorted(trace.state_after(6)[:5])


@given(specs)
def test_the_tiers_rewrite_one_source(spec):
    trivial, aperiodic, solvable, general = problems = [make_problem(spec.in_tier(tier)) for tier in TIERS]
    for problem in problems:
        assert (problem.problem_id, problem.length) == (spec.problem_id, spec.length)
        assert np.array_equal(problem.trace.targets, general.trace.targets)
        assert problem.answer == problem.trace.final_state
    assert aperiodic.trace.written.tolist() == solvable.trace.written.tolist() == general.trace.written.tolist()
    assert trivial.answer == general.trace.state_after(spec.variables + 1)
    assert [set(problem.trace.kinds) for problem in problems] == [
        {CONSTANT},
        {CONSTANT},
        {CONSTANT, INCREMENT},
        {CONSTANT, COPY},
    ]


@pytest.mark.parametrize("tier", TIERS)
def test_a_program_is_classified_as_the_tier_that_made_it(tier):
    found, line = classify(make_problem(Spec(tier)).trace)
    assert found == tier
    assert line is None if tier == "r-trivial" else line >= 6


def test_strict_draws_new_deltas_at_the_same_lines():
    matched, strict = (make_problem(flat_spec("solvable", length=300, strict=strict)) for strict in (False, True))
    sums = matched.trace.kinds == INCREMENT
    assert strict.problem_id == matched.problem_id
    assert np.array_equal(strict.trace.kinds, matched.trace.kinds)
    assert np.array_equal(strict.trace.operands[~sums], matched.trace.operands[~sums])
    assert np.mean(strict.trace.operands[sums] == matched.trace.operands[sums]) < 0.1
    assert strict.answer == strict.trace.final_state != matched.answer


def test_settings_with_no_effect_are_cleared():
    assert make_problem(flat_spec("general", strict=True, filler_level="hard")).family == make_problem(Spec()).family
    assert Spec(variables=np.int64(4)).problem_id == Spec(variables=4).problem_id


def test_the_problem_id_follows_the_source_alone():
    assert flat_spec("aperiodic", filler=0.5).problem_id == Spec().problem_id
    changed = [replace(Spec(), **{name: 7}) for name in ("seed", "index", "variables", "values", "length")]
    assert len({spec.problem_id for spec in [Spec(), *changed]}) == 6


@pytest.mark.parametrize(
    ("name", "tier"),
    [("Soluble", "solvable"), ("PERIODIC", "general"), ("general finite", "general"), (" R_Trivial ", "r-trivial")],
)
def test_other_names_of_tiers(name, tier):
    assert parse_tier(name) == tier


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"variables": 1}, "from 2 to 200"),
        ({"variables": 201}, "from 2 to 200"),
        ({"variables": 4.0}, "whole number"),
        ({"values": 10_001}, "from 2 to 10,000"),
        ({"length": 2}, "3 or more.*use --simple"),
        ({"length": MAX_LENGTH + 1}, "from 1 to 1,000,000"),
        ({"seed": -1}, "Seed must"),
        ({"seed": True}, "Seed must"),
        ({"filler": 0.95}, "from 0 to 0.9"),
        ({"filler": float("nan")}, "from 0 to 0.9"),
        ({"filler": "half"}, "from 0 to 0.9"),
        ({"filler_level": "harder"}, "Did you mean 'hard'"),
        ({"tier": "solveable"}, "Did you mean 'solvable'"),
    ],
)
def test_settings_beyond_the_limits_are_refused(settings, message):
    with pytest.raises(WorkbenchError, match=message):
        flat_spec(**settings)


def test_a_very_long_problem_is_whole():
    problem = make_problem(Spec("solvable", variables=26, length=640_000))
    assert problem.length == 640_000
    assert problem.trace.final_state == problem.answer


@given(st.tuples(st.integers(0, 2), st.integers(0, 1_000), st.integers(-(10**12), 10**12)))
def test_a_packed_line_unpacks(line):
    assert unpack(int(Trace.from_lines([line], 1_000, None).packed[0])) == line
