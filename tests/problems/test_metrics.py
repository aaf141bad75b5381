import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statebench_core.errors import WorkbenchError
from statebench_core.problems.lineage import lineage, lines_needed
from statebench_core.problems.metrics import Metrics, measure
from statebench_core.problems.problem import make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.strategies import EVERY_KIND, first_write, follow
from statebench_core.problems.tiers import TIERS
from statebench_core.problems.trace import CONSTANT, COPY, INCREMENT, Trace


def plain_boundaries(lines, scratch, position):
    """How many lines have run at each measuring point."""
    boundaries = [position]
    while position < len(lines):
        triple = lines[position : position + 3]
        targets = [target for _, target, _ in triple]
        is_swap = (
            len(set(targets)) == 3
            and targets[0] == scratch
            and (
                all(kind == CONSTANT for kind, _, _ in triple)
                or triple
                == [(COPY, target, source) for target, source in zip(targets, [*targets[1:], scratch], strict=True)]
            )
        )
        position += 3 if is_swap else 1
        if is_swap or targets[0] != scratch:
            boundaries.append(position)
    return boundaries


def plain_metrics(trace):
    """The definitions word for word, with a set of outputs for each register."""
    lines, variables = list(trace.lines()), trace.variables
    depths = [0] * (variables + 1)
    for kind, target, operand in lines:
        depths[target] = 0 if kind == CONSTANT else depths[operand if kind == COPY else target] + 1
    boundaries = plain_boundaries(lines, variables, trace.registers)
    feeds = [{register} for register in range(variables)] + [set()]
    sizes = []
    for done, (kind, target, operand) in reversed(list(enumerate(lines, 1))):
        if done in boundaries:
            sizes += map(len, feeds[:variables])
        if kind != INCREMENT:
            moved, feeds[target] = feeds[target], set()
            if kind == COPY:
                feeds[operand] |= moved
    fed, live, count = sum(sizes), sum(map(bool, sizes)), len(boundaries)
    fanout = fed / live if live else 0.0
    return Metrics(tuple(depths[:variables]), count, live / (count * variables), fed / (count * variables**2), fanout)


@st.composite
def any_program(draw):
    """Unlike a generated one, it may copy one value to many places, or have no scratch register."""
    variables, has_scratch = draw(st.integers(1, 3)), draw(st.booleans())
    register = st.integers(0, variables + has_scratch - 1)
    kind = st.sampled_from(draw(st.sampled_from([EVERY_KIND, (CONSTANT, INCREMENT), (CONSTANT,), (COPY,)])))
    opening = [(CONSTANT, target, target) for target in range(variables + has_scratch)]
    lines = draw(st.lists(st.tuples(kind, register, register), max_size=20))
    return Trace.from_lines(opening + lines, variables, 5, has_scratch)


@given(st.builds(Spec, st.sampled_from(TIERS), st.integers(2, 16), st.integers(3, 150), seed=st.integers(0, 99)))
def test_generated_problems_match_the_definitions(spec):
    problem = make_problem(spec)
    assert problem.metrics == plain_metrics(problem.trace)


@pytest.mark.slow
@given(any_program())
@settings(max_examples=200)
def test_any_program_matches_the_definitions(trace):
    metrics = measure(trace)
    assert metrics == plain_metrics(trace)
    assert metrics.dependency_lengths == tuple(len(lineage(trace, output)) - 1 for output in range(trace.variables))
    assert tuple(follow(trace, EVERY_KIND)) == trace.final_state


def test_summaries_of_dependency_length():
    metrics = Metrics((4, 1, 4, 1, 0), 1, 1.0, 1.0, 1.0)
    assert (metrics.max_dependency, metrics.mean_dependency, metrics.modal_dependency) == (4, 2.0, 1)


def test_a_program_that_reads_before_it_writes_is_refused():
    with pytest.raises(WorkbenchError, match="Statement 1 reads a variable that has no value"):
        measure(Trace.from_lines([(COPY, 0, 1), (COPY, 1, 0)], 2, None, has_scratch=False))


@pytest.mark.parametrize("tier", TIERS)
def test_the_needed_lines_alone_give_the_answer(tier):
    problem = make_problem(Spec(tier, length=100))
    needed = lines_needed(problem.trace, tier)
    kept = [line for number, line in enumerate(problem.trace.lines()) if number in needed]
    assert Trace.from_lines(kept, 5, 100).final_state == problem.answer
    assert (len(kept) == 6) == (tier in ("r-trivial", "aperiodic"))


@pytest.mark.parametrize(("rung", "tier"), list(enumerate(TIERS)))
def test_each_tier_defeats_one_more_strategy(rung, tier):
    problem = make_problem(Spec(tier, length=200))
    readings = [(CONSTANT,), (CONSTANT, INCREMENT), EVERY_KIND]
    predictions = [first_write(problem.trace), *(follow(problem.trace, kinds) for kinds in readings)]
    assert [tuple(state) == problem.answer for state in predictions] == [strategy >= rung for strategy in range(4)]
