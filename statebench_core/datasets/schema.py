"""Ai2's canonical and rendered rows."""

import hashlib
import struct
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import orjson

from statebench_core.formats.asking.examples import solution
from statebench_core.formats.asking.modes import GENERATE
from statebench_core.formats.asking.protocol import Protocol
from statebench_core.formats.prompt import Prompt
from statebench_core.formats.statements import counted_lines, line_writer
from statebench_core.hashing import digest
from statebench_core.problems.family import MAX_NEWCOMERS, PLAIN, Family
from statebench_core.problems.problem import Problem
from statebench_core.problems.tiers import ai2_tier_id
from statebench_core.problems.trace import State, Trace

Row = dict[str, Any]

# By kind of line: its `op`, and the key of its operand.
OPERATIONS = (("constant", "value"), ("variable", "source"), ("increment", "delta"))
STRATA = ("tokens_under_2k", *(f"tokens_{2**power}k" for power in range(2, 10)), "tokens_1m", "tokens_2m_plus")


@line_writer
def _operation_json(kind: int, target: int, operand: int) -> str:
    return f'{{"op":"{OPERATIONS[kind][0]}","target":{target},"{OPERATIONS[kind][1]}":{operand}}}'


def instance_id(tier: str, trace: Trace, values: int, answer: State) -> str:
    scratch = trace.variables if trace.has_scratch else -1
    header = [trace.variables, values, scratch, len(answer), *range(len(answer)), len(answer), *answer, len(trace)]
    lines = np.empty((len(trace), 3), dtype="<i4")
    lines[:, 0], lines[:, 1], lines[:, 2] = trace.kinds, trace.targets, trace.operands
    hashed = hashlib.sha256(ai2_tier_id(tier).encode() + struct.pack(f"<{len(header)}i", *header))
    hashed.update(lines.data)
    return hashed.hexdigest()[:20]


def example_id(problem_id: str, tier: str, family: Family = PLAIN, length: int | None = None) -> str:
    """Ai2's schema has columns for filler and for no other setting of a family, so the id carries those.

    `length` counts only for a simple problem, which has the same `problem_id` at every length.
    """
    marks = [name for name in ("strict", "sealed", "upfront") if getattr(family, name)]
    if family.newcomers:
        marks.append(f"newcomers={family.newcomers}")
    if family.simple:
        marks.append(f"simple={length}")
    return digest(problem_id, ai2_tier_id(tier), *marks)


def family_in_id(given: str, problem_id: str, tier: str, trace: Trace) -> Family:
    """The inverse of `example_id`, by trial. An id that fits no family is taken for one of Ai2's."""
    for family in _families(trace.variables):
        if example_id(problem_id, tier, family, trace.length) == given:
            return family
    return PLAIN


@cache
def _families(variables: int) -> list[Family]:
    casts = [(0, False), *product(range(1, min(variables - 2, MAX_NEWCOMERS) + 1), (False, True))]
    kinds = (PLAIN, Family(strict=True), Family(sealed=True))
    families = [replace(kind, newcomers=newcomers, upfront=upfront) for newcomers, upfront in casts for kind in kinds]
    return [*families, Family(simple=True)]


def problem_instance_id(problem: Problem) -> str:
    return instance_id(problem.tier, problem.trace, problem.values or 0, problem.answer)


def shared_columns(problem: Problem, source_instance_id: str, bucket: int | None) -> Row:
    """What a problem's canonical row and all its rendered rows have in common."""
    metrics = problem.metrics
    return {
        "example_id": example_id(problem.problem_id, problem.tier, problem.family, problem.length),
        "source_example_id": problem.problem_id,
        "source_instance_id": source_instance_id,
        "instance_id": source_instance_id if problem.tier == "general" else problem_instance_id(problem),
        "complexity": ai2_tier_id(problem.tier),
        "num_variables": problem.variables,
        "num_values": problem.values,
        "num_assignments": len(problem.trace),
        "num_extra_assignments": problem.length,
        "target_extra_assignments": bucket,
        "final_state": problem.answer,
        "final_dependency_lengths": metrics.dependency_lengths,
        "max_dependency_length": metrics.max_dependency,
        "mean_dependency_length": metrics.mean_dependency,
        "modal_dependency_length": metrics.modal_dependency,
        "sensitivity_state_count": metrics.boundaries,
        "sensitivity_output_count": problem.variables,
        "sensitivity_density": metrics.density,
        "sensitivity_coverage": metrics.coverage,
        "mean_live_fanout": metrics.mean_live_fanout,
        "filler_proportion": problem.family.filler,
        "filler_distraction": problem.family.filler_level,
    }


def canonical_row(problem: Problem, shared: Row) -> Row:
    operations = _operation_json(problem.trace.packed)
    # Bracketing the ends before the join saves a copy of the whole array.
    operations[0] = "[" + operations[0]
    operations[-1] += "]"
    return shared | {
        "operations": orjson.Fragment(",".join(operations)),
        "query": list(range(problem.trace.registers)),
        "temporary_variable": problem.variables if problem.trace.has_scratch else None,
    }


def rendered_row(prompt: Prompt, shared: Row) -> Row:
    problem, format = prompt.problem, prompt.format
    filler_lines = len(prompt.filler_positions)
    return shared | {
        "formatter": format.name,
        "formatter_config_hash": format.fingerprint,
        "prefix": prompt.prefix,
        "completion": prompt.completion,
        "surface_variables": prompt.names,
        "temporary_variable": format.scratch if problem.trace.has_scratch else None,
        "surface_values": format.vocabulary(problem.values or 0),
        "incorrect_completions": [choice for choice in prompt.choices if choice != prompt.completion],
        "choices": prompt.choices,
        "correct_choice_index": problem.correct_option,
        "actual_filler_proportion": filler_lines / (filler_lines + counted_lines(problem, format)),
        "num_filler_lines": filler_lines,
        "id": shared["example_id"],
        "text": f"{prompt.prefix}\n{prompt.completion}",
        "source": "statebench-workbench",
    }


def token_columns(tokens: int, is_estimate: bool) -> Row:
    stratum = STRATA[min(max(0, tokens.bit_length() - 11), len(STRATA) - 1)]
    return {"token_length": tokens, "token_length_is_estimate": is_estimate, "token_stratum": stratum}


_SHARED_TYPES: Row = {
    **dict.fromkeys(("example_id", "source_example_id", "source_instance_id", "instance_id", "complexity"), "string"),
    **dict.fromkeys(("num_variables", "num_values", "num_assignments", "num_extra_assignments"), "int64"),
    **dict.fromkeys(("target_extra_assignments", "max_dependency_length", "modal_dependency_length"), "int64"),
    **dict.fromkeys(("sensitivity_state_count", "sensitivity_output_count"), "int64"),
    **dict.fromkeys(("mean_dependency_length", "sensitivity_density", "sensitivity_coverage"), "float64"),
    **dict.fromkeys(("mean_live_fanout", "filler_proportion"), "float64"),
    "filler_distraction": "string",
    "final_state": ["int64"],
    "final_dependency_lengths": ["int64"],
}
# A list stands for a list of its one item, and a dict for a record.
CHAT, CHAT_TYPES = "chat", {"messages": [{"role": "string", "content": "string"}]}
CANONICAL_TYPES = _SHARED_TYPES | {
    "operations": [{"op": "string", **dict.fromkeys(("target", "value", "source", "delta"), "int64")}],
    "query": ["int64"],
    "temporary_variable": "int64",
}
RENDERED_TYPES = _SHARED_TYPES | {
    **dict.fromkeys(("formatter", "formatter_config_hash", "prefix", "completion", "temporary_variable"), "string"),
    **{name: ["string"] for name in ("surface_variables", "surface_values", "incorrect_completions", "choices")},
    **dict.fromkeys(("correct_choice_index", "num_filler_lines", "token_length"), "int64"),
    **dict.fromkeys(("id", "text", "source", "token_stratum"), "string"),
    "actual_filler_proportion": "float64",
    "token_length_is_estimate": "bool",
}


def chat_row(prompt: Prompt, stepwise: bool) -> Row:
    """Worded as a run asks it. Some fine-tuning services refuse any other column."""
    [question] = Protocol(stepwise=stepwise).messages(prompt, GENERATE)
    answer = solution(prompt, GENERATE, stepwise)
    return {"messages": [{"role": "user", "content": question.content}, {"role": "assistant", "content": answer}]}
