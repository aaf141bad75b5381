"""Score the guessers on any set of prompts: can they be answered without tracking the state?"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import pandas as pd

from statebench_core.analysis.statistics import wilson
from statebench_core.errors import WorkbenchError, check_range
from statebench_core.formats.asking.modes import parse_mode
from statebench_core.formats.prompt import Prompt
from statebench_core.problems.family import Family
from statebench_core.problems.guessers import GUESSERS, LAST_LINES, Guess, chance, guesses, of_choice
from statebench_core.problems.problem import Problem
from statebench_core.problems.spec import MAX_LENGTH
from statebench_core.problems.strategies import agreement
from statebench_core.problems.tiers import TIERS

GUESSER_NOTES = {name: guesser.note for name, guesser in GUESSERS.items()} | {
    "position": "Takes the position that has been right most often so far."
}
# Filler is left out, since no guesser reads it.
_KIND = ["strict", "sealed", "simple", "newcomers", "upfront"]
_CELL = ["tier", *_KIND, "variables", "length"]
# With no options, chance is so near zero that a share too small to print would beat it.
_LEAST_LEAD = 0.001

_Cell = tuple[object, ...]


def audit(prompts: Iterable[Prompt], last_lines: int = LAST_LINES, mode: str = "choice") -> pd.DataFrame:
    """A row for each guesser in each cell. A problem shown in several formats is one cluster, and counts once."""
    check_range("The number of last lines", last_lines, 1, MAX_LENGTH)
    asking = parse_mode(mode)
    rows = list(_scores((prompt.problem for prompt in prompts), asking.has_options, last_lines))
    if not rows:
        raise WorkbenchError(
            "None of these problems has options to audit. Use rendered test rows, a grid, or the generate mode."
        )
    measures = ["accuracy", "variable_accuracy", "chance", "variable_chance"]
    table = pd.DataFrame(rows, columns=[*_CELL, "guesser", "problem_id", *measures])
    table["tier"] = pd.Categorical(table["tier"], TIERS)
    table["guesser"] = pd.Categorical(table["guesser"], list(GUESSER_NOTES))
    keys = [*_CELL, "guesser"]
    by_problem = table.groupby([*keys, "problem_id"], observed=True).mean().groupby(keys, observed=True)
    report = by_problem.mean().assign(problems=by_problem.size(), mode=asking.name).reset_index()
    report["low"], report["high"] = wilson(report["accuracy"], report["problems"])
    report["beats_chance"] = report["low"] > report["chance"] + (0 if asking.has_options else _LEAST_LEAD)
    exact = ["accuracy", "low", "high", "chance", "beats_chance"]
    report = report.astype({"tier": "str", "guesser": "str"})
    return report[[*keys, "problems", *exact, "variable_accuracy", "variable_chance", "mode"]]


def _scores(problems: Iterable[Problem], has_options: bool, last_lines: int) -> Iterator[tuple[object, ...]]:
    positions: dict[_Cell, Counter[int | None]] = defaultdict(Counter)
    # The right position in each list of options that a problem has come with so far.
    asked: dict[_Cell, dict[int, int | None]] = defaultdict(dict)
    for problem in problems:
        kind = [getattr(problem.family, name) for name in _KIND]
        cell = (problem.tier, *kind, problem.opening_variables, problem.length)
        versions, version = asked[cell, problem.problem_id], hash(problem.options) if has_options else 0
        if version in versions or (has_options and problem.correct_option is None):
            continue
        scores = guesses(problem, has_options, last_lines)
        if has_options:
            # Learning only from earlier problems keeps the best position from being chosen with hindsight.
            scores["position"] = _by_position(problem, positions[cell] - Counter(versions.values()))
        versions[version] = problem.correct_option
        positions[cell][problem.correct_option] += 1
        luck = chance(problem.answer, problem.options if has_options else (), problem.values)
        yield from ((*cell, name, problem.problem_id, *guess, *luck) for name, guess in scores.items())


def _by_position(problem: Problem, earlier: Counter[int | None]) -> Guess:
    merits = [earlier[index] for index in range(len(problem.options))]
    return of_choice(merits, agreement(problem.answer, problem.options), len(problem.answer))


def kind_labels(report: pd.DataFrame) -> "pd.Series[str]":
    """Each row's tier, with whatever sets its problems apart from Ai2's."""
    families = (Family(**dict(zip(_KIND, kind, strict=True))) for kind in report[_KIND].itertuples(index=False))
    notes = [", ".join(family.traits) for family in families]
    return report["tier"] + [f" ({note})" if note else "" for note in notes]


def readable(report: pd.DataFrame) -> pd.DataFrame:
    """The report as text, narrow enough for a terminal."""
    shares = ["accuracy", "low", "high", "chance", "variable_accuracy", "variable_chance"]
    table = report.assign(tier=kind_labels(report), **{name: report[name].map("{:.1%}".format) for name in shares})
    names = {"variable_accuracy": "per_variable", "variable_chance": "its_chance"}
    return table.drop(columns=[*_KIND, "mode"]).rename(columns=names)
