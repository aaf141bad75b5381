"""The computations behind the Learn page."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import product
from random import Random

import numpy as np
import pandas as pd

from statebench_core.analysis.results import read_frame
from statebench_core.formats.format import Format
from statebench_core.formats.grid import Grid
from statebench_core.formats.statements import statement_lines
from statebench_core.hashing import derive_seed
from statebench_core.models.baselines import LADDER, WINDOW
from statebench_core.problems.family import Family
from statebench_core.problems.lineage import lines_needed
from statebench_core.problems.problem import Problem, make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.tiers import TIERS, classify
from statebench_core.problems.trace import COPY, Trace
from statebench_core.running.runner import Job
from statebench_core.store.store import Store
from statebench_core.studies.sweep.study import Sweep

LADDER_PROBLEMS = 20


def telling_spec(first: Spec) -> Spec:
    """The first general problem from this one on that has just one reset. Most short ones are nearly all resets."""
    for index in range(first.index, first.index + 100):
        spec = replace(first, index=index)
        if np.count_nonzero(make_problem(spec).trace.kinds == COPY) == spec.length - 1:
            break
    return spec


def teaching_spec(seed: int, variables: int = 3, length: int = 10, first_index: int = 0) -> Spec:
    return telling_spec(Spec("general", variables, length, 10, seed, first_index))


def baseline_cells(names: Iterable[str], grids: Iterable[Grid], column: str) -> pd.DataFrame:
    """Each baseline's score for each value of `column`, through the ordinary runner."""
    with Store(":memory:") as store:
        for name, grid in product(names, grids):
            Job(f"baseline/{name}", Sweep(grid), store).start().wait()
        frame = read_frame(store)
    cells = frame.groupby(["model", column], sort=False)["correct"].agg(right="sum", scored="size").reset_index()
    return cells.assign(
        strategy=cells["model"].str.removeprefix("baseline/"), accuracy=cells["right"] / cells["scored"]
    )


@lru_cache(maxsize=16)
def shortcut_scores(length: int, seed: int, sealed: bool = False) -> pd.DataFrame:
    """The ladder's baselines, and the window, against every tier of Ai2's problems or of sealed ones."""
    grid = Grid(lengths=length, problems=LADDER_PROBLEMS, seed=seed, sealed=sealed)
    return baseline_cells((*LADDER, WINDOW), [grid], "tier")


def reading_needed(length: int, seed: int, sealed: bool = False) -> pd.DataFrame:
    """For one problem in each tier, every line that settles its final state."""
    spec = Spec(length=length, seed=seed, family=Family(sealed=sealed))
    traces = {tier: make_problem(spec.in_tier(tier)).trace for tier in TIERS}
    needed = {tier: lines_needed(trace, tier) for tier, trace in traces.items()}
    rows = [(tier, line + 1, line in needed[tier]) for tier, trace in traces.items() for line in range(len(trace))]
    return pd.DataFrame(rows, columns=["tier", "line", "needed"])


def delta_rule_memory(step_size: float, start: tuple[float, float] = (9, 1), steps: int = 8) -> pd.DataFrame:
    """Two stored values under s ← (I − β k kᵀ) s, with the key k pointing along their difference."""
    key = np.array([1, -1]) / np.sqrt(2)
    transition = np.eye(2) - step_size * np.outer(key, key)
    states = [np.linalg.matrix_power(transition, step) @ np.array(start) for step in range(steps + 1)]
    rows = [
        (step, name, state[slot], start[(slot + step) % 2])
        for step, state in enumerate(states)
        for slot, name in enumerate("ab")
    ]
    return pd.DataFrame(rows, columns=["step", "slot", "stored", "wanted"])


def delta_rule_parity(step_size: float, steps: int = 8) -> pd.DataFrame:
    """One number multiplied by the eigenvalue 1 − β at each event. Its sign should say even or odd."""
    rows = [(step, "sign", (1 - step_size) ** step, (-1) ** step) for step in range(steps + 1)]
    return pd.DataFrame(rows, columns=["step", "slot", "stored", "wanted"])


def delta_rule_verdict(step_size: float) -> str:
    eigenvalue = 1 - step_size
    if eigenvalue == 1:
        return "Nothing changes: the memory ignores the instruction."
    if eigenvalue == 0:
        return "Both slots hold the average after one step. Which value was where is forgotten."
    if eigenvalue > 0:
        return "The values blend towards their average. They never change places, and the sign never flips."
    if eigenvalue > -1:
        return f"The values do change places, but their difference fades to {-eigenvalue:.0%} of itself each time."
    return "The values change places exactly, for ever, and the sign always says whether the count is even."


def short_problem(tier: str, seed: int, index: int) -> Problem:
    """Small enough to do by hand, with numbers of one digit."""
    return make_problem(Spec(tier, 4, 5, 10, seed, index, Family(simple=True)))


def quiz_problem(number: int) -> Problem:
    """Programs 1 to 4 have one of each tier, in a shuffled order. So have 5 to 8, and so on."""
    batch, place = divmod(number - 1, len(TIERS))
    tiers = Random(derive_seed("quiz", batch)).sample(TIERS, len(TIERS))
    return short_problem(tiers[place], seed=0, index=number)


def tier_reason(trace: Trace, format: Format) -> tuple[str, str]:
    """A program's tier by the operations that it uses, and why."""
    tier, line = classify(trace)
    if line is None:
        return tier, "No variable ever changes from its first value, so the first writes tell all."
    reasons = {
        "aperiodic": "overwrites a value, and nothing copies or adds. The last write to each variable tells all.",
        "solvable": "adds to a variable's own value, and nothing copies. Each variable can be followed on its own.",
        "general": "copies between variables, so they cannot be followed one at a time.",
    }
    reason = f"Statement {line + 1}, `{statement_lines(trace, format, line, line + 1)[0]}`, {reasons[tier]}"
    if tier == "general" and trace.variables < 5:
        reason += " The tier names the rules: copies reach their full difficulty only from five variables."
    if tier == "solvable" and not trace.modulus:
        reason += " These sums never wrap around, so strictly the state is not finite."
    return tier, reason
