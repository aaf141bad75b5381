"""A problem: a trace, its answer and its options."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from random import Random

import numpy as np

from statebench_core.hashing import derive_seed
from statebench_core.problems.family import PLAIN, Family, in_effect
from statebench_core.problems.generation.cast import Size
from statebench_core.problems.generation.options import rearranged_options, uniform_options
from statebench_core.problems.generation.published import generate_source
from statebench_core.problems.generation.sealed import Siblings, seal
from statebench_core.problems.metrics import Metrics, measure
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import derive_tier, with_increments
from statebench_core.problems.trace import Column, State, Trace

# Starts the id of a program typed in or cut short. Such problems belong on no curve.
AD_HOC_PREFIX = "own-"


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """`spec` is None for a problem that was imported or typed in; `options` is empty if it has none."""

    problem_id: str
    tier: str
    trace: Trace
    answer: State
    options: tuple[State, ...] = ()
    values: int | None = None
    family: Family = PLAIN
    spec: Spec | None = None

    @property
    def variables(self) -> int:
        return self.trace.variables

    @property
    def length(self) -> int:
        return self.trace.length

    @property
    def correct_option(self) -> int | None:
        return self.options.index(self.answer) if self.answer in self.options else None

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self.trace)

    def __repr__(self) -> str:
        return f"<Problem {self.problem_id}: {self.tier}, {self.variables} variables, length {self.length:,}>"


def make_problem(spec: Spec) -> Problem:
    problem_id = spec.problem_id
    family = in_effect(spec.family, spec.tier)
    if family.sealed:
        siblings = sealed_siblings(spec)
        trace, answer = siblings.program(siblings.shown), siblings.options[siblings.shown]
        return Problem(problem_id, spec.tier, trace, answer, siblings.options, spec.values, family, spec)
    source = _source(problem_id, spec.seed, spec.variables, spec.values, spec.length)
    if family.strict:
        deltas, rng = _strict_deltas(problem_id, len(source.trace), spec.values)
        trace = with_increments(source.trace, deltas)
        answer = trace.final_state
        options = uniform_options(rng, answer, spec.values)
    else:
        trace = derive_tier(source.trace, spec.tier)
        if spec.tier == "r-trivial":
            answer, options = trace.final_state, draw_options(problem_id, spec.tier, trace, spec.values)
        else:
            answer, options = source.trace.final_state, source.options
    return Problem(problem_id, spec.tier, trace, answer, options, spec.values, family, spec)


def sealed_siblings(spec: Spec) -> Siblings:
    """The five programs behind a sealed problem. They follow from its id and size, which a dataset's row also has."""
    rng = Random(derive_seed(spec.problem_id, "sealed", spec.tier))
    return seal(rng, spec.tier, Size(spec.variables, spec.values, spec.length))


def _strict_deltas(problem_id: str, lines: int, values: int) -> tuple[Column, Random]:
    """The options are drawn next, from the same generator."""
    rng = Random(derive_seed(problem_id, "strict"))
    return np.array(rng.choices(range(values), k=lines)), rng


def draw_options(problem_id: str, tier: str, trace: Trace, values: int, strict: bool = False) -> tuple[State, ...]:
    """Options for a generated trace of any tier. The three tiers that share an answer get the same ones."""
    if strict:
        return uniform_options(_strict_deltas(problem_id, len(trace), values)[1], trace.final_state, values)
    is_final = tier != "r-trivial"

    def spare_values() -> Iterator[int]:
        # The most recently held value is the hardest to rule out.
        yield from map(int, (trace.written if is_final else trace.written[np.sort(trace.first_writes)])[::-1])
        yield from rng.sample(range(values), 3)

    rng = Random(derive_seed(problem_id, "options"))
    scratch_follows = int(trace.targets[-1]) if is_final else None
    return rearranged_options(rng, trace.final_state, values, scratch_follows, spare_values())


@dataclass(frozen=True)
class _Source:
    """What the tiers of one problem share."""

    problem_id: str
    trace: Trace
    values: int

    @cached_property
    def options(self) -> tuple[State, ...]:
        return draw_options(self.problem_id, "general", self.trace, self.values)


@lru_cache(maxsize=4)
def _source(problem_id: str, seed: int, variables: int, values: int, length: int) -> _Source:
    rng = Random(derive_seed(seed, "semantic", problem_id))
    return _Source(problem_id, generate_source(rng, variables, values, length), values)
