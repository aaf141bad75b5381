"""Programs as a network sees them: one token per statement, and the state after each as its target."""

import numpy as np

from statebench_core.lab.recipe import Recipe
from statebench_core.problems.trace import Column, Trace

UNSET = -100  # The target that torch's cross-entropy skips.


def actions(recipe: Recipe) -> int:
    """How many things a statement can do to its target: write a value, copy a register, add a delta."""
    return 2 * recipe.values + recipe.registers


def encode(program: Trace, recipe: Recipe) -> Column:
    """Only what each statement says goes in, never the value that it turns out to write."""
    first_action = np.array([0, recipe.values, recipe.values + recipe.registers])
    tokens: Column = program.targets * actions(recipe) + first_action[program.kinds] + program.operands
    return tokens


def states(program: Trace) -> Column:
    """Every register after every statement, as (statements, registers)."""
    writes = program.targets[:, None] == np.arange(program.registers)
    last_write = np.maximum.accumulate(np.where(writes, np.arange(len(program))[:, None], -1))
    return np.where(last_write < 0, UNSET, program.written[last_write])
