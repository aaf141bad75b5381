"""Score the guessers on any set of prompts: do the options give the answer away?"""

from collections import Counter, defaultdict
from collections.abc import Iterable

import pandas as pd

from statebench_core.analysis.statistics import wilson
from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.prompt import Prompt
from statebench_core.problems.guessers import GUESSERS, LAST_LINES, guess_scores
from statebench_core.problems.spec import MAX_LENGTH
from statebench_core.problems.tiers import TIERS

GUESSER_NOTES = {name: note for name, (_, note) in GUESSERS.items()} | {
    "position": "Takes the position that has been right most often so far."
}
_CELL = ["tier", "strict", "variables", "length"]


def audit(prompts: Iterable[Prompt], last_lines: int = LAST_LINES) -> pd.DataFrame:
    """A row for each guesser in each cell. A problem shown in several formats is one cluster, and counts once."""
    check_range("The number of last lines", last_lines, 1, MAX_LENGTH)
    positions: dict[tuple[object, ...], Counter[int]] = defaultdict(Counter)
    asked: dict[tuple[object, ...], dict[int, int]] = defaultdict(dict)
    rows = []
    for prompt in prompts:
        problem = prompt.problem
        cell = (problem.tier, problem.family.strict, problem.variables, problem.length)
        # The right position in each list of options that this problem has come with so far.
        versions, version = asked[cell, problem.problem_id], hash(problem.options)
        if (right := problem.correct_option) is None or version in versions:
            continue
        # Learning only from earlier problems keeps the best position from being chosen with hindsight.
        others = positions[cell] - Counter(versions.values())
        history = [others[index] for index in range(len(problem.options))]
        versions[version] = right
        scores = guess_scores(problem, last_lines) | {
            "position": (history[right] == max(history)) / history.count(max(history))
        }
        positions[cell][right] += 1
        rows.append((*cell, problem.problem_id, 1 / len(problem.options), *scores.values()))
    if not rows:
        raise WorkbenchError("None of these problems has options to audit. Use rendered test rows, or a grid.")

    table = pd.DataFrame(rows, columns=[*_CELL, "problem_id", "chance", *GUESSER_NOTES])
    by_problem = table.groupby([*_CELL, "problem_id"]).mean().groupby(_CELL)
    cells = by_problem.mean().assign(problems=by_problem.size()).reset_index()
    cells = cells.sort_values("tier", key=lambda tiers: tiers.map(TIERS.index), kind="stable", ignore_index=True)
    report = cells.melt([*_CELL, "problems", "chance"], var_name="guesser", value_name="accuracy", ignore_index=False)
    report = report.sort_index(kind="stable").reset_index(drop=True)
    report["low"], report["high"] = wilson(report["accuracy"], report["problems"])
    report["beats_chance"] = report["low"] > report["chance"]
    return report[[*_CELL, "guesser", "problems", "accuracy", "low", "high", "chance", "beats_chance"]]
