"""Try to break the sealed family, and time it against the published one.

    python benchmarks/sealed.py [--problems N]

Beside the workbench's own guessers, it tries others that the audit does not have. Each also plays backwards, taking
the option that it likes least, and the better of the two counts. The last group reads some of the shuffled stretch,
so nothing promises that it is at chance.
"""

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, count, product
from random import Random
from statistics import fmean

import numpy as np
import pandas as pd

from statebench_core.problems.family import PLAIN, Family
from statebench_core.problems.guessers import guesses
from statebench_core.problems.problem import Problem, make_problem
from statebench_core.problems.spec import Spec
from statebench_core.problems.strategies import EVERY_KIND, Prediction, agreement, follow
from statebench_core.problems.tiers import TIERS
from statebench_core.problems.trace import CONSTANT, COPY, Line, State, Trace

SEALED = Family(sealed=True)
SIZES = ((5, 16), (26, 16), (5, 64), (5, 256))
TIMED = ((16, 1_000), (1_024, 200), (64_000, 5), (640_000, 1))
TIME_TARGET = 3

Step = Sequence[Line]
_seeds = count(1)


def rerun(edit: Callable[[list[Step], int], list[Step]]) -> Callable[[Trace], Prediction]:
    """Run the program after an edit to its steps, which are swaps or single lines. `edit` is also given a third."""

    def predict(trace: Trace) -> Prediction:
        lines = list(trace.lines())
        width = 3 if trace.kinds[-1] == COPY else 1
        top = trace.registers + trace.length % width
        steps: list[Step] = [lines[at : at + width] for at in range(top, len(lines), width)]
        edited = [line for step in edit(steps, -(-trace.length // (3 * width))) for line in step]
        return follow(Trace.from_lines(lines[:top] + edited, trace.variables, trace.modulus), EVERY_KIND)

    return predict


def shuffled(steps: list[Step]) -> list[Step]:
    return Random(0).sample(sorted(steps), len(steps))


def by_value(merit: Callable[[Trace], dict[int, float]]) -> Callable[[Trace, Sequence[State]], list[float]]:
    def rank(trace: Trace, options: Sequence[State]) -> list[float]:
        merits = merit(trace)
        return [sum(merits.get(value, 0) for value in option) for option in options]

    return rank


def mentions(trace: Trace) -> list[tuple[int, float]]:
    return list(zip(trace.operands[trace.constants].tolist(), trace.constants.tolist(), strict=True))


def mean_mention(trace: Trace) -> dict[int, float]:
    places = defaultdict(list)
    for value, line in mentions(trace):
        places[value].append(line)
    return {value: fmean(lines) for value, lines in places.items()}


def pair_counts(trace: Trace, options: Sequence[State]) -> list[float]:
    counts = Counter(trace.lines())
    return [sum(counts[CONSTANT, register, value] for register, value in enumerate(option)) for option in options]


def parity(trace: Trace, options: Sequence[State]) -> list[float]:
    return [sum(first > second for first, second in combinations(option[:-1], 2)) % 2 for option in options]


PREDICTORS = {
    "sorted lines": rerun(lambda steps, third: sorted(steps)),
    "shuffled lines": rerun(lambda steps, third: shuffled(steps)),
    "opening and last third": rerun(lambda steps, third: steps[-third:]),
    "shuffled, then last third": rerun(lambda steps, third: shuffled(steps[:-third]) + steps[-third:]),
}
RANKERS = {
    "commonest pairs": pair_counts,
    "commonest values": by_value(lambda trace: dict(Counter(value for value, _ in mentions(trace)))),
    "parity": parity,
}
READING_THE_STRETCH = {
    "first third": rerun(lambda steps, third: steps[:third]),
    "last half": lambda trace: follow(trace, EVERY_KIND, trace.length // 2),
}
RANKING_BY_THE_STRETCH = {
    "first mention": by_value(lambda trace: dict(mentions(trace)[::-1])),
    "last mention": by_value(lambda trace: dict(mentions(trace))),
    "mean place of mention": by_value(mean_mention),
}


def both_ways(merits: Sequence[float], problem: Problem) -> list[float]:
    picks = [[index for index, merit in enumerate(merits) if merit == best] for best in (max(merits), min(merits))]
    return [(problem.correct_option in picked) / len(picked) for picked in picks]


def attack(problems: list[Problem]) -> dict[tuple[str, str], float]:
    scores: dict[tuple[str, str], float] = {}
    for mode, has_options in (("options", True), ("generate", False)):
        table = pd.DataFrame(
            [{name: guess.exact for name, guess in guesses(each, has_options).items()} for each in problems]
        )
        scores[mode, "best of the audit's"] = table.mean().max()
    for predictors, rankers in ((PREDICTORS, RANKERS), (READING_THE_STRETCH, RANKING_BY_THE_STRETCH)):
        for name, predict in predictors.items():
            states = [(tuple(predict(problem.trace)), problem) for problem in problems]
            rates = np.mean([both_ways(agreement(state, each.options), each) for state, each in states], axis=0)
            scores["options", name] = rates.max()
            scores["generate", name] = float(np.mean([state == problem.answer for state, problem in states]))
        for name, rank in rankers.items():
            rates = np.mean([both_ways(rank(each.trace, each.options), each) for each in problems], axis=0)
            scores["options", name] = rates.max()
    return scores


def seconds(tier: str, length: int, problems: int, family: Family) -> float:
    # A new seed each time, so that no source comes from a cache.
    seed, started = next(_seeds), time.process_time()
    for index in range(problems):
        make_problem(Spec(tier, length=length, seed=seed, index=index, family=family))
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=500)
    indices = range(parser.parse_args().problems)
    cells = {
        (tier, variables, length): attack(
            [make_problem(Spec(tier, variables, length, index=index, family=SEALED)) for index in indices]
        )
        for tier, (variables, length) in product(TIERS[1:], SIZES)
    }
    table = pd.DataFrame(cells).rename_axis(columns=["tier", "variables", "length"])
    print("Exact match, in percent. Chance among options is 20.")
    print((100 * table).round().astype(int).sort_index(level=0, sort_remaining=False, kind="stable").to_string())

    print(f"\nSealed generation's CPU time over the published family's, a tier at a time (target: {TIME_TARGET}×)")
    for length, problems in TIMED:
        ratios = [seconds(tier, length, problems, SEALED) / seconds(tier, length, problems, PLAIN) for tier in TIERS]
        print(
            f"length {length:,}: "
            + ", ".join(f"{tier} {ratio:.1f}×" for tier, ratio in zip(TIERS, ratios, strict=True))
        )


if __name__ == "__main__":
    main()
