"""A problem: a trace, its answer and its options."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from random import Random
from typing import Any

import numpy as np

from statebench_core.hashing import derive_seed
from statebench_core.problems.family import PLAIN, Family, in_effect
from statebench_core.problems.generation.cast import Size, arrivals_upfront
from statebench_core.problems.generation.newcomers import growing_options, growing_source
from statebench_core.problems.generation.options import OPTION_COUNT, rearranged_options, uniform_options
from statebench_core.problems.generation.published import generate_source
from statebench_core.problems.generation.sealed import Siblings, seal
from statebench_core.problems.generation.simple import simple_options, simple_program
from statebench_core.problems.metrics import Metrics, measure
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import derive_tier, with_increments
from statebench_core.problems.trace import Column, State, Trace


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
    is_typed: bool = False
    """The user typed the program, so it belongs on no curve."""

    @property
    def variables(self) -> int:
        """All of them, newcomers included."""
        return self.trace.variables

    @property
    def length(self) -> int:
        return self.trace.length

    @property
    def correct_option(self) -> int | None:
        return self.options.index(self.answer) if self.answer in self.options else None

    @property
    def opening_variables(self) -> int:
        """Those that are not newcomers, which is what a spec and a trial call `variables`."""
        return self.variables - self.family.newcomers

    def made_again(self, **changes: Any) -> "Problem":
        """For a sealed or simple problem, or one with newcomers, which follow from their id, size and family alone."""
        size = self.opening_variables, self.length, self.values or Spec.values
        return make_problem(Spec(self.tier, *size, family=replace(self.family, **changes), source_id=self.problem_id))

    @cached_property
    def arrival_shares(self) -> tuple[float, ...]:
        """For each register, the share of the updates that come before it arrives. Upfront, they are its twin's."""
        trace = self.made_again(upfront=False).trace if self.family.upfront else self.trace
        updates_before = trace.first_writes - trace.first_writes.argsort().argsort()
        return tuple((updates_before / max(1, trace.length)).round(6).tolist())

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self.trace)

    def __repr__(self) -> str:
        return f"<Problem {self.problem_id}: {self.tier}, {self.variables} variables, length {self.length:,}>"


def make_problem(spec: Spec) -> Problem:
    family = in_effect(spec.family, spec.tier)
    if family.sealed:
        siblings = _siblings(spec)
        trace, answer, options = siblings.program(siblings.shown), siblings.options[siblings.shown], siblings.options
    elif family.simple:
        trace = simple_program(spec.problem_id, spec.tier, _size(spec))
        answer, options = trace.final_state, simple_options(spec.problem_id, spec.tier, trace, spec.values)
    elif family.newcomers:
        trace, answer, options = _growing(spec, family.strict)
    else:
        trace, answer, options = _published(spec, family.strict)
    if family.upfront:
        trace = arrivals_upfront(trace)
    return Problem(spec.problem_id, spec.tier, trace, answer, options, spec.values, family, spec)


def _size(spec: Spec) -> Size:
    return Size(spec.variables, spec.values, spec.length, spec.family.newcomers)


def _siblings(spec: Spec) -> Siblings:
    return seal(Random(derive_seed(spec.problem_id, "sealed", spec.tier)), spec.tier, _size(spec))


def sealed_programs(spec: Spec) -> list[Trace]:
    """The program behind each option."""
    programs = list(map(_siblings(spec).program, range(OPTION_COUNT)))
    return list(map(arrivals_upfront, programs)) if spec.family.upfront else programs


_Parts = tuple[Trace, State, tuple[State, ...]]


def _published(spec: Spec, strict: bool) -> _Parts:
    problem_id = spec.problem_id
    source = _source(problem_id, spec.seed, spec.variables, spec.values, spec.length)
    if strict:
        deltas, rng = _strict_deltas(problem_id, len(source.trace), spec.values)
        trace = with_increments(source.trace, deltas)
        return trace, trace.final_state, uniform_options(rng, trace.final_state, spec.values)
    trace = derive_tier(source.trace, spec.tier)
    if spec.tier == "r-trivial":
        return trace, trace.final_state, draw_options(problem_id, spec.tier, trace, spec.values)
    return trace, source.trace.final_state, source.options


def _growing(spec: Spec, strict: bool) -> _Parts:
    source = _growing_source(spec.problem_id, _size(spec))
    if strict:
        trace = with_increments(source, _strict_deltas(spec.problem_id, len(source), spec.values)[0])
    else:
        trace = derive_tier(source, spec.tier)
    rng = Random(derive_seed(spec.problem_id, "options"))
    return trace, trace.final_state, growing_options(rng, spec.tier, trace, spec.values, strict)


@lru_cache(maxsize=4)
def _growing_source(problem_id: str, size: Size) -> Trace:
    return growing_source(Random(derive_seed(problem_id, "newcomers")), size)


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
