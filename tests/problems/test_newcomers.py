from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from statebench_core.errors import WorkbenchError
from statebench_core.hashing import digest
from statebench_core.problems.guessers import guesses
from statebench_core.problems.problem import make_problem, sealed_programs
from statebench_core.problems.strategies import opening_cast
from statebench_core.problems.tiers import TIERS
from statebench_core.problems.trace import CONSTANT, COPY
from tests.helpers import flat_spec

KINDS = [{}, {"strict": True}, {"sealed": True}]


@st.composite
def settings(draw, tiers=TIERS, kinds=KINDS):
    kind = draw(st.sampled_from(kinds))
    is_sealed = "sealed" in kind
    return kind | {
        "tier": draw(st.sampled_from(tiers)),
        "variables": draw(st.integers(4 if is_sealed else 2, 8)),
        "newcomers": draw(st.integers(1, 4) | st.integers(1, 192)),
        "length": draw(st.integers(16 if is_sealed else 4, 200)),
        "values": draw(st.sampled_from([10, 100])),
        "seed": draw(st.integers(0, 1_000)),
    }


def problem_of(given, **changes):
    return make_problem(flat_spec(**given | changes))


@given(settings())
def test_the_state_grows_by_one_constant_for_each_newcomer(given):
    problem = problem_of(given)
    trace = problem.trace
    assert (problem.variables, problem.length) == (given["variables"] + given["newcomers"], given["length"])
    assert trace.opening == given["variables"] + 1
    assert trace.arrivals.tolist() == sorted(trace.first_writes.tolist())[trace.opening :]
    assert set(trace.kinds[trace.arrivals]) == {CONSTANT}
    assert trace.with_newcomers(given["newcomers"]).newcomers == trace.newcomers
    # Running the program refuses one that reads a variable before it has arrived.
    assert problem.options[problem.correct_option] == problem.answer == trace.final_state
    assert len(set(problem.options)) == 5


@given(settings())
def test_the_twin_has_the_same_statements_and_answer(given):
    late, upfront = problem_of(given), problem_of(given, upfront=True)
    lines, firsts = list(late.trace.lines()), sorted(late.trace.first_writes.tolist())
    moved = [lines[line] for line in firsts] + [line for at, line in enumerate(lines) if at not in firsts]
    assert list(upfront.trace.lines()) == moved
    assert (upfront.problem_id, upfront.trace.final_state, upfront.options) == (
        late.problem_id,
        late.answer,
        late.options,
    )
    assert upfront.arrival_shares == late.arrival_shares
    assert tuple(opening_cast(upfront.trace)) == upfront.answer != tuple(opening_cast(late.trace))


@pytest.mark.parametrize("kind", [{}, {"sealed": True}])
@pytest.mark.parametrize("tier", TIERS)
def test_newcomers_are_spread_out_and_take_part(tier, kind):
    problem = problem_of(kind, tier=tier, newcomers=10, length=3_000)
    shares = [problem.arrival_shares[register] for register in problem.trace.newcomers]
    assert shares == pytest.approx(np.arange(0.05, 1, 0.1), abs=0.053)
    assert problem.arrival_shares.count(0) == 6
    writes = Counter(problem.trace.targets.tolist())
    assert all(writes[register] > 5 for register in problem.trace.newcomers[:-1])


def test_a_name_does_not_say_who_is_a_newcomer():
    casts = [problem_of({}, newcomers=1, index=index).trace.newcomers for index in range(40)]
    assert set(casts) == {(register,) for register in range(6)}


@pytest.mark.slow
@given(settings(["general"]))
def test_no_arrival_splits_a_swap(given):
    trace = problem_of(given).trace
    is_middle = (trace.kinds == COPY) & (trace.targets != trace.variables) & (trace.operands != trace.variables)
    for line in np.flatnonzero(is_middle):
        assert trace.targets[line - 1] == trace.operands[line + 1] == trace.variables


@given(settings())
def test_the_opening_cast_is_the_same_in_every_option(given):
    assert guesses(problem_of(given), has_options=True)["opening-cast"].exact == 0.2


@given(settings(TIERS[1:], [{}]))
def test_the_arrivals_fit_every_option_equally(given):
    assert guesses(problem_of(given), has_options=True)["arrivals"].exact == 0.2


@given(settings(TIERS[1:], [{"sealed": True}]), st.booleans())
def test_sealed_programs_with_newcomers_differ_only_in_order(given, upfront):
    spec = flat_spec(**given, upfront=upfront)
    problem, programs = make_problem(spec), sealed_programs(spec)
    assert tuple(program.final_state for program in programs) == problem.options
    tail = -(-spec.length // 3)
    assert len({(frozenset(Counter(each.lines()).items()), tuple(each.lines(-tail))) for each in programs}) == 1
    scores = [guesses(replace(problem, trace=each, answer=each.final_state), has_options=True) for each in programs]
    for name in scores[0].keys() - {"gap-and-offset"}:
        assert np.mean([score[name].exact for score in scores]) == pytest.approx(0.2), name


def test_upfront_alone_changes_nothing():
    assert problem_of({}, upfront=True).family == problem_of({}).family


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"newcomers": 196}, "come to 201. Ask for at most 200"),
        ({"newcomers": -1}, "from 0 to 198"),
        ({"newcomers": 1, "length": 3}, "length 4 or more"),
    ],
)
def test_what_cannot_be_is_refused(given, message):
    with pytest.raises(WorkbenchError, match=message):
        flat_spec(**given)


def test_stored_recipes_keep_giving_the_same_problems():
    problems = [problem_of(kind, tier=tier, newcomers=3, length=60) for kind in KINDS for tier in TIERS]
    assert (
        digest(*[(list(problem.trace.lines()), problem.options) for problem in problems]) == "15a6bf0816420b1ee925d98f"
    )
